"""examples/minimal_agent.py."""

import os
import subprocess
import sys

import pytest

from agent.models import connect
from examples import minimal_agent
from tests.support.scripted import reply_in_order
from tests.support.shared import ROOT


@pytest.fixture(autouse=True)
def scripted_connection(model, monkeypatch):
    def connect_scripted_model(choice, key, settings):
        return connect(settings.resolve_model(), key, settings)

    monkeypatch.setattr(minimal_agent, "connect", connect_scripted_model)


@pytest.mark.parametrize(("expression", "expected"), [("6 * 7", "42"), ("1 / 0", "Division by zero")])
def test_answer_question_sends_tool_result_to_model(model, expression, expected):
    model.script = reply_in_order(f"Action: Calculate[{expression}]", "Action: Finish[Done]")
    assert minimal_agent.answer_question("How much?") == "Done"
    assert model.requests[1]["messages"][-1]["content"].startswith(f"Observation: {expected}")


def test_answer_question_stops_at_max_steps(model):
    model.script = reply_in_order("Action: Reverse[abc]")
    assert minimal_agent.answer_question("Why?", max_steps=3) == "The model gave no answer."
    assert len(model.requests) == 3


@pytest.mark.real_model
def test_script_runs_on_builtin_model():
    # The smallest model is quick to download, and is checked for form rather than for a right answer.
    variables = {"THOUGHTLINE_PROVIDER": "builtin", "THOUGHTLINE_MODEL": "SmolLM2-135M-Instruct"}
    command = [sys.executable, ROOT / "examples/minimal_agent.py"]
    output = subprocess.check_output(
        command, env=os.environ | variables | {"PYTHONPATH": str(ROOT)}, text=True
    )
    labels = [line.partition(":")[0] for line in output.splitlines()]
    assert (labels[0], labels[1], labels[-1]) == ("Thought", "Action", "Answer")
