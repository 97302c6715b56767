"""The user's own strategies, and the notes that plan-and-execute shares with them."""

import shutil
import sys

import pytest

from agent import PromptSpec, RunFailedError, Strategy, run, run_react_loop, stream
from agent.engine.custom_strategies import list_strategies, list_strategy_errors
from agent.engine.fork import StepEdit
from agent.engine.inspection import preview_partial_reply, rebuild_step_request
from agent.errors import InputError, NotFoundError
from agent.events import Thought
from agent.runtime import archive, chats
from agent.settings import load_settings
from agent.trace import Trace
from components.rendering.exports import render_html_document
from tests.support.assistants import get_system_prompt, list_tool_names
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.scripted import make_tool_reply, reply_in_order
from tests.support.shared import ROOT

LATIN_SOURCE = """
from agent import Strategy, run_react_loop
in_latin = Strategy(title="Latin <b>", prompt="Answer in Latin.", function=run_react_loop)
"""
CALCULATION = make_tool_reply("calculator", expression="6 * 7")


@pytest.fixture
def strategies_directory(home, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (home / "strategies").mkdir()
    shutil.copy(ROOT / "examples/reflexion.py", home / "strategies")
    (home / "strategies/latin.py").write_text(LATIN_SOURCE)
    return home / "strategies"


def test_file_strategy_runs_by_name_and_reloads(model, strategies_directory):
    run("Why?", "in-latin", tools=["calculator"])
    (strategies_directory / "latin.py").write_text(LATIN_SOURCE.replace("in Latin", "in old Greek"))
    run("Why?", "in-latin", tools=["calculator"])
    assert [get_system_prompt(request).split(".")[0] for request in model.requests] == [
        "Answer in Latin",
        "Answer in old Greek",
    ]
    assert list_tool_names(model.requests[0]) == ["calculator"]


def test_passed_strategy_never_replaces_builtin(model):
    strategy = Strategy(title="React", prompt=PromptSpec("Rhyme."), function=run_react_loop)
    assert run("Why?", strategy).started.strategy == "custom-react"
    assert get_system_prompt(model.requests[0]).startswith("Rhyme.") and "tools" not in model.requests[0]


def test_stored_run_opens_exports_and_imports_after_file_is_deleted(model, workspace, strategies_directory):
    chat_id = workspace.store.create_chat(workspace.owner, "Chat")
    model.script = reply_in_order(CALCULATION, "XLII.")
    [run_id] = ask_and_wait(workspace, chat_id, "Why?", "in_latin")
    (strategies_directory / "latin.py").unlink()

    exported = archive.build_archive(workspace, "Chat", workspace.store.list_runs(workspace.owner, chat_id))
    imported = archive.parse_archive(archive.serialize_archive(exported).encode())
    assert "Latin &lt;b&gt;" in render_html_document(imported)
    trace = wait_for_run(workspace, run_id)
    assert rebuild_step_request(workspace, trace, trace.all_steps[1]).system.startswith("Answer in Latin.")
    agent, baseline = ask_and_wait(workspace, chat_id, "And?").values()
    assert (agent.started.history[0].answer, "XLII" in baseline.started.history[0].answer) == ("XLII.", False)
    with pytest.raises(NotFoundError, match="no strategy named in-latin"):
        chats.fork_run(workspace, run_id, StepEdit(1, thought="Again."))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (line 1)"),
        ("value = 1", "defines no strategy"),
        (LATIN_SOURCE.replace("in_latin", "react"), "react is the name of a built-in strategy"),
        (LATIN_SOURCE, "latin.py already defines in-latin"),
        (LATIN_SOURCE.replace("function=run_react_loop", "function=None"), "needs a title, a function"),
    ],
)
def test_invalid_file_is_reported_and_hides_no_other(workspace, strategies_directory, source, message):
    (strategies_directory / "other.py").write_text(source)
    assert list_strategies(workspace.settings)["react"].title == "Agent (ReAct)"
    assert {"in-latin", "reflexion"} <= list_strategies(workspace.settings).keys()
    [error_message] = list_strategy_errors(workspace.settings)
    assert error_message.startswith("other.py") and message in error_message


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _: {}["missing"], r"failed with KeyError: 'missing' \(line \d+\)"),
        (lambda _: "An answer.", "must yield events"),
        (lambda _: [], "ended without an answer"),
    ],
)
def test_faulty_function_fails_run_with_cause(model, function, message):
    with pytest.raises(RunFailedError, match=f"The strategy mine .*{message}"):
        run("Why?", Strategy(title="Mine", function=function))


