"""Each database failure raises an error that names its cause, and destroys no data."""

import os
import sqlite3
import sys
import traceback
from contextlib import closing

import pytest

from agent.errors import StoreError
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.store import DATABASE_FILE, close_stores, open_store, postgres, sqlite
from agent.store.versioning import open_database
from tests.support.app import find_free_port
from tests.support.databases import execute_sql, make_answered_trace


def execute_sqlite_statement(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def overwrite_file_tail(path, offset):
    path.write_bytes(path.read_bytes()[:offset].ljust(path.stat().st_size, b"x"))


@pytest.mark.parametrize(
    ("corrupt_file", "expected_message"),
    [
        (lambda path: path.write_text("Not SQLite." * 50), "is damaged"),
        (lambda path: overwrite_file_tail(path, 200), "is damaged"),
        (lambda path: overwrite_file_tail(path, 3 * 4096), "is damaged"),
        (lambda path: os.truncate(path, 5 * 4096), "is damaged"),
        (lambda path: execute_sqlite_statement(path, "DELETE FROM thoughtline_version"), "is damaged"),
        (
            lambda path: execute_sqlite_statement(path, "UPDATE thoughtline_version SET version_num = 99"),
            "newer Thoughtline",
        ),
        (
            lambda path: (path.unlink(), execute_sqlite_statement(path, "CREATE TABLE recipes (name)")),
            "another program",
        ),
    ],
)
def test_unusable_sqlite_file_is_reported_and_not_modified(workspace, home, corrupt_file, expected_message):
    workspace.store.create_chat("local", "Existing")
    close_stores()
    corrupt_file(home / DATABASE_FILE)
    original_bytes = (home / DATABASE_FILE).read_bytes()
    with pytest.raises(StoreError, match=f"{DATABASE_FILE}.*{expected_message}"):
        workspace.store.create_chat("local", "New")
    close_stores()
    assert (home / DATABASE_FILE).read_bytes() == original_bytes


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize(
    ("corrupting_statement", "expected_message"),
    [
        ("UPDATE thoughtline_version SET version_num = 99", "newer"),
        ("DROP TABLE thoughtline_version", "another"),
    ],
)
def test_open_store_rejects_newer_or_foreign_postgresql_database(
    store, workspace, corrupting_statement, expected_message
):
    execute_sql(store, corrupting_statement)
    close_stores()
    with pytest.raises(StoreError, match=expected_message):
        open_store(workspace.settings)


def test_write_times_out_on_lock_and_succeeds_after_release(database, workspace, home, monkeypatch):
    for module in (sqlite, postgres):
        monkeypatch.setattr(module, "DATABASE_TIMEOUT_SECONDS", 0.2)
    other_database = open_database(os.environ.get("THOUGHTLINE_DATABASE_URL", ""), home / DATABASE_FILE)
    chat_id = workspace.store.create_chat("local", "Old")
    with closing(other_database), other_database.begin_transaction() as connection:
        connection.exec_driver_sql("UPDATE chats SET title = 'Theirs'")
        with pytest.raises(StoreError, match="is locked"):
            workspace.store.rename_chat("local", chat_id, "New")
        assert workspace.store.get_chat("local", chat_id).title == "Old"
    workspace.store.rename_chat("local", chat_id, "New")
    assert workspace.store.get_chat("local", chat_id).title == "New"


def test_open_store_error_omits_directory_in_shared_mode(home):
    (home / DATABASE_FILE).write_text("Not SQLite." * 50)
    with pytest.raises(StoreError, match=f"^The database {DATABASE_FILE} is damaged"):
        open_store(load_settings(shared=True))


def test_open_store_reports_uncreatable_home_directory(home):
    (home / "file").touch()
    with pytest.raises(StoreError, match=r"Cannot write to .* set THOUGHTLINE_HOME"):
        open_store(load_settings(home=home / "file" / "home"))


@pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() == 0, reason="needs POSIX permissions and a non-root user"
)
def test_write_reports_read_only_database(workspace, home):
    workspace.store.create_chat("local", "Existing")
    close_stores()
    (home / DATABASE_FILE).chmod(0o400)
    with pytest.raises(StoreError, match="Cannot write to"):
        workspace.store.create_chat("local", "New")


@pytest.mark.parametrize(
    ("url", "expected_message"),
    [
        ("postgres://ann:hunter2@127.0.0.1:{closed_port}/db", "Cannot reach PostgreSQL"),
        ("postgresql://nobody:hunter2@{server}", "user, password or database name"),
        ("postgresql://ann:a@hunter2@127.0.0.1:{closed_port}/db", "%40"),
        ("postgresql://ann:hunter2/db", "not a PostgreSQL URL"),
        ("mysql://ann:hunter2@127.0.0.1:{closed_port}/db", "not a PostgreSQL URL"),
        ("hunter2", "not a PostgreSQL URL"),
    ],
)
def test_open_store_reports_invalid_url_without_password(postgres_server, url, expected_message):
    url = url.format(closed_port=find_free_port(), server=postgres_server.partition("@")[2])
    with pytest.raises(StoreError, match=expected_message) as error_info:
        open_store(load_settings(database_url=url))
    assert "hunter2" not in "".join(traceback.format_exception(error_info.value))


@pytest.mark.parametrize(
    "corrupting_statement",
    [
        "UPDATE events SET body = '{\"type\":' WHERE position = 2",
        'UPDATE events SET body = \'{"type":"thought"}\' WHERE position = 2',
        'UPDATE events SET body = \'{"type":"paused"}\' WHERE position < 2',
        "DELETE FROM events WHERE position = 3",
    ],
)
def test_corrupt_event_is_reported_and_its_chat_can_be_deleted(store, workspace, corrupting_statement):
    chat_id = store.create_chat("local", "Corrupt")
    [run_id] = store.add_runs("local", chat_id, 0, {0: make_answered_trace()})
    execute_sql(store, corrupting_statement)
    execute_sql(store, "UPDATE runs SET status = 'running'")
    with pytest.raises(StoreError, match="is damaged"):
        get_runner(workspace).get_trace("local", run_id)
    get_runner(workspace).stop_run("local", run_id)
    store.delete_chat("local", chat_id)
    assert store.list_chats("local") == []
