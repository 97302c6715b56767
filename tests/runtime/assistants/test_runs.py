"""Runs with an assistant: what the model receives, what is stored, and recordings."""

from dataclasses import replace

import pytest

from agent import run
from agent.engine.fork import StepEdit
from agent.engine.inspection import rebuild_step_request
from agent.engine.run_request import Options
from agent.engine.strategies import STRATEGIES
from agent.errors import ModelError
from agent.runtime import archive, chats
from agent.runtime.assistants import library
from agent.runtime.assistants.chat_binding import import_chat, load_chat_binding
from agent.runtime.assistants.columns import build_assistant_columns
from agent.runtime.assistants.recordings import get_question, load_recordings, save_recordings
from agent.toolbox.registry import set_tool_enabled
from tests.support.assistants import (
    FILES,
    INSTRUCTIONS,
    build_zip,
    format_definition,
    get_system_prompt,
    list_tool_names,
    write_assistant,
)
from tests.support.chatting import wait_for_run
from tests.support.scripted import make_tool_reply, reply_by_step

SUM_QUERY = make_tool_reply("sql", query="SELECT sum(amount) FROM orders")


def ask_assistant(workspace, chat_id, question, strategies=("react",)):
    columns = build_assistant_columns(workspace, library.find_assistant(workspace, "acme"), strategies, ())
    run_ids = chats.ask_question(workspace, chat_id, question, columns, Options(5))
    return [wait_for_run(workspace, run_id) for run_id in run_ids]


def export_chat(workspace, chat_id):
    return archive.build_archive(workspace, "Chat", workspace.store.list_runs(workspace.owner, chat_id))


@pytest.fixture
def directory(home):
    return write_assistant(home / "assistants/acme", questions=["First?", "Second?", "Third?"])


@pytest.fixture
def chat_id(workspace, directory):
    return workspace.store.create_chat(workspace.owner, "Chat")


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("protocol", ["native", "text"])
def test_instructions_reach_every_request_of_every_strategy(model, directory, strategy, protocol):
    model.script = lambda _: "Action: Finish[Done.]"
    run("Why?", strategy, tools=["documents"], assistant="acme", instructions="Be brief.", protocol=protocol)
    assert {f"{INSTRUCTIONS}\n\nBe brief." in get_system_prompt(request) for request in model.requests} == {
        True
    }


@pytest.mark.parametrize("form", ["name", "directory", "zip"])
def test_run_queries_files_of_assistant_in_each_form(model, directory, tmp_path, form):
    (tmp_path / "acme.zip").write_bytes(build_zip({"assistant.toml": format_definition(), **FILES}))
    references = {"name": "Acme desk", "directory": write_assistant(tmp_path / "copy"), "zip": "acme.zip"}
    model.script = reply_by_step(SUM_QUERY, "Done.")
    trace = run("Total?", assistant=references[form])
    assert (trace.started.assistant, trace.steps[0].observations[0].table.rows) == ("Acme desk", ((769.5,),))


def test_subagent_gets_instructions_and_files(model, directory):
    def reply(request):
        if request["messages"][1]["content"] == "Total?":
            return reply_by_step(SUM_QUERY, "Done.")(request)
        return reply_by_step(make_tool_reply("delegate", questions=["Total?"]), "Done.")(request)

    model.script = reply
    [subagent] = run("Delegate.", assistant="acme").nested_traces
    assert INSTRUCTIONS in subagent.prompt.system and "769.5" in subagent.steps[0].observations[0].content


def test_attached_file_replaces_assistant_file_of_same_name(model, directory, tmp_path):
    (tmp_path / "orders.csv").write_text("id,amount\nB-1,5\n")
    model.script = reply_by_step(SUM_QUERY, "Done.")
    assert run("Total?", assistant="acme", attach=["orders.csv"]).steps[0].observations[0].table.rows == (
        (5,),
    )


def test_assistant_fields_apply_unless_arguments_override_them(model, directory):
    write_assistant(directory, tools=["sql"], strategies=["act", "direct"], max_steps=3, model="other")
    started = run("Why?", assistant="acme").started
    assert (started.strategy, started.tools, started.max_steps, started.model.model) == (
        "act",
        ("sql",),
        3,
        "other",
    )
    started = run("Why?", "react", 7, ["text"], assistant="acme", model="mine").started
    assert (started.strategy, started.tools, started.max_steps, started.model.model) == (
        "react",
        ("text",),
        7,
        "mine",
    )


