"""How `print` and a notebook show a trace."""

import lxml.html
import pytest

from agent import RunFailedError, run
from tests.support.scripted import make_tool_reply, reply_by_step


@pytest.fixture
def trace(model):
    model.script = reply_by_step(
        make_tool_reply("calculator", expression="6 * 7"), "It is <u>42</u>.\n\x1b[2J"
    )
    return run("What is 6 times 7?")


def test_str_lists_question_steps_answer_and_summary(trace):
    assert str(trace).splitlines() == [
        "Question: What is 6 times 7?",
        f"Thought 1: {trace.steps[0].thought}",
        'Action 1: calculator {"expression": "6 * 7"}',
        "Observation 1: 42",
        "Answer: It is <u>42</u>.",
        "    \\x1b[2J",
        f"({trace.summary})",
    ]


def test_str_shows_error_of_failed_run(model):
    with pytest.raises(RunFailedError) as raised:
        run("Why?", strategy="rag", tools=[])
    assert f"No answer (failed): {raised.value}" in str(raised.value.trace)


def test_notebook_html_shows_steps_expanded(trace):
    [step] = lxml.html.fromstring(trace._repr_html_()).xpath("//details[@open]")
    assert all(label in step.text_content() for label in ("Thought", "Action", "Observation"))


def test_notebook_html_escapes_model_text(trace):
    root = lxml.html.fromstring(trace._repr_html_())
    for tooltip in root.find_class("tl-tip"):
        tooltip.drop_tree()
    assert "<u>42</u>" in root.text_content() and root.xpath("//u | //script | //*[@data-command]") == []
