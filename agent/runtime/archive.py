"""Export a chat as one JSON file, and import it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from pydantic import BaseModel, Field

from agent import limits
from agent.errors import FileError, LimitError
from agent.events import (
    Ended,
    Event,
    Nested,
    Prompted,
    Resumed,
    Retrying,
    Started,
    get_history,
)
from agent.runtime.chats import group_runs_by_turn
from agent.runtime.event_validation import is_valid_event
from agent.runtime.host_redaction import redact_hosts_and_paths
from agent.runtime.runner import get_runner
from agent.settings import Settings
from agent.store import event_codec
from agent.store.history_pool import InMemoryHistoryPool, LaneBase
from agent.store.store import RunRow
from agent.trace import Trace
from agent.trace.memory_redaction import redact_memories
from agent.values import Exchange, Json
from agent.workspace import Workspace

ARCHIVE_FORMAT = "thoughtline-chat"
ARCHIVE_VERSION = 4
MAX_HISTORY_EXPANSION = 500  # Characters of history per byte of a file, since runs can share one history.


@dataclass(frozen=True)
class ArchivedRun:
    """A run's trace. The other fields are those of its `RunRow`."""

    turn: int
    position: int
    trace: Trace
    version: int = 0
    is_selected: bool = True


@dataclass(frozen=True)
class Archive:
    """A chat that is independent of any store, ready to export, import or replay."""

    title: str
    runs: list[ArchivedRun]

    @property
    def turns(self) -> list[list[ArchivedRun]]:
        """The runs of the selected versions, grouped by question."""
        runs_by_turn: dict[int, list[ArchivedRun]] = {}
        for run in self.runs:
            if run.is_selected:
                runs_by_turn.setdefault(run.turn, []).append(run)
        return list(runs_by_turn.values())

    @property
    def comparisons(self) -> list[list[Trace]]:
        """The traces of `turns`."""
        return [[run.trace for run in runs] for runs in self.turns]


class _SerializedRun(BaseModel):
    turn: int = Field(ge=0, lt=2**31 - 1)
    position: int = Field(ge=0, lt=limits.MAX_COLUMNS)
    version: int = Field(default=0, ge=0)
    is_selected: bool = True
    events: list[Json]


class _SerializedChat(BaseModel):
    title: str
    runs: list[_SerializedRun]
    histories: dict[int, dict[int, Exchange]] = {}
    history_bases: dict[int, LaneBase] = {}


def build_archive(workspace: Workspace, title: str, rows: Sequence[RunRow]) -> Archive:
    """Return stored runs without memories, pasted files, server URLs and local paths, for sharing.

    Args:
        workspace: The user's workspace. Its owner must own the runs.
        title: The title that an imported copy will have.
        rows: The runs to include, in the order of `Store.list_runs`.

    Raises:
        NotFoundError: If a run has been deleted.
        CorruptRunError: If a run's events cannot be read.
    """
    runner, runs = get_runner(workspace), []
    for row in rows:
        events = _excerpt_pasted_files(runner.get_trace(workspace.owner, row.id))
        models = [event.model for event in events if isinstance(event, Started | Resumed)]
        redact = partial(redact_hosts_and_paths, models=models, home=workspace.settings.home)
        redacted_events = (redact_memories(event, lambda _: True, {}) for event in events)
        trace = Trace(
            _replace_local_references(_redact_error_messages(event, redact)) for event in redacted_events
        )
        runs.append(ArchivedRun(row.turn, row.position, trace, row.version, row.is_selected))
    return Archive(title, runs)


