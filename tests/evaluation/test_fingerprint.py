"""Stored fingerprints stay valid. The expected digests were computed by version 0.1.0."""

import pytest

from agent.engine.run_request import Column, Options
from agent.evaluation.dataset import Question
from agent.evaluation.fingerprint import compute_fingerprint
from agent.settings import load_settings
from agent.values import ModelChoice
from agent.workspace import Workspace

QUESTIONS = [Question("Где Рим?", ("Italy", 'it\'s "IT"')), Question("2+2?", ("4",))]
COLUMNS = [
    Column("react", ModelChoice("openai", "gpt-x")),
    Column("cot", ModelChoice("compatible", "m", "http://localhost:1/v1", "text", 100, 0.5)),
]


def test_default_options_produce_released_fingerprint(workspace):
    fingerprint = compute_fingerprint(workspace, QUESTIONS, COLUMNS, Options(8), [])
    assert fingerprint == "c043c4984f3c8347ba4112effb07320f165ffa07ed984937b7c6b155afd3104d"


@pytest.mark.parametrize(
    ("allow_queries", "expected"),
    [
        (False, "0c4db4ab3ceaf224c9d0a5ffee80154631b018fd5e5663165f012264e3f3d0ba"),
        (True, "88f358c20d6889ddeeadbc4000a1c02f7232e15b167276f5fb7913a347eb939e"),
    ],
)
def test_custom_options_produce_released_fingerprint(allow_queries, expected):
    workspace = Workspace(load_settings(tools="calculator,weather", wikipedia="/pages.jsonl"))
    workspace.get_records("tool_switches")["weather"] = {"on": False}
    options = Options(3, ("calculator",), "Be brief.", allow_queries=allow_queries)
    assert compute_fingerprint(workspace, QUESTIONS, COLUMNS, options, [("a.csv", "00ff")]) == expected
