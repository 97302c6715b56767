"""Add the name of a run's assistant."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("runs", sa.Column("assistant", sa.Text, nullable=False, server_default=""))
