"""Compatibility with the home directory and export of exchange format, written by fixtures/make_home.py."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from agent.backends import memory
from agent.engine.inspection import rebuild_step_request
from agent.runtime import archive, turns
from agent.runtime.runner import get_runner
from agent.store import DATABASE_FILE, close_stores, schema
from agent.toolbox import registry
from tests.fixtures.make_home import DELETED_FACT, QUESTIONS, RETAINED_FACT, SCOREBOARD_CSV, USER_TOOL
from tests.support.databases import execute_sql
from tests.support.shared import ROOT


@pytest.fixture(params=range(1, schema.FORMAT_VERSION + 1))
def fixture_directory(request, home):
    directory = ROOT / f"tests/fixtures/home-{request.param}"
    shutil.copy(directory / DATABASE_FILE, home)
    (home / "tools").mkdir()
    (home / "tools/stock.py").write_text(USER_TOOL)
    return directory


def read_traces(workspace, chat_id):
    return [
        get_runner(workspace).get_trace("local", row.id)
        for row in workspace.store.list_runs("local", chat_id)
    ]


def test_stored_and_exported_chats_open_without_data_loss(fixture_directory, workspace):
    [stored_chat] = workspace.store.list_chats("local", "Sums")
    imported_chat_id = archive.import_archive(
        workspace, archive.parse_archive((fixture_directory / "export.json").read_bytes())
    )
    for chat_id in (stored_chat.id, imported_chat_id):
        traces = read_traces(workspace, chat_id)
        assert [trace.answer for trace in traces] == ["4", "Четыре"] * 3 + ["Четыре"]
        assert [(exchange.question, exchange.answer) for exchange in traces[4].started.history] == [
            (question, "4") for question in QUESTIONS[:2]
        ]
        assert [exchange.question for exchange in traces[-1].voters[4].started.history] == list(QUESTIONS[:3])
        assert RETAINED_FACT not in repr([trace.events for trace in traces])
    trace = read_traces(workspace, stored_chat.id)[0]
    system_prompt = rebuild_step_request(workspace, trace, trace.all_steps[0]).system
    assert RETAINED_FACT in system_prompt
    assert DELETED_FACT not in system_prompt


def test_turn_of_stored_chat_is_erased(fixture_directory, workspace):
    [chat] = workspace.store.list_chats("local", "Sums")
    turns.delete_turn(workspace, chat.id, 0)
    traces = read_traces(workspace, chat.id)
    assert [trace.answer for trace in traces] == ["4", "Четыре"] * 2 + ["Четыре"]
    assert QUESTIONS[0] not in repr([trace.events for trace in traces])
    assert workspace.store.list_chats("local", "Сколько") == []
    assert [found_chat.id for found_chat in workspace.store.list_chats("local", "Четыре Точно")] == [chat.id]


def test_disabled_tools_remain_disabled(fixture_directory, workspace):
    tools = registry.list_tools(workspace)
    enabled_tools = registry.list_enabled_tools(workspace, tools, workspace.settings.resolve_model("openai"))
    assert tools.keys() - enabled_tools == {"count_stock", "double", "weather"}


@pytest.mark.slow
def test_finished_scoreboard_reuses_stored_answers(fixture_directory, home):
    (home / "questions.csv").write_text(SCOREBOARD_CSV)
    variables = json.loads((fixture_directory / "variables.json").read_text()) | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "agent", "eval", home / "questions.csv", "--json"]
    process = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert "Using the answers stored" in process.stderr
    assert [score["exact_match"] for score in json.loads(process.stdout)["scores"]] == [1, 0]


def test_deleted_memory_is_erased_from_database_and_backup(fixture_directory, workspace, home):
    [key] = memory.load_facts(workspace)
    memory.delete_fact(workspace, key)
    content = b"".join(path.read_bytes() for path in home.iterdir() if path.is_file())
    secret_texts = [RETAINED_FACT, DELETED_FACT, json.dumps(DELETED_FACT)[1:-1]]
    assert [text for text in secret_texts if text.encode() in content] == []
    assert read_traces(workspace, workspace.store.list_chats("local", "Bees")[0].id)[0].answer == "Noted."


def test_migration_deletes_orphaned_attachments_and_skips_corrupt_run(workspace, home):
    shutil.copy(ROOT / "tests/fixtures/home-1" / DATABASE_FILE, home)
    (home / "files/orphan").mkdir(parents=True)
    with closing(sqlite3.connect(home / DATABASE_FILE)) as connection, connection:
        connection.execute("INSERT INTO chats VALUES ('orphan', 'local', 'questions.csv', 0, 1)")
        connection.execute("UPDATE events SET body = '{' WHERE rowid = 1")
    assert len(execute_sql(workspace.store, "SELECT id FROM chats")) == 3
    assert not (home / "files/orphan").exists()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("version", [1, 2])
def test_postgresql_migrates_from_older_format(store, workspace, version):
    execute_sql(store, "DROP TABLE lane_bases")
    execute_sql(store, "ALTER TABLE runs DROP version, DROP version_count, DROP is_selected, DROP assistant")
    if version == 1:
        execute_sql(store, "DROP TABLE exchanges; ALTER TABLE chats DROP pending")
        execute_sql(store, "ALTER TABLE runs DROP exposure")
    execute_sql(store, f"UPDATE thoughtline_version SET version_num = '{version}'")
    uri = f"{(ROOT / f'tests/fixtures/home-{version}' / DATABASE_FILE).as_uri()}?immutable=1"
    with (
        closing(sqlite3.connect(uri, uri=True)) as source,
        store.database.open_write_connection() as connection,
    ):
        source.row_factory = sqlite3.Row
        for table_name in ("chats", "runs", "events", "records", *(["exchanges"] if version > 1 else [])):
            rows = [dict(row) for row in source.execute(f"SELECT * FROM {table_name}")]
            table = sa.Table(table_name, sa.MetaData(), autoload_with=connection)
            connection.execute(sa.insert(table), rows)
    close_stores()

    [chat] = (chat for chat in workspace.store.list_chats("local") if chat.title == "Sums")
    assert [exchange.question for exchange in read_traces(workspace, chat.id)[-1].started.history] == list(
        QUESTIONS[:3]
    )
    memory.delete_fact(workspace, *memory.load_facts(workspace))
    bodies = repr(execute_sql(workspace.store, "SELECT body FROM events"))
    assert "Noted." in bodies
    assert RETAINED_FACT not in bodies
    assert DELETED_FACT not in bodies


def test_memory_in_format_1_recap_is_erased(workspace, home):
    shutil.copy(ROOT / "tests/fixtures/home-1" / DATABASE_FILE, home)
    recap = f"(I did not get as far as an answer.)\nremember {{'fact': '{RETAINED_FACT}'}} gave: Saved."
    with closing(sqlite3.connect(home / DATABASE_FILE)) as connection, connection:
        connection.execute("UPDATE runs SET recap = ? WHERE recap = '4'", [recap])
        replacement = f'"answer":{json.dumps(recap)}}}'
        query = "UPDATE events SET body = replace(body, :old, :new) WHERE position = 0 AND instr(body, :old)"
        assert connection.execute(query, {"old": '"answer":"4"}', "new": replacement}).rowcount
    memory.delete_fact(workspace, *memory.load_facts(workspace))
    assert not any(RETAINED_FACT.encode() in path.read_bytes() for path in home.iterdir())
