import re

from agent import events as ev
from components.pages.chat import slideshow
from components.pages.chat.slideshow import SlideshowView
from components.pages.chat.turns import RecordedTurns
from components.rendering.element_tree import serialize_node
from tests.support.traces import add_step, finish_trace, start_trace

MARKERS = (
    "first-thought",
    "first-query",
    "first-result",
    "second-query",
    "second-result",
    "the-answer",
    "a-guess",
)


def build_traces():
    agent = add_step(start_trace(), "first-thought", [("documents", "first-query", "first-result")])
    add_step(agent, "", [("documents", "second-query", "second-result")])
    return [finish_trace(agent, "the-answer"), finish_trace(start_trace("direct"), "a-guess")]


def list_visible_markers(view):
    html = serialize_node(view.render_frame().root)
    return [marker for marker in MARKERS if marker in html]


def test_each_command_reveals_or_hides_one_beat():
    view = SlideshowView(RecordedTurns([build_traces()]))
    for command, marker_counts in (("next", (1, 2, 3, 4, 5, 7, 7)), ("back", (5, 4, 3, 2, 1, 0, 0))):
        for marker_count in marker_counts:
            view.handle_command(command)
            assert list_visible_markers(view) == list(MARKERS[:marker_count])


def test_next_during_a_run_shows_the_beat_when_it_happens_and_no_more():
    trace = start_trace()
    view = SlideshowView(RecordedTurns([[trace]]))
    for _ in range(3):
        view.handle_command("next")
    assert view.render_frame().is_changing
    add_step(trace, "first-thought", [("documents", "first-query", "first-result")])
    assert list_visible_markers(view) == ["first-thought"]


def test_votes_are_one_beat():
    trace = start_trace("cot-sc")
    for event in finish_trace(start_trace("cot"), "a-guess").events:
        trace.add_event(ev.Nested(call_id="", index=0, event=event))
    for event in (ev.Answer(text="the-answer"), ev.Ended(outcome="done")):
        trace.add_event(event)
    view = SlideshowView(RecordedTurns([[trace]]))
    for expected in ([], ["a-guess"], ["the-answer", "a-guess"]):
        assert list_visible_markers(view) == expected
        view.handle_command("next")


def test_playback_explains_each_phase_once_and_ends_at_the_answers(monkeypatch):
    for name in ("MIN_BEAT_SECONDS", "MAX_BEAT_SECONDS"):
        monkeypatch.setattr(slideshow, name, 0)
    view = SlideshowView(RecordedTurns([build_traces()]), is_playing=True, explain_phases=True)
    frames = [view.render_frame() for _ in range(6)]
    html = "".join(serialize_node(frame.root) for frame in frames)
    assert re.findall(r"tl-explanation tl-(\w+)", html) == ["thought", "action", "observation"]
    assert [frame.is_changing for frame in frames] == [True] * 5 + [False]


def test_long_unclassified_text_does_not_reveal_the_answers():
    agent, baseline = start_trace(), build_traces()[1]
    agent.add_event(ev.Delta("first-thought " * 50))
    view = SlideshowView(RecordedTurns([[agent, baseline]]))
    for _ in range(2):
        view.handle_command("next")
        assert list_visible_markers(view) == ["first-thought"]


def test_answers_stay_between_the_last_reply_and_the_end_of_the_run():
    trace = start_trace("direct")
    view = SlideshowView(RecordedTurns([[trace]]))
    view.handle_command("next")
    for event in (ev.Delta("a-guess"), *build_traces()[1].events[1:]):
        trace.add_event(event)
        assert list_visible_markers(view) == ["a-guess"]


def test_votes_wait_for_the_steps_of_another_column():
    agent, voting_trace = start_trace(), start_trace("cot-sc")
    voting_trace.add_event(ev.Nested(call_id="", index=0, event=start_trace("cot").started))
    view = SlideshowView(RecordedTurns([[agent, voting_trace]]))
    view.handle_command("next")
    add_step(agent, "first-thought", [("documents", "first-query", "first-result")])
    assert list_visible_markers(view) == ["first-thought"]
