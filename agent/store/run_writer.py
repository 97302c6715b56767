"""Write runs. An active run has one lease, and only the lease holder can append events.

Another process stops a run by revoking its lease: the holder's next write then fails.
"""

import secrets
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from agent.errors import NotFoundError, StateError
from agent.events import Ended, Event, is_action_with_effects
from agent.store import event_codec, search, turn_versions
from agent.store.database import Database
from agent.store.exchanges import StoredHistoryPool
from agent.store.history_pool import has_pooled_history
from agent.store.leases import is_lease_holder_dead
from agent.store.run_reader import build_trace, read_events
from agent.store.schema import chats, events, runs
from agent.trace import Trace
from agent.values import Json

LEASE_DURATION_SECONDS = 10.0
CHAT_NOT_FOUND_MESSAGE = "This chat no longer exists. Start a new one."
RUN_NOT_FOUND_MESSAGE = "This run no longer exists. Its chat may have been deleted."

# Receives the owner's and the total count of active runs, and raises QuotaError if no more may start.
AdmissionCheck = Callable[[int, int], None]
type RunState = Row[*tuple[Any, ...]]  # A row of _SELECT_RUN_STATE.

_SELECT_RUN_STATE = select(
    runs.c.id, runs.c.chat_id, runs.c.status, runs.c.lease, runs.c.lease_until, runs.c.is_selected
)
_INSERT_EVENT_IF_LEASED = (
    insert(events)
    .from_select(
        ["run_id", "position", "body"],
        select(
            runs.c.id,
            bindparam("event_index", type_=events.c.position.type),
            bindparam("event_json", type_=events.c.body.type),
        )
        .where(runs.c.id == bindparam("leased_run_id"), runs.c.lease == bindparam("expected_lease"))
        .with_for_update(read=True),
    )
    .execution_options(preserve_rowcount=True)
)


