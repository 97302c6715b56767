"""The store: chats, their share links and their runs, with records and usage from its base classes."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from agent.errors import NotFoundError, StoreError
from agent.events import Event
from agent.store import search, turn_versions
from agent.store.database import Database
from agent.store.leases import create_lease, is_lease_holder_dead
from agent.store.record_store import RecordStore
from agent.store.run_reader import read_events
from agent.store.run_writer import CHAT_NOT_FOUND_MESSAGE, RunWriter
from agent.store.schema import chats, events, links, records, runs
from agent.store.turn_deletion import erase_turn
from agent.store.usage_store import UsageStore
from agent.trace import Trace
from agent.values import Exposure

MAX_TITLE_CHARACTERS = 120
DEFAULT_TITLE = "Untitled"
MAX_PENDING_SECONDS = 6 * 3600  # Applies if the creating process cannot be checked, as after a reboot.


class ChatRow(NamedTuple):
    """A chat without its runs. `updated` is the Unix time at which a run was last added."""

    id: str
    title: str
    updated: float


class SharedChat(NamedTuple):
    """The chat that a share token grants read access to."""

    owner: str
    chat_id: str


class RunRow(NamedTuple):
    """A run without its events.

    Attributes:
        turn: The number of its question in the chat. Deleted turns leave gaps.
        position: The index of its column.
        version: The index of its version of the turn, from 0. A fork has its original's.
        version_count: How many versions the turn has.
        is_selected: Whether its version is the one that the page shows and later questions receive.
        assistant: The name of its assistant, or "".
    """

    id: str
    chat_id: str
    turn: int
    position: int
    forked_from: str
    question: str
    strategy: str
    status: str
    recap: str
    exposure: Exposure
    version: int
    version_count: int
    is_selected: bool
    assistant: str


_SELECT_CHATS = select(*(chats.c[name] for name in ChatRow._fields))
_SELECT_RUNS = select(*(runs.c[name] for name in RunRow._fields))


class Store(RecordStore, UsageStore):
    """All persistent data. A method with an `owner` parameter never accesses another owner's data.

    Any method that queries the database raises StoreError if the database fails.
    """

    def __init__(self, database: Database, home: Path) -> None:
        self.database, self._home = database, home
        self.writer = RunWriter(database)

    def get_files_directory(self, chat_id: str) -> Path:
        """Return the directory for the attachments of `chat_id`. It may not exist yet.

        Raises:
            NotFoundError: If `chat_id` has characters that could allow path traversal.
        """
        if not re.fullmatch(r"[\w-]+", chat_id):
            raise NotFoundError(CHAT_NOT_FOUND_MESSAGE)
        return self._home / "files" / chat_id

    def create_chat(self, owner: str, title: str, listed: bool = True, pending_lease: str = "") -> str:
        """Insert an empty chat, and return its id.

        Args:
            owner: The only user who can access the chat.
            title: The chat's title, normalized to one line of at most MAX_TITLE_CHARACTERS.
            listed: Whether the chat appears in listings and search results.
            pending_lease: The creating process's lease token. If given, the chat is hidden, and is deleted
                once this lease's process has exited.
        """
        chat_id, title = secrets.token_hex(12), _normalize_title(title)
        values = {"id": chat_id, "owner": owner, "title": title, "listed": listed, "updated": time.time()}
        with self.database.begin_transaction() as connection:
            connection.execute(insert(chats), values | {"pending": pending_lease})
            search.index_text(connection, chat_id, title, is_title=True)
        return chat_id

    @contextmanager
    def create_chat_atomically(self, owner: str, title: str, listed: bool = True) -> Iterator[str]:
        """Yield a new chat's id. The chat is hidden until the block completes, and deleted if it does not.

        Args:
            owner: The only user who can access the chat.
            title: The chat's title, normalized to one line of at most MAX_TITLE_CHARACTERS.
            listed: Whether the chat appears in listings and search results.

        Raises:
            NotFoundError: If the chat was deleted before the block completed.
        """
        self.delete_abandoned_chats()
        chat_id = self.create_chat(owner, title, listed, pending_lease=create_lease())
        try:
            yield chat_id
            with self.database.open_write_connection() as connection:
                if not connection.execute(update(chats).filter_by(id=chat_id).values(pending="")).rowcount:
                    raise NotFoundError(CHAT_NOT_FOUND_MESSAGE)
        except BaseException:
            self.delete_chat(owner, chat_id)
            raise

    def delete_abandoned_chats(self) -> None:
        """Delete the pending chats of processes that were killed."""
        with suppress(StoreError):  # The chats stay hidden until the next attempt deletes them.
            with self.database.open_read_connection() as connection:
                rows = connection.execute(select(chats).where(chats.c.pending != "")).all()
            for row in rows:
                if is_lease_holder_dead(row.pending) or time.time() - row.updated > MAX_PENDING_SECONDS:
                    self.delete_chat(row.owner, row.id)

    def get_chat(self, owner: str, chat_id: str) -> ChatRow | None:
        """Return a chat, or None if it is missing.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id, which may also identify an unlisted or pending chat.
        """
        with self.database.open_read_connection() as connection:
            row = connection.execute(_SELECT_CHATS.filter_by(owner=owner, id=chat_id)).first()
        return ChatRow(*row) if row else None

    def list_chats(self, owner: str, search_text: str = "", limit: int = 20) -> list[ChatRow]:
        """Return listed chats, most recently updated first.

        Args:
            owner: The user whose chats are searched.
            search_text: The search query. Each of its words must be a prefix of a word in the title, a
                question or an answer.
            limit: The maximum number of chats.
        """
        query = _SELECT_CHATS.filter_by(owner=owner, listed=True, pending="")
        query = query.where(*search.build_search_conditions(self.database, search_text))
        with self.database.open_read_connection() as connection:
            return [
                ChatRow(*row)
                for row in connection.execute(query.order_by(chats.c.updated.desc()).limit(limit))
            ]

    def rename_chat(self, owner: str, chat_id: str, title: str) -> None:
        """Change a chat's title and reindex it.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. A missing chat is ignored.
            title: The chat's title, normalized to one line of at most MAX_TITLE_CHARACTERS.
        """
        with self.database.begin_transaction() as connection:
            _write_title(connection, owner, chat_id, title)

    def delete_chat(self, owner: str, chat_id: str) -> None:
        """Delete a chat with its runs, attachments, search entries, share link and records.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. Records whose kind or key ends with this id are deleted. A missing
                chat is ignored.
        """
        if not self.get_chat(owner, chat_id):
            return
        # Files are deleted first: that frees space on a full disk, and a crash leaves no orphaned files.
        _delete_directory(self.get_files_directory(chat_id))
        with self.database.begin_transaction() as connection:
            # Runs are locked before the chat, as in RunWriter, to prevent a deadlock.
            connection.execute(delete(runs).filter_by(chat_id=chat_id))
            connection.execute(delete(chats).filter_by(id=chat_id))
            references_chat = records.c.kind.endswith(chat_id) | records.c.key.endswith(chat_id)
            connection.execute(delete(records).where(records.c.owner == owner, references_chat))
        self.database.erase_deleted_rows()

    def select_turn_version(self, owner: str, chat_id: str, turn: int, version: int) -> None:
        """Select the version of a turn that `list_runs` returns. The caller stops the others' runs.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id.
            turn: The turn's number.
            version: The version's index, from 0.

        Raises:
            NotFoundError: If the turn or the version does not exist.
        """
        with self.database.begin_transaction() as connection:
            turn_versions.select_version(connection, owner, chat_id, turn, version)

    def delete_turn(self, owner: str, chat_id: str, turn: int) -> None:
        """Delete all runs of a turn, and erase its text from histories, the search index and the title.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. The chat remains, even without turns.
            turn: The turn's number. A missing turn is ignored.
        """
        with self.database.begin_transaction() as connection:
            if not turn_versions.lock_turn(connection, owner, chat_id, turn):
                return
            deleted_titles = map(_normalize_title, erase_turn(connection, chat_id, turn))
            if connection.scalar(select(chats.c.title).filter_by(id=chat_id)) in deleted_titles:
                query = select(runs.c.question).filter_by(chat_id=chat_id, is_selected=True)
                first_question = connection.scalar(query.order_by(runs.c.turn).limit(1))
                _write_title(connection, owner, chat_id, first_question or "")
        self.database.erase_deleted_rows()

    def share_chat(self, owner: str, chat_id: str) -> str:
        """Return the token of a chat's read-only link, creating it if necessary.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat that anyone with the token can read.

        Raises:
            NotFoundError: If `owner` has no such chat.
        """
        if self.get_chat(owner, chat_id):
            statement = self.database.build_insert(links).values(
                token=secrets.token_urlsafe(24), chat_id=chat_id
            )
            with self.database.open_write_connection() as connection:
                connection.execute(statement.on_conflict_do_nothing())
        if token := self.get_share_token(owner, chat_id):
            return token
        raise NotFoundError(CHAT_NOT_FOUND_MESSAGE)

    def get_share_token(self, owner: str, chat_id: str) -> str | None:
        """Return the token of a chat's read-only link, or None if it is not shared.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. A missing chat yields None.
        """
        with self.database.open_read_connection() as connection:
            token: str | None = connection.scalar(
                select(links.c.token).join(chats).filter_by(owner=owner, id=chat_id)
            )
        return token

    def unshare_chat(self, owner: str, chat_id: str) -> None:
        """Revoke a chat's read-only link. Sharing it again creates a different token.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. A chat that is missing or not shared is ignored.
        """
        owned_chat_ids = select(chats.c.id).filter_by(owner=owner, id=chat_id)
        with self.database.open_write_connection() as connection:
            connection.execute(delete(links).where(links.c.chat_id.in_(owned_chat_ids)))

    def get_shared_chat(self, token: str) -> SharedChat | None:
        """Return the chat that `token` grants access to, or None if the token is unknown or revoked."""
        with self.database.open_read_connection() as connection:
            row = connection.execute(
                select(chats.c.owner, chats.c.id).join(links).filter_by(token=token)
            ).first()
        return SharedChat(*row) if row else None

    def add_runs(
        self,
        owner: str,
        chat_id: str,
        turn: int,
        traces: Mapping[int, Trace],
        forked_from: str = "",
        is_new_version: bool = False,
    ) -> list[str]:
        """Insert runs that were executed elsewhere, and return their ids. No quota applies to them.

        Args:
            owner: The id of the requesting user, who must own the chat.
            chat_id: The chat to append to.
            turn: The question's index in the chat. If a concurrent question has it, the next is used.
            traces: The runs' events, by column position.
            forked_from: The id of the original run, for a fork, which joins its turn and version.
            is_new_version: Whether the runs become a new, selected version of the existing `turn`.

        Raises:
            NotFoundError: If `owner` has no such chat, or the turn to revise or fork has been deleted.
        """
        return self.writer.add_runs(owner, chat_id, turn, traces, forked_from, is_new_version=is_new_version)

    def get_run(self, owner: str, run_id: str) -> RunRow | None:
        """Return a run's row, or None if it is missing.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: An id that `add_runs` returned.
        """
        with self.database.open_read_connection() as connection:
            row = connection.execute(_SELECT_RUNS.filter_by(owner=owner, id=run_id)).first()
        return RunRow(*row) if row else None

    def list_runs(self, owner: str, chat_id: str, *, all_versions: bool = False) -> list[RunRow]:
        """Return a chat's runs by turn, version and column position, each followed by its forks.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. A missing chat yields an empty list.
            all_versions: Whether to include the versions that are not selected.
        """
        query = _SELECT_RUNS.join(chats).where(chats.c.owner == owner, chats.c.id == chat_id)
        if all_versions:
            query = query.order_by(runs.c.turn, runs.c.version, runs.c.position, runs.c.created)
        else:  # This is the order of the index `runs_by_chat`, so the database does not sort.
            query = query.where(runs.c.is_selected).order_by(runs.c.turn, runs.c.position, runs.c.created)
        with self.database.open_read_connection() as connection:
            return list(map(RunRow._make, connection.execute(query).all()))

    def list_latest_runs(self, owner: str, limit: int | None = None) -> list[RunRow]:
        """Return the runs of listed chats, newest first.

        Args:
            owner: The user whose runs are returned.
            limit: The maximum number of runs, or None for all.
        """
        query = _SELECT_RUNS.filter_by(owner=owner).join(chats).where(chats.c.listed, chats.c.pending == "")
        with self.database.open_read_connection() as connection:
            rows = connection.execute(
                query.order_by(runs.c.created.desc(), runs.c.position).limit(limit)
            ).all()
        return list(map(RunRow._make, rows))

    def list_events(self, owner: str, run_id: str, start_index: int = 0) -> list[Event]:
        """Return a run's stored events in order.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run's id. A missing run yields an empty list.
            start_index: The number of leading events to skip.

        Raises:
            CorruptRunError: If an event is missing or cannot be decoded.
        """
        with self.database.open_read_connection() as connection:
            return read_events(connection, owner, run_id, start_index)

    def count_bytes_by_turn(self, owner: str, chat_id: str) -> dict[int, int]:
        """Return the size in bytes of each turn's stored events, excluding pooled histories.

        Args:
            owner: The id of the requesting user. Another user's chat is treated as missing.
            chat_id: The chat's id. A missing chat yields an empty dict.
        """
        query = select(runs.c.turn, func.sum(self.database.count_bytes(events.c.body))).join(events)
        query = query.where(runs.c.owner == owner, runs.c.chat_id == chat_id).group_by(runs.c.turn)
        with self.database.open_read_connection() as connection:
            return {turn: int(byte_count) for turn, byte_count in connection.execute(query)}


def _write_title(connection: Connection, owner: str, chat_id: str, title: str) -> None:
    title = _normalize_title(title)
    if connection.execute(update(chats).filter_by(owner=owner, id=chat_id).values(title=title)).rowcount:
        search.index_text(connection, chat_id, title, is_title=True)


def _normalize_title(text: str) -> str:
    return " ".join(text.split())[:MAX_TITLE_CHARACTERS] or DEFAULT_TITLE


def _delete_directory(directory: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(directory)
    except OSError as error:
        raise StoreError(
            f"Could not delete the chat's files in directory {directory.name} ({error.strerror}). "
            "Close any program that has them open, and retry."
        ) from None