def split_runs_for_export(workspace: Workspace, rows: Sequence[RunRow]) -> list[list[RunRow]]:
    """Return the runs of a JSON export, split at turn boundaries into parts that fit MAX_IMPORT_BYTES.

    Args:
        workspace: The user's workspace. Its owner must own the runs.
        rows: Runs of one chat. The result has every version of their turns.
    """
    if not rows:
        return [[]]
    store, chat_id, turns = workspace.store, rows[0].chat_id, {row.turn for row in rows}
    rows = [row for row in store.list_runs(workspace.owner, chat_id, all_versions=True) if row.turn in turns]
    bytes_by_turn = store.count_bytes_by_turn(workspace.owner, chat_id)
    parts: list[list[RunRow]] = [[]]
    part_bytes = 0
    for turn_rows in group_runs_by_turn(rows):
        turn_bytes = bytes_by_turn.get(turn_rows[0].turn, 0)
        # Half the limit leaves a margin for the spaces and histories that an export adds.
        if parts[-1] and part_bytes + turn_bytes > limits.MAX_IMPORT_BYTES // 2:
            parts.append([])
            part_bytes = 0
        parts[-1] += turn_rows
        part_bytes += turn_bytes
    return parts


def serialize_archive(archive: Archive) -> str:
    """Return `archive` as JSON, with each exchange of its histories written once."""
    pool = InMemoryHistoryPool()
    runs = [
        {
            "turn": run.turn,
            "position": run.position,
            "version": run.version,
            "is_selected": run.is_selected,
            "events": list(map(pool.pack_event, run.trace.events)),
        }
        for run in archive.runs
    ]
    content = {
        "format": ARCHIVE_FORMAT,
        "version": ARCHIVE_VERSION,
        "title": archive.title,
        "runs": runs,
        "histories": pool.lanes,
        "history_bases": pool.bases,
    }
    return event_codec.encode_json(content, separators=(", ", ": "))


def parse_archive(data: bytes) -> Archive:
    """Validate the contents of an export file, `data`, and return its archive.

    Raises:
        FileError: If it is not a valid export, or has a newer version than ARCHIVE_VERSION.
        LimitError: If it exceeds MAX_IMPORT_BYTES.
    """
    content = _parse_json(data)
    try:
        serialized_chat = _SerializedChat.model_validate(content)
        runs = list(_decode_runs(serialized_chat, MAX_HISTORY_EXPANSION * len(data)))
    except ValueError, LookupError, TypeError, OverflowError, RecursionError:
        raise FileError(
            "This is a Thoughtline export, but it is damaged or has been edited. Export the chat again."
        ) from None
    return Archive(serialized_chat.title, runs)


def import_archive(workspace: Workspace, archive: Archive, assistant_keys: Mapping[str, str] = {}) -> str:
    """Store an archive as a new chat atomically, and return the chat's id.

    Args:
        workspace: The user's workspace, which supplies the chat's owner, and the base URLs at which its runs
            resume.
        archive: The parsed export. Its unfinished runs are stored as interrupted.
        assistant_keys: The key of each of the user's assistants by name, with whose files a run continues.

    Raises:
        StoreError: If a write fails. No partial chat remains.
    """
    with workspace.store.create_chat_atomically(workspace.owner, archive.title) as chat_id:
        localize = partial(
            _replace_local_references, settings=workspace.settings, assistant_keys=assistant_keys
        )
        runs = (replace(run, trace=Trace(map(localize, run.trace.events))) for run in archive.runs)
        sorted_runs = sorted(runs, key=lambda run: (run.turn, run.version))
        for turn, turn_runs in groupby(sorted_runs, key=lambda run: run.turn):
            _add_turn(workspace, chat_id, turn, list(turn_runs))
    return chat_id


def _add_turn(workspace: Workspace, chat_id: str, turn: int, runs: list[ArchivedRun]) -> None:
    """Store `runs`, which are sorted by version. Versions are renumbered, as a file may lack some."""
    versions = [list(group) for _, group in groupby(runs, key=lambda run: run.version)]
    for index, version_runs in enumerate(versions):
        _add_version(workspace, chat_id, version_runs, is_new_version=index > 0)
    selected_indexes = [index for index, version_runs in enumerate(versions) if version_runs[0].is_selected]
    if len(versions) > 1 and selected_indexes:
        workspace.store.select_turn_version(workspace.owner, chat_id, turn, selected_indexes[-1])


