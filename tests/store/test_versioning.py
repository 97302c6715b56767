"""Databases and exports of every format version are read, and migrations are atomic."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from agent.errors import StoreError
from agent.events import Delta, Event, Progress
from agent.runtime import archive
from agent.runtime.runner import get_runner
from agent.store import DATABASE_FILE, close_stores, event_codec, open_store, schema, versioning
from tests.support.databases import execute_sql, make_answered_trace

FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"
NEXT_VERSION = schema.FORMAT_VERSION + 1
MIGRATION_SOURCE = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{NEXT_VERSION}", "{NEXT_VERSION - 1}"

def upgrade():
    recreate_mode = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("chats", recreate=recreate_mode) as chats:
        chats.add_column(sa.Column("pinned", sa.Integer, server_default="7"))
"""
FIRST_START_SCRIPT = """
import sys
import agent.store.postgres, agent.store.sqlite, agent.store.store
from agent.settings import load_settings

settings = load_settings()
print(flush=True)
sys.stdin.read()
agent.store.open_store(settings).create_chat("local", "Hello")
assert "alembic" not in sys.modules
"""


def query_sqlite_file(path, query):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(query).fetchall()


def is_superset(actual, expected):
    """Return whether `actual` equals `expected`, apart from keys that a later version added."""
    if isinstance(expected, dict):
        return all(key in actual and is_superset(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_superset, actual, expected, strict=True))
    return actual == expected


@pytest.mark.parametrize("version", range(1, NEXT_VERSION))
def test_database_of_each_format_version_opens_without_data_loss(workspace, home, version):
    fixture_path = FIXTURES_DIRECTORY / f"format-{version}.db"
    shutil.copy(fixture_path, home / DATABASE_FILE)
    store = workspace.store
    [chat] = store.list_chats("local", "eleven sao")
    traces = {
        row.id: get_runner(workspace).get_trace("local", row.id)
        for row in store.list_runs("local", chat.id, all_versions=True)
    }

    assert [traces[row.id].status for row in store.list_runs("local", chat.id)] == [
        "done",
        "stopped",
        "failed",
        "waiting",
        *["done"] * (version >= 4),  # An assistant's run.
    ]
    for run_id, position, body in query_sqlite_file(
        fixture_path, "SELECT run_id, position, body FROM events"
    ):
        expected = json.loads(body)
        if isinstance(pointer := expected.get("history"), dict):
            expected["history"] = [{"question": "Hello?"}] * pointer["count"]
        assert is_superset(json.loads(event_codec.encode_json(traces[run_id].events[position])), expected)
    assert store.get_shared_chat(query_sqlite_file(fixture_path, "SELECT token FROM links")[0][0]) == (
        "local",
        chat.id,
    )
    assert workspace.get_records("memory")["m1"] == {"text": "I live in Lisbon."}
    assert store.get_daily_usage("local", "2027-01-05")[0] == (110, 0.002)
    with store.database.open_read_connection() as connection:
        comparison_options = {"include_name": lambda name, *_: not (name or "").startswith("search")}
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=comparison_options), schema.metadata)
            == []
        )


@pytest.mark.parametrize("version", range(1, archive.ARCHIVE_VERSION + 1))
def test_export_of_each_version_imports_without_data_loss(store, workspace, version):
    data = (FIXTURES_DIRECTORY / f"export-{version}.json").read_bytes()
    rows = store.list_runs("local", archive.import_archive(workspace, archive.parse_archive(data)))
    [chat] = store.list_chats("local", "eleven sao")
    [all_rows] = archive.split_runs_for_export(workspace, rows)
    reexported = json.loads(archive.serialize_archive(archive.build_archive(workspace, chat.title, all_rows)))

    assert [(row.status, row.forked_from) for row in rows] == [
        ("done", ""),
        ("stopped", rows[0].id),
        ("failed", ""),
        ("interrupted", ""),
        *[("done", "")] * (version >= 4),
    ]
    assert reexported["runs"][3]["events"].pop()["outcome"] == "interrupted"  # It was waiting for approval.
    assert is_superset(reexported | {"version": version}, json.loads(data))


def test_latest_fixtures_cover_every_stored_event_type():
    bodies = query_sqlite_file(
        FIXTURES_DIRECTORY / f"format-{schema.FORMAT_VERSION}.db", "SELECT body FROM events"
    )
    export = json.loads((FIXTURES_DIRECTORY / f"export-{archive.ARCHIVE_VERSION}.json").read_bytes())
    stored_events = [json.loads(body) for (body,) in bodies]
    exported_events = [event for run in export["runs"] for event in run["events"]]
    for events in (stored_events, exported_events):
        decoded_events = event_codec.decode_events(event | {"history": ()} for event in events)
        assert set(map(type, decoded_events)) == set(get_args(Event)) - {Delta, Progress}


@pytest.fixture
def migration_installer(store, tmp_path, monkeypatch):
    """A function that simulates the next format version with a given migration. The store has one run."""
    store.add_runs("local", store.create_chat("local", "Old"), 0, {0: make_answered_trace()})

    def install_migration(migration_source):
        close_stores()
        migrations_directory = shutil.copytree(versioning.MIGRATIONS_DIRECTORY, tmp_path / "100% migrations")
        (migrations_directory / "versions" / "next.py").write_text(migration_source)
        monkeypatch.setattr(versioning, "MIGRATIONS_DIRECTORY", migrations_directory)
        monkeypatch.setattr(schema, "FORMAT_VERSION", NEXT_VERSION)

    return install_migration


def test_older_database_is_backed_up_and_migrated(database, migration_installer, workspace, home):
    migration_installer(MIGRATION_SOURCE)
    store = workspace.store
    assert execute_sql(store, "SELECT pinned, version_num FROM chats, thoughtline_version") == [
        (7, str(NEXT_VERSION))
    ]
    [chat] = store.list_chats("local", "because")
    assert (
        get_runner(workspace).get_trace("local", store.list_runs("local", chat.id)[0].id).answer == "Because."
    )
    if database == "sqlite":
        [backup] = home.glob("*.backup")
        assert query_sqlite_file(backup, "SELECT title, version_num FROM chats, thoughtline_version") == [
            ("Old", str(NEXT_VERSION - 1))
        ]
    store.delete_chat("local", chat.id)
    assert execute_sql(store, "SELECT * FROM events") == []


def test_failed_migration_is_rolled_back(migration_installer, workspace, monkeypatch):
    migration_installer(MIGRATION_SOURCE + "    op.execute('DELETE FROM events'); op.execute('nonsense')")
    with pytest.raises(StoreError, match="could not be upgraded"):
        open_store(workspace.settings)
    monkeypatch.setattr(schema, "FORMAT_VERSION", NEXT_VERSION - 1)
    assert len(execute_sql(workspace.store, "SELECT * FROM events")) == len(make_answered_trace().events)
    assert "pinned" not in execute_sql(workspace.store, "SELECT * FROM chats")[0]._fields


@pytest.mark.slow
def test_concurrent_processes_share_one_new_database(database, workspace):
    pipe_options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"PYTHONPATH": str(FIXTURES_DIRECTORY.parents[1])}
    processes = [
        subprocess.Popen([sys.executable, "-c", FIRST_START_SCRIPT], env=environment, **pipe_options)
        for _ in range(3)
    ]
    for process in processes:
        process.stdout.readline()
        process.stdout.close()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(workspace.store.list_chats("local")) == 3
