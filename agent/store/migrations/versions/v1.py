"""The first format, which later migrations start from."""

revision = "1"
down_revision = None


def upgrade() -> None:
    """Nothing came before it. A new database is made from schema.py, at the latest version."""
