"""`thoughtline ask` and `thoughtline compare`, run in this process."""

import json
from pathlib import Path

import pytest

from agent.runtime.runner import get_runner
from components.rendering.turn import render_static_turns
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order

MULTIPLICATION_SCRIPT = reply_by_step(
    make_tool_reply("calculator", "I will multiply.", expression="1337*42"),
    "56154",
    without_tools="About 56000",
)


def test_ask_prints_answer_to_stdout_and_steps_to_stderr(cli, model):
    model.script = MULTIPLICATION_SCRIPT
    exit_status, stdout, stderr = cli("ask", "What is 1337 times 42?")
    assert (exit_status, stdout) == (0, "56154\n")
    assert stderr.splitlines()[:3] == [
        "Thought      I will multiply.",
        "Action       calculator[1337*42]",
        "Observation  56154",
    ]


def test_ask_verbose_prints_stop_reason(cli, model):
    model.script = MULTIPLICATION_SCRIPT
    assert "stop reason: tool_calls" in cli("ask", "What is 1337 times 42?", "--verbose").stderr


@pytest.mark.parametrize(
    ("final_reply", "expected_step_count"),
    [("Final Answer: 56154", "1 step"), ("Thought: That is the product.\nFinal Answer: 56154", "2 steps")],
    ids=["answer_only", "answer_with_thought"],
)
def test_ask_footer_shows_same_summary_as_page(cli, model, workspace, final_reply, expected_step_count):
    model.script = reply_in_order("Thought: I will multiply.\nAction: calculator[1337*42]", final_reply)
    footer = cli("ask", "What is 1337 times 42?", "--protocol", "text").stderr.splitlines()[-1]
    [run] = workspace.store.list_latest_runs(workspace.owner)
    trace = get_runner(workspace).get_trace(workspace.owner, run.id)
    assert (trace.steps[0].observations[0].content, trace.answer) == ("56154", "56154")
    assert footer.startswith(f"{expected_step_count} · ")
    assert footer == f"{trace.summary} · via {model.url}/v1"
    assert trace.summary in render_static_turns([[trace]], "run")[0]


def test_ask_reads_question_from_utf16_file(cli, model):
    Path("question.txt").write_text("Who is Zoë?\n", encoding="utf-16")
    assert json.loads(cli("ask", "-f", "question.txt", "--json").stdout)["task"] == "Who is Zoë?"


def test_ask_reads_question_from_stdin(cli, model):
    assert json.loads(cli("ask", "--json", stdin=b"Two\nlines?\n").stdout)["task"] == "Two\nlines?"


def test_ask_json_prints_failed_run_log_and_one_error_line(cli, unauthorized_model):
    exit_status, stdout, stderr = cli("ask", "Hello?", "--json")
    assert (exit_status, json.loads(stdout)["status"], stderr.count("\n")) == (1, "failed", 1)
    assert "key" in stderr


def test_ask_prints_votes_and_fallback(cli, model):
    model.script = reply_in_order(
        *(f"Answer: {answer}" for answer in ("1.5", "1.50", "15", "3", "4")), "Five"
    )
    _, stdout, stderr = cli("ask", "How many?", "--strategy", "cot-sc-react")
    assert stdout == "Five\n"
    assert "Votes        2 of 5: 1.5" in stderr
    assert "Fallback     No answer had half of the votes" in stderr


def test_ask_with_rag_searches_attachment(cli, model):
    Path("notes.md").write_text("The gate code is 4711.")
    result = cli("ask", "Gate code?", "--strategy", "rag", "--tools", "documents", "--attach", "notes.md")
    assert result.exit_status == 0
    assert "4711" in model.requests[0]["messages"][-1]["content"]


def test_compare_prints_difference_from_baseline(cli, model):
    model.script = MULTIPLICATION_SCRIPT
    assert "Only the agent gives 56154" in cli("compare", "What is 1337 times 42?").stdout


def test_compare_uses_each_columns_model(cli, model):
    model.script = MULTIPLICATION_SCRIPT
    run_logs = json.loads(cli("compare", "Product?", "--strategies", "react,direct@other", "--json").stdout)
    assert [(run_log["model"], run_log["final_answer"]) for run_log in run_logs] == [
        ("scripted", "56154"),
        ("other", "About 56000"),
    ]


def test_compare_warns_of_unavailable_tool_and_ignored_attachment(cli, model):
    Path("notes.txt").write_text("Notes.")
    stderr = cli("compare", "Why?", "--tools", "sql,documents", "--attach", "notes.txt").stderr
    assert "sql is left out" in stderr and "documents is left out" not in stderr
    assert "Model alone has no tools, and is told nothing of the files." in stderr


@pytest.mark.parametrize("command_name", ["ask", "compare"])
def test_command_warns_of_unsourced_values(cli, model, command_name):
    model.script = reply_by_step(
        make_tool_reply("calculator", expression="7*3000"),
        "21,000, says Ada Rossi.",
        without_tools="In 1999.",
    )
    stderr = cli(command_name, "What is 7 times its population?").stderr
    assert "21,000: calculated in step 1 from 3000, which no source gave." in stderr
    assert "Not found in any source: Ada Rossi.\n" in stderr
    assert "1999" not in stderr
