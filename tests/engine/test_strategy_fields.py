"""A strategy's behaviour follows from its fields, never from its name."""

from dataclasses import replace

import pytest

from agent import run
from agent.engine.strategies import STRATEGIES
from agent.values import PromptSpec


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize("name", ["direct", "cot", "act", "react"])
def test_copied_strategy_sends_same_request_as_original(model, monkeypatch, name, protocol):
    monkeypatch.setitem(STRATEGIES, "copy", replace(STRATEGIES[name]))
    model.script = lambda _: "Action: Finish[4]"
    for strategy in (name, "copy"):
        run("What is 2 + 2?", strategy, tools=["calculator"], protocol=protocol)
    original_request, copy_request = model.requests
    assert copy_request == original_request


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize(("name", "tool_use"), [("direct", "none"), ("react", "model")])
def test_strategy_prompt_reaches_model(model, monkeypatch, name, tool_use, protocol):
    prompt = PromptSpec("Answer in Latin.", tool_use=tool_use)
    monkeypatch.setitem(STRATEGIES, "latin", replace(STRATEGIES[name], prompt=prompt))
    model.script = lambda _: "Action: Finish[IV]"
    run("What is 2 + 2?", "latin", tools=["calculator"], protocol=protocol)
    assert "Answer in Latin." in model.requests[0]["messages"][0]["content"]
