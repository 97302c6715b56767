import re

import pytest

from agent import events as ev
from agent.trace import Trace
from agent.values import Call, ModelChoice
from components.rendering.element_tree import serialize_node
from components.rendering.elements import ViewOptions
from components.rendering.turn import TurnRenderer, render_static_turns
from tests.support.traces import add_step, finish_trace, start_trace


def make_step_events(call_id):
    call = Call(call_id, "calculator", {"expression": "1 + 1"})
    return [
        ev.Delta("I add.", reasoning=True),
        ev.Thought(text="I add.", calls=(call,)),
        ev.Action(call=call),
        ev.Observation(call_id=call_id, content="2"),
    ]


def test_turn_renderer_never_returns_stale_cached_parts():
    events = [
        ev.Started(question="1 + 1?", strategy="react", model=ModelChoice("openai", "first"), max_steps=9),
        *make_step_events("a"),
        *make_step_events("b"),
        ev.Ended(outcome="stopped"),
        ev.Resumed(model=ModelChoice("openai", "second")),  # Adds a model name to the earlier steps.
        *make_step_events("c"),
        ev.Thought(text="", answer="2"),
        ev.Answer(text="2"),
        ev.Ended(outcome="done"),
    ]
    live_trace, view = Trace(events[:1]), ViewOptions("run", show_buttons=True)
    renderer = TurnRenderer()
    for event_count, event in enumerate(events[1:], 2):
        live_trace.add_event(event)
        expected = TurnRenderer().render([Trace(events[:event_count])], [view])
        assert serialize_node(renderer.render([live_trace], [view])) == serialize_node(expected)


def render_turn(*traces):
    return render_static_turns([traces], "run")[0]


def list_labels(html):
    return re.findall(r'class="tl-(?:answer-)?label">(\w+)', html)


@pytest.mark.parametrize(
    ("strategy", "protocol", "draft", "expected_label"),
    [
        ("react", "native", "It is", "Writing"),
        ("react", "native", "It is long. " * 50, "Writing"),
        ("react", "text", "It is", "Writing"),
        ("react", "text", "Thought: It is", "Thought"),
        ("react", "text", "Action: Finish[It is long", "Answer"),
        ("cot", "native", "It is", "Writing"),
        ("direct", "native", "It is", "Answer"),
    ],
)
def test_text_that_may_be_the_answer_is_not_labelled_as_a_thought(strategy, protocol, draft, expected_label):
    trace = start_trace(strategy, protocol=protocol)
    trace.add_event(ev.Delta(draft))
    assert list_labels(render_turn(trace)) == [expected_label]


def test_parallel_calls_share_one_action_line_and_one_observation_line(html_parser):
    results = [("calculator", "2*3", "6"), ("calculator", "4*5", "20")]
    html = render_turn(add_step(start_trace(), "**Two** sums:\n\n- first\n- second", results))
    summary = " ".join(html_parser(html[html.index("<summary") : html.index("</summary>")]).text.split())
    assert "Action Calculated 2 × 3 and 4 × 5 Observation 6 20" in summary
    assert "Thought Two sums" in summary


def test_each_subagent_has_a_line_in_the_folded_step(html_parser):
    trace = start_trace()
    trace.add_event(ev.Thought(text="I split it.", calls=(Call("a", "delegate"),)))
    subagents = (finish_trace(start_trace(), "Paris."), add_step(start_trace()))
    for index, subagent in enumerate(subagents):
        for event in subagent.events:
            trace.add_event(ev.Nested(call_id="a", index=index, event=event))
    summary = " ".join(html_parser(render_turn(trace).partition("</summary>")[0]).text.split())
    assert "Helper 1 Paris. Helper 2 Searched your files for “returns”" in summary


@pytest.mark.parametrize(
    ("reply_fields", "expected"),
    [
        ({"stop_reason": "end_turn"}, []),
        ({"stop_reason": "length", "cut_off": True}, ["stopped at the token limit"]),
        ({"stop_reason": "recitation"}, ["stopped early (recitation)"]),
    ],
)
def test_stop_reason_shows_only_when_abnormal(html_parser, reply_fields, expected):
    text = html_parser(render_turn(finish_trace(add_step(start_trace()), "Soon.", **reply_fields))).text
    assert re.findall(r"stopped [a-z ()]+", text) == expected


def test_every_mark_in_both_answers_links_to_an_element():
    first_turn = [finish_trace(add_step(start_trace()), "45 days.")]
    agent = finish_trace(
        add_step(start_trace(), results=[("documents", "fee", "A fee of $75.")]), "45 days, $75."
    )
    baseline = finish_trace(start_trace("direct"), "It costs $75, for 30 days.")
    html = "".join(render_static_turns([first_turn, [agent, baseline]], "run"))
    targets, element_ids = re.findall(r'href="#([^"]+)"', html), re.findall(r' id="([^"]+)"', html)
    assert len(targets) == 4 and set(targets) <= set(element_ids)
    assert len(element_ids) == len(set(element_ids))


def test_new_answer_is_shown_before_its_marks():
    trace, renderer, views = add_step(start_trace()), TurnRenderer(), [ViewOptions("run")]
    renderer.render([trace], views, may_defer_evidence=True)
    finish_trace(trace, "It is 45 days.")
    for is_deferred in (True, False):
        html = serialize_node(renderer.render([trace], views, may_defer_evidence=True))
        assert "It is " in html
        assert (renderer.is_evidence_deferred, "tl-found" in html) == (is_deferred, not is_deferred)
