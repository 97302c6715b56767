"""The tables. A change here needs a migration and a new FORMAT_VERSION."""

import re

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    true,
)

FORMAT_VERSION = 4
UNSTORABLE_CHARACTER_PATTERN = re.compile("[\0\ud800-\udfff]")


class SanitizedText(TypeDecorator[str]):
    """Text with U+FFFD for NUL, which PostgreSQL rejects, and for lone surrogates, which both reject."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and UNSTORABLE_CHARACTER_PATTERN.sub("\N{REPLACEMENT CHARACTER}", value)


metadata = MetaData()

# Has the layout of Alembic's version table, so that Alembic is imported only when a migration is due.
version = Table("thoughtline_version", metadata, Column("version_num", Text, primary_key=True))

chats = Table(
    "chats",
    metadata,
    Column("id", SanitizedText, primary_key=True),
    Column("owner", SanitizedText, nullable=False),
    Column("title", SanitizedText, nullable=False),
    Column("listed", Boolean, nullable=False),  # A scoreboard's runs are stored in an unlisted chat.
    Column("updated", Double, nullable=False),
    Column("pending", Text, nullable=False, server_default=""),  # The creator's lease, until complete.
    Index("chats_by_owner", "owner", "listed", "updated"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", SanitizedText, primary_key=True),
    Column("chat_id", ForeignKey("chats.id", ondelete="CASCADE"), nullable=False),
    Column("owner", SanitizedText, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("position", Integer, nullable=False),
    Column("created", Double, nullable=False),
    Column("status", Text, nullable=False),
    Column("lease", Text, nullable=False),  # Required to append events. Empty unless the run is active.
    Column("lease_until", Double, nullable=False),
    Column("forked_from", SanitizedText, nullable=False),
    Column("strategy", SanitizedText, nullable=False),
    Column("question", SanitizedText, nullable=False),
    Column("recap", SanitizedText, nullable=False),  # This run's answer in later runs' history.
    Column("exposure", Text, nullable=False, server_default="none"),  # The sensitivity of the recap.
    Column("version", Integer, nullable=False, server_default="0"),
    # Both are denormalized, so that listing a chat needs no join or aggregate; see turn_versions.py.
    Column("version_count", Integer, nullable=False, server_default="1"),
    Column("is_selected", Boolean, nullable=False, server_default=true()),
    Column("assistant", SanitizedText, nullable=False, server_default=""),  # Its name, for histories.
    Index("runs_by_chat", "chat_id", "turn", "position", "created"),
    Index("runs_by_owner", "owner", "created"),
    Index("runs_by_lease", "lease_until"),
)

events = Table(
    "events",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("body", Text, nullable=False),
)

# The histories of a chat's runs; see agent/store/history_pool.py.
exchanges = Table(
    "exchanges",
    metadata,
    Column("chat_id", ForeignKey("chats.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("lane", Integer, primary_key=True),
    Column("body", Text, nullable=False),
)

lane_bases = Table(
    "lane_bases",
    metadata,
    Column("chat_id", ForeignKey("chats.id", ondelete="CASCADE"), primary_key=True),
    Column("lane", Integer, primary_key=True),
    Column("base_lane", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
)

# The search terms of one title, question or answer. Each backend adds its own full-text index.
entries = Table(
    "entries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("chat_id", ForeignKey("chats.id", ondelete="CASCADE"), nullable=False),
    Column("is_title", Boolean, nullable=False),
    Column("words", Text, nullable=False),
    Index("entries_by_chat", "chat_id"),
)

links = Table(
    "links",
    metadata,
    Column("token", SanitizedText, primary_key=True),
    Column("chat_id", ForeignKey("chats.id", ondelete="CASCADE"), nullable=False, unique=True),
)

records = Table(
    "records",
    metadata,
    Column("owner", SanitizedText, primary_key=True),
    Column("kind", SanitizedText, primary_key=True),
    Column("key", SanitizedText, primary_key=True),
    Column("value", Text, nullable=False),
    Column("created", Double, nullable=False),
)

# Daily usage. It does not reference `chats`, so that deleting a chat restores no quota.
spending = Table(
    "spending",
    metadata,
    Column("day", Text, primary_key=True),
    Column("owner", SanitizedText, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Double, nullable=False),
)
