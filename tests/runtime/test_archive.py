import json

import pytest
from sqlalchemy import event

from agent.engine.fork import StepEdit
from agent.errors import FileError, StoreError
from agent.runtime import archive, chats
from agent.runtime.runner import get_runner
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.databases import execute_sql
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order
from tests.support.shared import ROOT


@pytest.fixture
def exported_json(model, workspace):
    model.script = reply_by_step(
        make_tool_reply("calculator", "I multiply them.", expression="6*7"), "It is 42."
    )
    chat_id = workspace.store.create_chat(workspace.owner, "Sums")
    agent_run_id, _ = ask_and_wait(workspace, chat_id, "Six times seven?")
    wait_for_run(workspace, chats.fork_run(workspace, agent_run_id, StepEdit(1, thought="Add them.")))
    ask_and_wait(workspace, chat_id, "Again?", "cot-sc")
    return archive.serialize_archive(
        archive.build_archive(workspace, "Sums", workspace.store.list_runs(workspace.owner, chat_id))
    )


def test_export_round_trips_and_omits_base_url(model, workspace, exported_json):
    rows = workspace.store.list_runs(
        workspace.owner, archive.import_archive(workspace, archive.parse_archive(exported_json.encode()))
    )
    assert archive.serialize_archive(archive.build_archive(workspace, "Sums", rows)) == exported_json
    assert model.url not in exported_json
    assert [row.forked_from for row in rows] == ["", rows[0].id, "", ""]


def test_export_redacts_server_url_and_home_directory_in_errors(model, workspace, home):
    error_body = {"error": {"message": f"Nothing at {model.url}/v1 or in {home}"}}
    model.script = reply_in_order(Response(error_body, 503, {"Retry-After": "0"}), Response(error_body, 400))
    chat_id = workspace.store.create_chat("local", "Failed")
    [trace] = ask_and_wait(workspace, chat_id, "Why?", "direct").values()
    exported_json = archive.serialize_archive(
        archive.build_archive(workspace, "Failed", workspace.store.list_runs("local", chat_id))
    )
    assert model.url in trace.error
    assert exported_json.count("Nothing at [the host's address] or in [the host's folder]") == 2
    assert "127.0.0.1" not in exported_json


def test_import_on_full_disk_leaves_no_partial_chat(workspace, exported_json):
    store, content = workspace.store, json.loads(exported_json)
    content["runs"][-1]["events"][0]["question"] = "x" * 1_000_000
    max_page_count = execute_sql(store, "PRAGMA page_count")[0][0] + 50

    @event.listens_for(store.database.engine, "checkout")
    def limit_page_count(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {max_page_count}").close()

    with pytest.raises(StoreError, match="is full"):
        archive.import_archive(workspace, archive.parse_archive(json.dumps(content).encode()))
    assert len(store.list_chats("local")) == 1


def test_import_ignores_base_url_and_approval_in_file(model, workspace, exported_json):
    content = json.loads(exported_json)
    started, prompted, thought, *_ = content["runs"][0]["events"]
    started["model"]["base_url"] = "http://127.0.0.1:1/v1"
    approval_event = {
        "type": "decided",
        "call_id": thought["calls"][0]["id"],
        "key": "anything",
        "decision": "once",
    }
    content["runs"] = [content["runs"][0] | {"events": [started, prompted, thought, approval_event]}]
    [row] = workspace.store.list_runs(
        "local", archive.import_archive(workspace, archive.parse_archive(json.dumps(content).encode()))
    )
    trace = get_runner(workspace).get_trace("local", row.id)
    assert (trace.status, trace.steps[0].decisions, trace.model.base_url) == (
        "interrupted",
        {},
        f"{model.url}/v1",
    )


@pytest.mark.parametrize(
    ("corrupt_text", "expected_message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"messages": []}', "not a Thoughtline chat"),
        (lambda text: json.dumps(json.loads(text) | {"version": 999}), "newer Thoughtline"),
        (lambda text: text.replace('"type": "thought"', '"type": "dream"'), "damaged"),
        (lambda text: text.replace('"type": "thought"', '"type": "answer"'), "damaged"),
        (lambda text: text.replace('"cot-sc"', '"magic"'), "damaged"),
    ],
)
def test_parse_archive_rejects_corrupt_or_foreign_file(exported_json, corrupt_text, expected_message):
    with pytest.raises(FileError, match=expected_message):
        archive.parse_archive(corrupt_text(exported_json).encode())


@pytest.mark.parametrize(
    ("valid_text", "invalid_text"),
    [
        ('"seconds": 0.0', '"seconds": NaN'),
        ("11451999", "1, 2"),
        ("11451999", "9" * 400),
        ('"voters": 5', '"voters": 0'),
    ],
    ids=["time", "row", "number", "votes"],
)
def test_parse_archive_rejects_unrenderable_values(valid_text, invalid_text):
    text = (ROOT / "tests/fixtures/export-1.json").read_text()
    with pytest.raises(FileError, match="damaged"):
        archive.parse_archive(text.replace(valid_text, invalid_text).encode())
