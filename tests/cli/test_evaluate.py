"""`thoughtline eval`, run in this process."""

import json
from pathlib import Path

import pytest

from tests.support.http import Response, serve_http
from tests.support.scripted import make_tool_reply, reply_by_step


@pytest.fixture
def eval_arguments():
    """Arguments that select two of four questions. The default scripted reply is correct for one."""
    Path("questions.csv").write_text("question,answer\nOne?,Bye\nTwo?,hello\nThree?,Bye\nFour?,Bye\n")
    return ["eval", "questions.csv", "--skip", "1", "--limit", "2", "--strategies", "direct"]


def test_eval_json_scores_selected_questions(cli, model, eval_arguments):
    [score] = json.loads(cli(*eval_arguments, "--json").stdout)["scores"]
    assert (score["strategy"], score["n"], score["exact_match"], score["f1"]) == ("direct", 2, 0.5, 0.5)


def test_eval_reuses_stored_results_for_another_output_format(cli, model, eval_arguments):
    cli(*eval_arguments, "--json")
    assert "50.0% (9–91)" in cli(*eval_arguments, "--csv", "results.csv").stdout
    assert "Three?" in Path("results.csv").read_text(encoding="utf-8")
    assert len(model.requests) == 2


@pytest.mark.parametrize("options", [["--fresh"], ["--answer-form", "One word."]], ids=" ".join)
def test_eval_reruns_questions_with_fresh_or_changed_options(cli, model, eval_arguments, options):
    cli(*eval_arguments)
    cli(*eval_arguments, *options)
    assert len(model.requests) == 4


def test_eval_fails_when_every_request_fails(cli, unauthorized_model):
    Path("questions.csv").write_text("question,answer\nOne?,1\n")
    exit_status, stdout, stderr = cli("eval", "questions.csv", "--json")
    assert (exit_status, stderr.count("\n")) == (1, 1)
    scores = json.loads(stdout)["scores"]
    assert [(score["n"], score["errors"], score["exact_match"]) for score in scores] == [(0, 1, None)] * 2


def test_eval_rejects_csv_path_that_is_the_dataset(cli, model):
    dataset_path = Path("questions.csv")
    dataset_path.write_text("question\nWhy?\n")
    exit_status, _, stderr = cli("eval", "questions.csv", "--csv", str(dataset_path.absolute()))
    assert (exit_status, dataset_path.read_text(), model.requests) == (1, "question\nWhy?\n", [])
    assert "overwrite" in stderr


@pytest.mark.parametrize("options", [[], ["--allow-queries"]])
def test_eval_sends_private_query_only_with_allow_queries(cli, model, monkeypatch, options):
    Path("staff.csv").write_text("name,salary\nMirela,91500\n")
    Path("questions.csv").write_text("question\nWhere is she?\n")
    model.script = reply_by_step(make_tool_reply("weather", place="Mirela"), "Unknown.")
    with serve_http(lambda _: Response({})) as geocoder:
        monkeypatch.setenv("THOUGHTLINE_GEOCODING_URL", geocoder.url)
        result = cli("eval", "questions.csv", "--attach", "staff.csv", *options)
    assert bool(geocoder.received) == bool(options) == ("--allow-queries allows it" not in result.stderr)