def _add_version(workspace: Workspace, chat_id: str, runs: list[ArchivedRun], is_new_version: bool) -> None:
    store, owner = workspace.store, workspace.owner
    original_run_ids: dict[int, str] = {}
    for run in runs:
        trace = run.trace
        if not isinstance(trace.events[-1], Ended):
            # This also invalidates any approval recorded in the file.
            trace.add_event(Ended(outcome="interrupted"))
        forked_from = original_run_ids.get(run.position, "")
        [run_id] = store.add_runs(
            owner, chat_id, run.turn, {run.position: trace}, forked_from, is_new_version and run is runs[0]
        )
        original_run_ids.setdefault(run.position, run_id)


def _parse_json(data: bytes) -> Json:
    if len(data) > limits.MAX_IMPORT_BYTES:
        raise LimitError(
            f"The file has {len(data):,} bytes, and the import limit is "
            f"{limits.MAX_IMPORT_BYTES // 10**6} MB. Export the chat in parts."
        )
    try:
        content = json.loads(data)
    except ValueError, RecursionError:
        raise FileError(
            "This file is not JSON, or is truncated. Choose a chat that was exported as JSON."
        ) from None
    if not isinstance(content, dict) or content.get("format") != ARCHIVE_FORMAT:
        raise FileError(
            "This is not a Thoughtline chat. Choose one saved with “A file to import again (JSON)”."
        )
    if isinstance(content.get("version"), int) and content["version"] > ARCHIVE_VERSION:
        raise FileError(
            f"A newer Thoughtline wrote this file (version {content['version']}, expected at most "
            f"{ARCHIVE_VERSION}). Upgrade Thoughtline to open it."
        )
    return content


def _decode_runs(serialized_chat: _SerializedChat, character_budget: int) -> Iterator[ArchivedRun]:
    pool = InMemoryHistoryPool()
    pool.lanes, pool.bases = serialized_chat.histories, serialized_chat.history_bases
    for run in serialized_chat.runs:
        events = []
        for event in map(pool.unpack_event, run.events):
            character_budget -= sum(
                len(exchange.question) + len(exchange.answer) + 1 for exchange in get_history(event)
            )
            if character_budget < 0:
                raise ValueError(f"The histories exceed character_budget by {-character_budget} characters.")
            if not is_valid_event(event):
                raise ValueError(f"A {type(event).__name__} event in turn {run.turn} has an invalid field.")
            events.append(redact_memories(event, lambda _: False, {}))  # Version 1 has memories in prompts.
        yield ArchivedRun(run.turn, run.position, Trace(events), run.version, run.is_selected)


def _excerpt_pasted_files(trace: Trace) -> list[Event]:
    """Return the events of `trace`, with only the cited lines of any pasted files."""
    events = list(trace.events)  # Copied first, since a running trace may gain its prompt at any time.
    if not trace.prompt.pasted_files:
        return events
    from agent.evidence.excerpts import excerpt_pasted_files

    excerpts = excerpt_pasted_files(Trace(events))
    return [
        replace(event, pasted_files=excerpts) if isinstance(event, Prompted) else event for event in events
    ]


def _redact_error_messages(event: Event, redact: Callable[[str], str]) -> Event:
    match event:
        case Nested():
            return replace(event, event=_redact_error_messages(event.event, redact))
        case Retrying():
            return replace(event, reason=redact(event.reason))
        case Ended():
            return replace(event, error=redact(event.error))
    return event


def _replace_local_references(
    event: Event, settings: Settings | None = None, assistant_keys: Mapping[str, str] = {}
) -> Event:
    """Use local base URLs and assistants, or none for an export, so that a file can choose neither."""
    if isinstance(event, Nested):
        return replace(event, event=_replace_local_references(event.event, settings, assistant_keys))
    if isinstance(event, Started):
        event = replace(event, assistant_key=assistant_keys.get(event.assistant, ""))
    if not isinstance(event, Started | Resumed):
        return event
    model = event.model
    base_url = settings.resolve_model(model.provider).base_url if settings else ""
    return replace(event, model=replace(model, model=model.name, base_url=base_url))
