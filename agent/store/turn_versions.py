"""The versions of a turn. Exactly one is selected, and each of the turn's runs stores their count."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select, update

from agent.errors import NotFoundError
from agent.store.schema import chats, runs

TURN_NOT_FOUND_MESSAGE = "This question no longer exists. Reload the page."
VERSION_NOT_SELECTED_MESSAGE = "Another version of this question is selected. Reload the page."


class TurnVersion(NamedTuple):
    """The values of `runs` that all runs of one version of a turn share."""

    turn: int
    version: int = 0
    version_count: int = 1
    is_selected: bool = True


_SELECT_VERSION = select(*(runs.c[name] for name in TurnVersion._fields))


def lock_turn(connection: Connection, owner: str, chat_id: str, turn: int) -> int:
    """Lock a turn's runs and then its chat, and return its version count, which is 0 if it is missing.

    Args:
        connection: The database connection, which must be in a transaction.
        owner: The id of the requesting user. Another user's turn is treated as missing.
        chat_id: The chat's id.
        turn: The turn's number.
    """
    query = select(runs.c.version_count).filter_by(owner=owner, chat_id=chat_id, turn=turn)
    # Runs are locked before the chat, as when an event is appended, to prevent a deadlock.
    connection.execute(query.order_by(runs.c.id).with_for_update()).all()
    connection.execute(select(chats.c.id).filter_by(owner=owner, id=chat_id).with_for_update(key_share=True))
    return connection.scalar(query.limit(1)) or 0


def add_version(connection: Connection, owner: str, chat_id: str, turn: int) -> TurnVersion:
    """Deselect a turn's versions, and return the next one, whose runs the caller must insert.

    Args:
        connection: The database connection, which must be in a transaction.
        owner: The id of the requesting user. Another user's turn is treated as missing.
        chat_id: The chat's id.
        turn: The turn's number.

    Raises:
        NotFoundError: If the turn does not exist.
    """
    if not (version_count := lock_turn(connection, owner, chat_id, turn)):
        raise NotFoundError(TURN_NOT_FOUND_MESSAGE)
    statement = update(runs).filter_by(chat_id=chat_id, turn=turn)
    connection.execute(statement.values(is_selected=False, version_count=version_count + 1))
    return TurnVersion(turn, version_count, version_count + 1)


def select_version(connection: Connection, owner: str, chat_id: str, turn: int, version: int) -> None:
    """Make one version of a turn the selected one.

    Args:
        connection: The database connection, which must be in a transaction.
        owner: The id of the requesting user. Another user's turn is treated as missing.
        chat_id: The chat's id.
        turn: The turn's number.
        version: The version's index, from 0.

    Raises:
        NotFoundError: If the turn or the version does not exist.
    """
    if not (version_count := lock_turn(connection, owner, chat_id, turn)):
        raise NotFoundError(TURN_NOT_FOUND_MESSAGE)
    if not 0 <= version < version_count:
        raise NotFoundError(f"version must be between 0 and {version_count - 1}, got {version}.")
    statement = update(runs).filter_by(chat_id=chat_id, turn=turn)
    connection.execute(statement.values(is_selected=runs.c.version == version))


def get_run_version(connection: Connection, chat_id: str, run_id: str) -> TurnVersion:
    """Return the version that a run belongs to.

    Args:
        connection: The database connection.
        chat_id: The chat that must contain the run.
        run_id: The run's id.

    Raises:
        NotFoundError: If the run does not exist.
    """
    row = connection.execute(_SELECT_VERSION.filter_by(chat_id=chat_id, id=run_id)).first()
    if row is None:
        raise NotFoundError(TURN_NOT_FOUND_MESSAGE)
    return TurnVersion(*row)


def allocate_turn(connection: Connection, chat_id: str, turn: int, positions: Collection[int]) -> TurnVersion:
    """Return the selected version of a turn if it has room for new runs, or else a turn after the last.

    Args:
        connection: The database connection, in a transaction that has locked the chat's row.
        chat_id: The chat's id.
        turn: The preferred turn number, which need not exist yet.
        positions: The column positions of the new runs.
    """
    query = _SELECT_VERSION.add_columns(runs.c.position)
    rows = connection.execute(query.filter_by(chat_id=chat_id, turn=turn, is_selected=True)).all()
    if not rows:
        return TurnVersion(turn)
    if all(row.position not in positions for row in rows):
        return TurnVersion(turn, rows[0].version, rows[0].version_count)
    last_turn = connection.execute(select(func.max(runs.c.turn)).filter_by(chat_id=chat_id)).scalar_one()
    return TurnVersion(last_turn + 1)
