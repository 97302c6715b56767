"""Each name that a released manual shows keeps its module, parameters and attributes."""

import inspect
from importlib import import_module

import pytest

RUN_PARAMETERS = ["question", "strategy", "max_steps", "tools"]
DOCUMENTED_FUNCTIONS = {
    "agent.run": RUN_PARAMETERS,
    "agent.stream": RUN_PARAMETERS,
    "agent.evidence.check_answer": ["trace"],
    "agent.evidence.compare_answers": ["agent", "baseline"],
    "agent.evidence.invented_operands": ["trace"],
    "agent.models.connect": ["choice", "key", "settings"],
    "agent.runlog.run_log": ["trace"],
}
DOCUMENTED_CLASSES = {
    "agent.errors.ThoughtlineError": "",
    "agent.values.Permission": "key description",
    "agent.toolbox.tool.ToolContext": "require",
    "agent.events.Started": "question strategy model max_steps tools history forgotten answer_form "
    "step_by_step depth at type",
    "agent.events.Prompted": "system tools type",
    "agent.events.Trimmed": "exchanges steps characters type",
    "agent.events.Delta": "text reasoning type",
    "agent.events.Progress": "text fraction type",
    "agent.events.Retrying": "reason attempt wait type",
    "agent.events.Thought": "text calls answer problem raw stop_reason cut_off usage opaque last_call "
    "scripted edited at seconds type",
    "agent.events.Action": "call type",
    "agent.events.Observation": "call_id content error repeated omitted sources table images created_tool "
    "edited at seconds type",
    "agent.events.Asked": "call_id permission type",
    "agent.events.Decided": "call_id key decision type",
    "agent.events.Paused": "type",
    "agent.events.Resumed": "model at type",
    "agent.events.Forked": "step tools_off type",
    "agent.events.Nested": "call_id index event type",
    "agent.events.Voted": "tally voters type",
    "agent.events.FellBack": "strategy reason type",
    "agent.events.Answer": "text finished type",
    "agent.events.Ended": "outcome error at type",
}


def import_name(path):
    module_name, _, name = path.rpartition(".")
    return getattr(import_module(module_name), name)


@pytest.mark.parametrize(("path", "expected"), DOCUMENTED_FUNCTIONS.items())
def test_documented_function_keeps_its_parameters(path, expected):
    assert list(inspect.signature(import_name(path)).parameters)[: len(expected)] == expected


@pytest.mark.parametrize(("path", "expected"), DOCUMENTED_CLASSES.items())
def test_documented_class_keeps_its_module_and_attributes(path, expected):
    documented_class = import_name(path)
    assert f"{documented_class.__module__}.{documented_class.__name__}" == path
    assert set(expected.split()) <= {*dir(documented_class), *inspect.get_annotations(documented_class)}


def test_run_failed_error_is_thoughtline_error_with_trace(model):
    from agent import RunFailedError, run
    from agent.errors import ThoughtlineError

    with pytest.raises(ThoughtlineError) as error_info:
        run("Why?", strategy="rag", tools=[])
    assert isinstance(error_info.value, RunFailedError)
    assert error_info.value.trace.steps == []


def test_trace_and_claim_keep_documented_attributes(model):
    from agent import run
    from agent.evidence import check_answer
    from tests.support.scripted import make_tool_reply, reply_by_step

    model.script = reply_by_step(make_tool_reply("calculator", expression="6 * 7"), "It is 42.")
    trace = run("What is 6 times 7?")
    step, [claim] = trace.steps[0], check_answer(trace)
    assert (trace.answer, trace.finished, trace.usage.tokens > 0) == ("It is 42.", True, True)
    assert isinstance(step.thought, str) and step.actions[0].name == "calculator"
    assert (claim.text, claim.start, claim.end, claim.verdict) == ("42", 6, 8, "found in step 1")
    assert claim.observation.content[slice(*claim.passage)] == step.observations[0].content == "42"