def test_run_rejects_function_in_place_of_strategy():
    with pytest.raises(InputError, match="takes a name or a Strategy, got function"):
        run("Why?", run_react_loop)


@pytest.mark.parametrize(
    ("protocol", "replies"),
    [("native", [CALCULATION, "42"]), ("text", ["Action: Calculate[6 * 7]", "Action: Finish[42]"])],
)
def test_plan_is_requested_without_tools_and_then_followed(model, workspace, protocol, replies):
    model.script = reply_in_order("1. Multiply with the calculator.", *replies)
    trace = run("What is 6 times 7?", "plan-and-execute", tools=["calculator"], protocol=protocol)
    planner_request, executor_request, _ = model.requests
    assert "tools" not in planner_request and "- calculator:" in get_system_prompt(planner_request)
    assert "1. Multiply with the calculator." in executor_request["messages"][2]["content"]
    assert (trace.steps[0].reply.note_prompt.title, trace.answer, trace.finished) == (
        "Made a plan",
        "42",
        True,
    )
    rebuilt_request = rebuild_step_request(workspace, trace, trace.steps[0])
    assert [rebuilt_request.system, rebuilt_request.messages[0].text] == [
        message["content"] for message in planner_request["messages"]
    ]


def test_plan_streams_as_thought(model):
    events = stream("Why?", "plan-and-execute")
    trace = Trace([next(events)])
    while not isinstance(event := next(events), Thought):
        trace.add_event(event)
    assert preview_partial_reply(trace) == ("Hello.", "", "")
    events.close()


@pytest.mark.parametrize(
    ("replies", "max_steps", "expected"),
    [
        (["Right.", "**PASS**."], 10, ("Right.", True, 2)),
        (["41", "Use the calculator.", CALCULATION, "42", "PASS"], 10, ("42", True, 5)),
        (["1", "Passengers were not counted.", "2", "Wrong.", "3"], 10, ("3", True, 5)),
        ([CALCULATION, "Best guess."], 1, ("Best guess.", False, 2)),
    ],
)
def test_reflexion_retries_until_critique_passes(model, strategies_directory, replies, max_steps, expected):
    model.script = reply_in_order(*replies)
    trace = run("What is 6 times 7?", "reflexion", max_steps)
    assert (trace.answer, trace.finished, len(model.requests)) == expected


def test_reflexion_shows_draft_and_resumes_after_pause(model, workspace, strategies_directory):
    model.script = reply_in_order("41", "Use the calculator.", CALCULATION, "42", "PASS")
    chat_id = workspace.store.create_chat(workspace.owner, "Chat")
    [(run_id, trace)] = ask_and_wait(workspace, chat_id, "6 times 7?", "reflexion", step_by_step=True).items()
    assert (trace.status, trace.answer, trace.steps[0].thought) == ("waiting", "", "Draft answer: 41")
    chats.resume_run(workspace, run_id)
    assert (wait_for_run(workspace, run_id).answer, len(model.requests)) == ("42", 5)
    assert "Use the calculator." in str(model.requests[2]["messages"])


def test_visitors_get_only_published_strategies(strategies_directory):
    strategies = list_strategies(load_settings(shared=True, shared_strategies="in_latin"))
    assert "in-latin" in strategies and "reflexion" not in strategies
