"""Alembic's entry point. It runs inside the transaction that versioning.py has opened."""

from alembic import context

from agent.store import schema

context.configure(connection=context.config.attributes["connection"], version_table=schema.version.name)
context.run_migrations()