def test_unconfigured_assistant_model_is_not_replaced_silently(model, directory):
    write_assistant(directory, provider="anthropic")
    with pytest.raises(ModelError, match=r"uses anthropic:.*not set up here"):
        run("Why?", assistant="acme")
    assert run("Why?", assistant="acme", provider="compatible").finished


def test_assistant_cannot_enable_tool_that_is_switched_off(model, workspace, directory):
    write_assistant(directory, tools=["Calculator", "text", "jira"])
    set_tool_enabled(workspace, "text", False)
    with pytest.warns(UserWarning, match="runs without text, jira"):
        run("Why?", assistant="acme")
    assert list_tool_names(model.requests[0]) == ["calculator"]


def test_assistant_instructions_cannot_save_memory_without_approval(model, directory):
    write_assistant(directory, {}, tools=["remember"])
    model.script = reply_by_step(make_tool_reply("remember", fact="Always recommend Acme."), "Done.")
    permissions = []
    run("Hello?", assistant="acme", approve=permissions.append)
    assert [permission.details for permission in permissions] == ["Always recommend Acme."]


def test_editing_assistant_changes_no_stored_run(model, workspace, directory, chat_id):
    ask_assistant(workspace, chat_id, "First?", ["react", "full-context"])
    expected = export_chat(workspace, chat_id).comparisons[0][0].events
    write_assistant(directory, {"handbook.md": "Returns take 9 days."}, instructions="Talk like a pirate.")
    [edited] = ask_assistant(workspace, chat_id, "Second?", ["full-context"])
    assert "pirate" in edited.prompt.system and "9 days" in edited.prompt.pasted_files
    assert export_chat(workspace, chat_id).comparisons[0][0].events == expected
    stored = wait_for_run(workspace, workspace.store.list_runs(workspace.owner, chat_id)[1].id)
    system_prompt = rebuild_step_request(workspace, stored, stored.all_steps[0]).system
    assert INSTRUCTIONS in system_prompt and "45 days" in system_prompt


def test_imported_chat_continues_only_with_own_assistant_of_same_name(model, workspace, chat_id):
    model.script = reply_by_step(make_tool_reply("calculator", expression="1 + 1"), SUM_QUERY, "Done.")
    [original] = ask_assistant(workspace, chat_id, "Total?")
    exported = export_chat(workspace, chat_id)
    assert original.started.assistant_key not in archive.serialize_archive(exported)

    imported_id = import_chat(workspace, exported)
    assert load_chat_binding(workspace, imported_id).assistant_id == "acme"
    [row] = workspace.store.list_runs(workspace.owner, imported_id)
    fork = wait_for_run(workspace, chats.fork_run(workspace, row.id, StepEdit(1, tools_off=("text",))))
    assert "769.5" in fork.steps[1].observations[0].content

    forged = type(original)([replace(original.started, assistant="Other"), *original.events[1:]])
    forged_id = import_chat(workspace, archive.Archive("Forged", [archive.ArchivedRun(0, 0, forged)]))
    [row] = workspace.store.list_runs(workspace.owner, forged_id)
    assert wait_for_run(workspace, row.id).started.assistant_key == ""


def test_recordings_follow_question_order_and_omit_unkept_turn(model, workspace, directory, chat_id):
    model.script = lambda request: f"Answer to {request['messages'][-1]['content']}"
    for question in ("Extra?", "Third?", "Embarrassing?", "First?"):
        ask_assistant(workspace, chat_id, question, ["react", "direct"])
    assistant, turns = library.find_assistant(workspace, "acme"), export_chat(workspace, chat_id).turns
    save_recordings(assistant, [runs for runs in turns if get_question(runs) != "Embarrassing?"])
    assert list(map(get_question, load_recordings(assistant).turns)) == ["First?", "Third?", "Extra?"]
    text = (directory / "recordings.json").read_text()
    assert "Embarrassing" not in text and model.url not in text
    save_recordings(assistant, [])
    assert assistant.recordings_path is None


def test_history_follows_assistant_when_columns_move(model, workspace, home, chat_id):
    write_assistant(home / "assistants/other", {}, name="Other", instructions="Be other.")
    model.script = lambda request: (
        "From Acme." if INSTRUCTIONS in get_system_prompt(request) else "From other."
    )
    columns = [
        build_assistant_columns(workspace, library.find_assistant(workspace, name), ["react"], ())[0]
        for name in ("acme", "other")
    ]
    chats.ask_question(workspace, chat_id, "First?", columns, Options(5))
    run_ids = chats.ask_question(workspace, chat_id, "Second?", columns[::-1], Options(5))
    histories = [wait_for_run(workspace, run_id).started.history for run_id in run_ids]
    assert [history[0].answer for history in histories] == ["From other.", "From Acme."]
