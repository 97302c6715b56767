from dataclasses import replace

from agent.evaluation.dataset import Question
from agent.evaluation.export import export_json
from agent.evaluation.scoreboard import delete_scoreboard, list_scoreboards, load_results
from tests.evaluation.scoreboards import (
    DEFAULT_OPTIONS,
    make_addition_questions,
    make_scoreboard,
    run_scoreboard,
)


def test_create_scoreboard_redacts_api_key_in_questions_and_answer_form(workspace, model):
    api_key = "sk-pasted-by-mistake"
    workspace = replace(workspace, session_api_keys={"anthropic": api_key})
    model.script = lambda _: "0"
    questions = [Question(f"Is {api_key} mine?", (api_key,))]
    options = replace(DEFAULT_OPTIONS, answer_form=f"Say {api_key}.")
    report = run_scoreboard(workspace, make_scoreboard(workspace, questions, "direct", options))
    assert export_json(report)["answer_form"] == "Say [secret]."
    assert api_key not in f"{model.requests} {export_json(report)}"


def test_scoreboard_is_not_listed_as_chat(workspace, model):
    run_scoreboard(workspace, make_scoreboard(workspace, make_addition_questions(1)))
    assert workspace.store.list_chats(workspace.owner) == []


def test_list_scoreboards_returns_only_those_of_owner(workspace, model):
    scoreboard = make_scoreboard(workspace, make_addition_questions(1))
    assert list_scoreboards(workspace) == [scoreboard]
    assert list_scoreboards(replace(workspace, owner="other")) == []


def test_delete_scoreboard_removes_results_and_runs(workspace, model):
    scoreboard = make_scoreboard(workspace, make_addition_questions(1))
    run_scoreboard(workspace, scoreboard)
    delete_scoreboard(workspace, scoreboard)
    assert not (list_scoreboards(workspace) or load_results(workspace, scoreboard))
    assert workspace.store.list_runs(workspace.owner, scoreboard.id) == []
