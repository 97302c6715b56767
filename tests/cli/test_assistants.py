"""--assistant, --instructions and the user's strategies on the command line."""

import json
import sys
from pathlib import Path

import pytest

from agent.evaluation.job import start_evaluation
from agent.evaluation.scoreboard import RESULTS_KIND, format_column_labels, list_scoreboards
from tests.support.assistants import INSTRUCTIONS, get_system_prompt, list_tool_names, write_assistant

EVAL_ARGUMENTS = (
    "eval",
    "questions.csv",
    "--strategies",
    "direct",
    "--assistant",
    "acme",
    "--assistant",
    "pirate",
)


@pytest.fixture(autouse=True)
def assistants(home, model):
    write_assistant(home / "assistants/acme", tools=["sql"])
    write_assistant(Path("pirate"), {}, name="Pirate", instructions="Say arr.", tools=["calculator"])
    Path("questions.csv").write_text("question,answer\nOne?,arr\nTwo?,arr\n")
    model.script = lambda request: "arr" if "Say arr." in get_system_prompt(request) else "Hello."


def test_ask_uses_assistant_and_instructions(cli):
    log = json.loads(cli("ask", "Hi?", "--assistant", "acme", "--instructions", "Say arr.", "--json").stdout)
    assert (log["assistant"], log["instructions"]) == ("Acme desk", f"{INSTRUCTIONS}\n\nSay arr.")
    assert (log["strategy"], log["final_answer"]) == ("react", "arr")


def test_compare_gives_columns_for_each_assistant(cli, model):
    result = cli("compare", "Hi?", "--assistant", "acme", "--assistant", "pirate")
    for title in ("Agent (ReAct) · Acme desk", "Model alone · Acme desk", "Model alone · Pirate"):
        assert title in result.stdout
    assert result.stdout.count(" against ") == 2 and "Pirate against Model alone · Pirate" in result.stdout
    assert sorted(map(list_tool_names, model.requests)) == [[], [], ["calculator"], ["sql"]]
    assert "For a fair baseline, add the strategy full-context." in result.stderr


def test_unknown_assistant_lists_the_others(cli):
    assert "Check the path." in cli("ask", "Hi?", "--assistant", "../acme/").stderr
    result = cli("ask", "Hi?", "--assistant", "missing")
    assert result.exit_status == 1 and "Choose from acme, larkfield-support" in result.stderr


def test_eval_scores_each_assistant_and_asks_again_only_after_a_change(cli, model, home):
    scores = json.loads(cli(*EVAL_ARGUMENTS, "--json").stdout)["scores"]
    assert [(score["assistant"], score["exact_match"]) for score in scores] == [
        ("Acme desk", 0),
        ("Pirate", 1),
    ]
    cli(*EVAL_ARGUMENTS)
    assert len(model.requests) == 4
    (home / "assistants/acme/handbook.md").write_text("Changed.")
    cli(*EVAL_ARGUMENTS)
    cli(*EVAL_ARGUMENTS, "--instructions", "Be brief.")
    assert len(model.requests) == 12


def test_scoreboard_does_not_resume_on_changed_files(cli, model, home, workspace):
    cli(*EVAL_ARGUMENTS)
    [scoreboard] = list_scoreboards(workspace)
    workspace.get_records(RESULTS_KIND.format(scoreboard.id)).clear()
    (home / "assistants/acme/handbook.md").write_text("Changed.")
    cli("ask", "Hi?", "--assistant", "acme")
    job = start_evaluation(workspace, scoreboard)
    assert job.finished_event.wait(30) and "files of Acme desk have changed" in job.error_message


def test_eval_runs_file_strategy_and_its_scoreboard_outlives_the_file(
    cli, model, home, workspace, monkeypatch
):
    monkeypatch.setattr(sys, "path", [*sys.path])
    path = home / "strategies/mine.py"
    path.parent.mkdir()
    path.write_text(
        "from agent import *\nmine = Strategy(title='Mine', prompt='Say arr.', function=run_react_loop)"
    )
    arguments = ("eval", "questions.csv", "--strategies", "mine", "--json")
    assert json.loads(cli(*arguments).stdout)["scores"][0]["exact_match"] == 1
    path.write_text(path.read_text().replace("run_react_loop", "run_steps"))
    cli(*arguments)
    assert len(model.requests) == 4
    path.unlink()
    assert format_column_labels(list_scoreboards(workspace)[0].columns, use_titles=True) == ["Mine"]
