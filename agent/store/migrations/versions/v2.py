"""Store each exchange once, take memories out of prompts, and add `pending` and `exposure`."""

import json
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

from agent.store import event_codec
from agent.store.exchanges import StoredHistoryPool
from agent.store.history_pool import LaneBases
from agent.trace import Trace
from agent.trace.memory_redaction import format_reference, redact_memories, redact_recap

revision = "2"
down_revision = "1"


class _Format2HistoryPool(StoredHistoryPool):
    """A pool whose lanes inherit nothing, because format 2 has no `lane_bases` table."""

    MAX_INHERITANCE_DEPTH = 0

    def read_bases(self) -> LaneBases:
        return {}


def upgrade() -> None:
    op.add_column("chats", sa.Column("pending", sa.Text, nullable=False, server_default=""))
    op.add_column("runs", sa.Column("exposure", sa.Text, nullable=False, server_default="none"))
    op.create_table(
        "exchanges",
        sa.Column("chat_id", sa.Text, sa.ForeignKey("chats.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("lane", sa.Integer, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    db = op.get_bind()
    # A killed `eval --attach` left a chat with no scoreboard. As a pending chat, it is deleted on opening.
    orphans = "NOT listed AND id NOT IN (SELECT key FROM records WHERE kind = 'boards')"
    db.execute(sa.text(f"UPDATE chats SET pending = '0 0 unknown', updated = 0 WHERE {orphans}"))

    references: dict[str, dict[str, str]] = {}
    for owner, key, value in db.execute(
        sa.text("SELECT owner, key, value FROM records WHERE kind = 'memory'")
    ):
        with suppress(ValueError, LookupError):
            references.setdefault(owner, {})[format_reference(key, 0)] = json.loads(value)["text"]
    runs = db.execute(sa.text("SELECT id, chat_id, owner FROM runs ORDER BY chat_id, turn, position")).all()
    for run_id, chat_id, owner in runs:
        _upgrade_run(db, run_id, chat_id, references.get(owner, {}))


def _upgrade_run(db: sa.Connection, run_id: str, chat_id: str, references: dict[str, str]) -> None:
    query = sa.text("SELECT position, body FROM events WHERE run_id = :id ORDER BY position")
    rows = db.execute(query, {"id": run_id}).all()
    try:
        trace = Trace(event_codec.decode_events(json.loads(row.body) for row in rows))
    except ValueError, LookupError:  # A damaged run stays as it is, and must not block the others.
        return
    recap = db.execute(sa.text("SELECT recap FROM runs WHERE id = :id"), {"id": run_id}).scalar_one()
    pool = _Format2HistoryPool(db, chat_id)
    bodies = (
        pool.encode_event(redact_memories(event, lambda _: False, references)) for event in trace.events
    )
    db.execute(
        sa.text("UPDATE events SET body = :body WHERE run_id = :id AND position = :position"),
        [
            {"body": body, "id": run_id, "position": row.position}
            for row, body in zip(rows, bodies, strict=True)
        ],
    )
    db.execute(
        sa.text("UPDATE runs SET exposure = :exposure, recap = :recap WHERE id = :id"),
        {"exposure": trace.exposure, "recap": redact_recap(recap), "id": run_id},
    )