class RunWriter:
    """Inserts runs, appends their events and manages their leases."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_runs(
        self,
        owner: str,
        chat_id: str,
        turn: int,
        traces: Mapping[int, Trace],
        forked_from: str = "",
        lease: str = "",
        admission_check: AdmissionCheck | None = None,
        is_new_version: bool = False,
    ) -> list[str]:
        """Insert the runs of one question in a transaction, and return their ids.

        Args:
            owner: The id of the requesting user, who must own the chat.
            chat_id: The chat to append to.
            turn: The question's index in the chat. If a concurrent question has it, the next is used.
            traces: The events so far, by column position.
            forked_from: The id of the original run, for a fork, which joins its turn and version.
            lease: The lease of the process that executes the runs, or "" if none does.
            admission_check: The quota check, called under the global lock before any insert.
            is_new_version: Whether the runs become a new, selected version of the existing `turn`.

        Raises:
            NotFoundError: If `owner` has no such chat, or the turn to revise or fork has been deleted.
            StateError: If a fork would execute in a version that is not selected.
            QuotaError: If `admission_check` rejects the runs.
        """
        run_ids = [secrets.token_hex(12) for _ in traces]
        with self._database.begin_transaction() as connection:
            self._check_admission(connection, owner, admission_check)
            if is_new_version:  # It locks the turn's runs, which must precede the lock on the chat.
                version = turn_versions.add_version(connection, owner, chat_id, turn)
            now = time.time()
            # The UPDATE also locks the chat's row, which serializes the allocation of turns.
            if not connection.execute(
                update(chats).filter_by(owner=owner, id=chat_id).values(updated=now)
            ).rowcount:
                raise NotFoundError(CHAT_NOT_FOUND_MESSAGE)
            if forked_from:
                version = turn_versions.get_run_version(connection, chat_id, forked_from)
            elif not is_new_version:
                version = turn_versions.allocate_turn(connection, chat_id, turn, traces.keys())
            if lease and not version.is_selected:
                raise StateError(turn_versions.VERSION_NOT_SELECTED_MESSAGE)
            common_values = {"owner": owner, "chat_id": chat_id, "forked_from": forked_from, "created": now}
            for run_id, (position, trace) in zip(run_ids, traces.items(), strict=True):
                key_values = {"id": run_id, "position": position} | version._asdict()
                question_values = {
                    name: getattr(trace.started, name) for name in ("question", "strategy", "assistant")
                }
                connection.execute(
                    insert(runs),
                    common_values | key_values | question_values | _build_status_values(trace, lease),
                )
                _insert_events(connection, chat_id, run_id, trace, 0)
            texts = {text for trace in traces.values() for text in (trace.started.question, trace.answer)}
            search.index_text(connection, chat_id, " ".join(texts))
        return run_ids

    def append_event(self, run_id: str, lease: str, event_index: int, event: Event) -> bool:
        """Append one event, usually in one statement. Return False if the lease is lost.

        Args:
            run_id: An active run.
            lease: The writer's lease token, which must be the run's current lease, or nothing is written.
            event_index: The number of events stored so far.
            event: The run event, flushed to disk if it is an action with side effects.
        """
        parameters = {"leased_run_id": run_id, "expected_lease": lease, "event_index": event_index}
        if has_pooled_history(event):
            with self._database.begin_transaction() as connection:
                if state := _lock_run(connection, id=run_id, lease=lease):
                    connection.execute(
                        _INSERT_EVENT_IF_LEASED,
                        parameters | {"event_json": _encode_event(connection, state.chat_id, event)},
                    )
                return state is not None
        # If a power failure lost an action's commit, Resume would repeat its side effects without approval.
        with (
            self._database.open_durable_connection()
            if is_action_with_effects(event)
            else self._database.open_write_connection() as connection
        ):
            return bool(
                connection.execute(
                    _INSERT_EVENT_IF_LEASED, parameters | {"event_json": event_codec.encode_json(event)}
                ).rowcount
            )

    def save_and_release_run(self, run_id: str, lease: str, trace: Trace) -> bool:
        """Store a run's remaining events and status, and clear its lease. Return False if it is lost.

        Args:
            run_id: An active run.
            lease: The writer's lease token, which must be the run's current lease, or nothing is written.
            trace: All events of the run, including those already stored.
        """
        with self._database.begin_transaction() as connection:
            state = _lock_run(connection, id=run_id, lease=lease)
            if state:
                _save_trace(connection, state, trace, _count_events(connection, run_id))
            return state is not None

    def acquire_lease(
        self,
        owner: str,
        run_id: str,
        lease: str,
        trace: Trace,
        stored_event_count: int,
        admission_check: AdmissionCheck | None = None,
    ) -> bool:
        """Lease a run to resume it. Return False if it is missing, leased or concurrently modified.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run to resume.
            lease: The new lease, from `create_lease`.
            trace: The stored events, followed by new ones to insert.
            stored_event_count: The number of events that the caller read, for optimistic locking.
            admission_check: The quota check, called under the global lock before any write.

        Raises:
            QuotaError: If `admission_check` rejects the run.
            StateError: If the run's version is not selected, so that the page would not show it.
        """
        with self._database.begin_transaction() as connection:
            if admission_check:
                # The global lock precedes any row lock, as in `add_runs`, to prevent a deadlock.
                self._database.acquire_global_lock(connection)
            state = _lock_run(connection, owner=owner, id=run_id)
            if (
                not state
                or _has_valid_lease(state)
                or _count_events(connection, run_id) != stored_event_count
            ):
                return False
            if not state.is_selected:
                raise StateError(turn_versions.VERSION_NOT_SELECTED_MESSAGE)
            self._check_admission(connection, owner, admission_check)
            _save_trace(connection, state, trace, stored_event_count, lease)
            return True

    def stop_run(self, owner: str, run_id: str) -> None:
        """End a running or waiting run, and revoke any process's lease on it.

        Args:
            owner: The id of the requesting user. Another user's run is left unchanged.
            run_id: The run's id. A run that is missing or has ended is ignored.

        Raises:
            CorruptRunError: If the run's events cannot be read.
        """
        with self._database.begin_transaction() as connection:
            state = _lock_run(connection, owner=owner, id=run_id)
            if state and state.status in ("running", "waiting"):
                trace = build_trace(read_events(connection, owner, run_id))
                stored_event_count = len(trace.events)
                trace.add_event(build_stop_event(trace))
                _save_trace(connection, state, trace, stored_event_count)

    def end_run_if_abandoned(self, owner: str, run_id: str) -> None:
        """Mark a run as interrupted if its lease has expired or its process has exited.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run to check.

        Raises:
            NotFoundError: If `owner` has no such run.
            CorruptRunError: If the run is abandoned and its events cannot be read.
        """
        with self._database.open_read_connection() as connection:
            state = connection.execute(_SELECT_RUN_STATE.filter_by(owner=owner, id=run_id)).first()
        if state is None:
            raise NotFoundError(RUN_NOT_FOUND_MESSAGE)
        if not _is_abandoned(state):
            return
        with self._database.begin_transaction() as connection:
            state = _lock_run(connection, owner=owner, id=run_id)
            if state and _is_abandoned(state):
                trace = build_trace(read_events(connection, owner, run_id))
                stored_event_count = len(trace.events)
                if trace.status == "running":  # A run that was waiting for approval stays waiting.
                    trace.add_event(Ended(outcome="interrupted"))
                _save_trace(connection, state, trace, stored_event_count)

    def get_leases(self, run_ids: Collection[str]) -> dict[str, str]:
        """Return the current lease of each existing run in `run_ids`, by run id."""
        with self._database.open_read_connection() as connection:
            return dict(
                connection.execute(select(runs.c.id, runs.c.lease).where(runs.c.id.in_(run_ids))).all()
            )

    def renew_leases(self, leases: Mapping[str, str]) -> None:
        """Extend each lease in `leases`, a mapping by run id, unless it has been lost."""
        leased_run_ids = select(runs.c.id).where(
            runs.c.id.in_(leases), runs.c.lease.in_(list(leases.values()))
        )
        # SKIP LOCKED: waiting for one row while holding others could deadlock with the deletion of a chat.
        statement = update(runs).where(runs.c.id.in_(leased_run_ids.with_for_update(skip_locked=True)))
        with self._database.open_write_connection() as connection:
            connection.execute(statement.values(lease_until=time.time() + LEASE_DURATION_SECONDS))

    def count_active_runs(self, owner: str) -> tuple[int, int]:
        """Return the number of active runs in all processes: those of `owner`, and the total."""
        with self._database.open_read_connection() as connection:
            return _count_active_runs(connection, owner)

    def _check_admission(
        self, connection: Connection, owner: str, admission_check: AdmissionCheck | None
    ) -> None:
        if admission_check:
            self._database.acquire_global_lock(connection)
            admission_check(*_count_active_runs(connection, owner))


def build_stop_event(trace: Trace) -> Ended:
    """Return the final event of a stopped `trace`. Its outcome is "done" if it already has an answer."""
    return Ended(outcome="done" if trace.answer else "stopped")


def _lock_run(connection: Connection, **filters: str) -> RunState | None:
    return connection.execute(_SELECT_RUN_STATE.filter_by(**filters).with_for_update()).first()


def _has_valid_lease(state: RunState) -> bool:
    return state.lease_until > time.time() and not is_lease_holder_dead(state.lease)


def _is_abandoned(state: RunState) -> bool:
    return state.status == "running" and not _has_valid_lease(state)


def _count_active_runs(connection: Connection, owner: str) -> tuple[int, int]:
    leased_runs = connection.execute(
        select(runs.c.owner, runs.c.lease).where(runs.c.lease_until > time.time())
    ).all()
    owners = [row.owner for row in leased_runs if not is_lease_holder_dead(row.lease)]
    return owners.count(owner), len(owners)


def _count_events(connection: Connection, run_id: str) -> int:
    return connection.execute(select(func.count()).where(events.c.run_id == run_id)).scalar_one()


def _save_trace(
    connection: Connection, state: RunState, trace: Trace, stored_event_count: int, lease: str = ""
) -> None:
    _insert_events(connection, state.chat_id, state.id, trace, stored_event_count)
    connection.execute(update(runs).filter_by(id=state.id), _build_status_values(trace, lease))
    search.index_text(connection, state.chat_id, trace.answer)


def _insert_events(connection: Connection, chat_id: str, run_id: str, trace: Trace, start_index: int) -> None:
    new_events = enumerate(trace.events[start_index:], start_index)
    if rows := [
        {"position": index, "body": _encode_event(connection, chat_id, event)} for index, event in new_events
    ]:
        connection.execute(insert(events).values(run_id=run_id), rows)


def _encode_event(connection: Connection, chat_id: str, event: Event) -> str:
    if has_pooled_history(event):  # Lock the chat's row, so that writes to its history pool are serialized.
        connection.execute(select(chats.c.id).filter_by(id=chat_id).with_for_update(key_share=True))
    return StoredHistoryPool(connection, chat_id).encode_event(event)


def _build_status_values(trace: Trace, lease: str) -> Json:
    status, lease_until = ("running", time.time() + LEASE_DURATION_SECONDS) if lease else (trace.status, 0)
    trace_values = {"status": status, "recap": trace.recap, "exposure": trace.exposure}
    return trace_values | {"lease": lease, "lease_until": lease_until}
