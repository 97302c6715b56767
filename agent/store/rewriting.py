"""Erase a memory, or a deleted turn's exchanges, from stored events. Nothing else modifies one."""

import json
from collections.abc import Callable
from contextlib import closing
from functools import partial

from sqlalchemy import ColumnElement, Connection, delete, or_, select, update

from agent.events import Event, map_history
from agent.store import event_codec
from agent.store.database import Database
from agent.store.exchanges import StoredHistoryPool
from agent.store.schema import events, records, runs
from agent.trace.memory_redaction import MEMORY_TOOL_NAME, redact_recap
from agent.values import Exchange

Redactor = Callable[[Event], Event]

# Quotation marks inside a JSON string are escaped, so these match only JSON structure, never content.
CALL_SUBSTRINGS = (f'"name":"{MEMORY_TOOL_NAME}","arguments"', f'"key":"{MEMORY_TOOL_NAME}"')
# A backup of format 1 also has a memory's text in prompts, and in recaps and histories built from them.
RECAP_SUBSTRING = f"{MEMORY_TOOL_NAME} {{"
BACKUP_SUBSTRINGS = (*CALL_SUBSTRINGS, f'"name":"{MEMORY_TOOL_NAME}","description"', RECAP_SUBSTRING)
INLINE_HISTORY_SUBSTRING = '"history":[{'


def erase_memory(
    database: Database, owner: str, kind: str, key: str, value: str | None, redact: Redactor
) -> None:
    """Replace or delete a memory's record, and redact the events that contain its text.

    Args:
        database: The live database. Its backups are rewritten too.
        owner: The user whose record and runs are rewritten.
        kind: The record kind under which memories are stored.
        key: The record's key, which identifies the memory within `kind`.
        value: The replacement record as JSON, or None to delete the record.
        redact: The redaction function, which returns an event without the memory's text.

    Raises:
        StoreError: If the database or a backup cannot be written.
    """
    record_statement = update(records).values(value=value) if value else delete(records)
    record_statement = record_statement.filter_by(owner=owner, kind=kind, key=key)
    # Backups come first, so that after a failure the user still sees the record and can retry.
    for backup in database.open_backups():
        with closing(backup):
            with backup.begin_transaction() as connection:
                _redact_events(connection, runs.c.owner == owner, BACKUP_SUBSTRINGS, redact)
                _redact_recaps(connection, owner)
                connection.execute(record_statement)
            backup.erase_deleted_rows()
    with database.begin_transaction() as connection:
        _redact_events(connection, runs.c.owner == owner, CALL_SUBSTRINGS, redact)
        connection.execute(record_statement)
    database.erase_deleted_rows()


def redact_histories(connection: Connection, chat_id: str, redact: Callable[[Exchange], Exchange]) -> None:
    """Rewrite the history of every run of a chat, whether it is pooled or inline.

    Args:
        connection: The database connection, in a transaction that has locked the chat's row.
        chat_id: The chat whose runs are rewritten.
        redact: The redaction function, which returns the replacement for an exchange.
    """
    StoredHistoryPool(connection, chat_id).redact_exchanges(redact)
    redact_event = partial(map_history, transform=redact)
    _redact_events(connection, runs.c.chat_id == chat_id, (INLINE_HISTORY_SUBSTRING,), redact_event)


def _redact_events(
    connection: Connection, run_filter: ColumnElement[bool], substrings: tuple[str, ...], redact: Redactor
) -> None:
    query = select(events).join(runs).where(run_filter, or_(*map(events.c.body.contains, substrings)))
    for row in connection.execute(query).all():
        try:
            [event] = event_codec.decode_events([json.loads(row.body)])
        except ValueError:  # A corrupt event must not prevent a deletion.
            continue
        if (redacted_event := redact(event)) != event:
            update_statement = update(events).filter_by(run_id=row.run_id, position=row.position)
            connection.execute(update_statement.values(body=event_codec.encode_json(redacted_event)))


def _redact_recaps(connection: Connection, owner: str) -> None:
    query = select(runs.c.id, runs.c.recap).where(
        runs.c.owner == owner, runs.c.recap.contains(RECAP_SUBSTRING)
    )
    for run_id, recap in connection.execute(query).all():
        connection.execute(update(runs).filter_by(id=run_id).values(recap=redact_recap(recap)))
