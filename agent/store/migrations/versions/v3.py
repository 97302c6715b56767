"""Add the versions of a turn, and lanes that inherit exchanges from another lane."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("runs", sa.Column("version", sa.Integer, nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("version_count", sa.Integer, nullable=False, server_default="1"))
    op.add_column("runs", sa.Column("is_selected", sa.Boolean, nullable=False, server_default=sa.true()))
    op.create_table(
        "lane_bases",
        sa.Column("chat_id", sa.Text, sa.ForeignKey("chats.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("lane", sa.Integer, primary_key=True),
        sa.Column("base_lane", sa.Integer, nullable=False),
        sa.Column("stop", sa.Integer, nullable=False),
    )
