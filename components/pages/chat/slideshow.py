"""The live view that shows turns as slides, one beat at a time: for presenting and for replays."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from markupsafe import Markup

from agent.trace import Step, Trace
from components.pages.chat.turns import Turns
from components.rendering.beats import ANSWERS_BEAT, LATE_VOTES_BEAT, QUESTION_BEAT, THOUGHT_INDEX, Beat
from components.rendering.card import get_votes_beat
from components.rendering.element_tree import Container, Node
from components.rendering.elements import PHASES, render_view_button
from components.rendering.markup import EMPTY_HTML, build_html
from components.rendering.streaming import get_streaming_reply
from components.session.live_channel import Frame

PLAYBACK_SPEEDS = (1, 2, 4, 0.5)
MIN_BEAT_SECONDS, MAX_BEAT_SECONDS = 1.8, 6
CHARACTERS_PER_SECOND = 30
PHASE_EXPLANATIONS = (
    "The model writes down what it needs to do next. Nothing has happened yet.",
    "The model asks for a tool, such as a calculator or a search. The app runs it.",
    "The tool's result goes back to the model, which reads it and thinks again, or answers.",
)


class SlideshowView:
    """A `LiveView` with the commands "next", "back", "play" and "speed"."""

    def __init__(
        self,
        turns: Turns,
        turn_index: int = 0,
        is_playing: bool = False,
        explain_phases: bool = False,
        render_footer: Callable[[Sequence[Trace]], Markup] = lambda _: EMPTY_HTML,
    ) -> None:
        """Start at a question.

        Args:
            turns: The questions, which may grow and may still be running.
            turn_index: The index of the first question to show.
            is_playing: Whether the beats advance by themselves, up to the answers.
            explain_phases: Whether to explain Thought, Action and Observation as each first appears.
            render_footer: Returns text and buttons to show beside the controls, for a question's runs.
        """
        self._turns, self._turn_index, self._beat = turns, turn_index, QUESTION_BEAT
        self._is_playing, self._explain_phases, self._render_footer = (
            is_playing,
            explain_phases,
            render_footer,
        )
        self._speed_index, self._beat_start_time = 0, time.monotonic()
        self._turn_count: int | None = None

    def handle_command(self, command: str) -> None:
        if not self._update_turn_count():
            return
        if command in ("next", "back"):
            self._is_playing = False
            move = self._move_forward if command == "next" else self._move_back
            move()
        elif command == "play":
            self._is_playing, self._beat_start_time = not self._is_playing, time.monotonic()
            if self._is_playing and self._beat == ANSWERS_BEAT:
                self._beat = QUESTION_BEAT
        elif command == "speed":
            self._speed_index = (self._speed_index + 1) % len(PLAYBACK_SPEEDS)

    def render_frame(self) -> Frame:
        if not self._update_turn_count():
            return Frame()
        traces = self._turns.load_traces(self._turn_index)
        is_running = any(trace.status == "running" for trace in traces)
        beats = list_beats(traces)
        if self._is_playing:
            self._advance_playback(traces, beats)
        beat = beats[self._find_beat_index(beats)]
        children: list[Node] = [
            self._render_controls(traces, beat),
            self._turns.render_slide(self._turn_index, beat),
            self._render_explanation(beats, beat),
        ]
        target = f"slide-{self._turn_index}-{beat.step_number}-{beat.phase_index}"
        css_class = "tl-slides tl-answers-slide" if beat == ANSWERS_BEAT else "tl-slides"
        return Frame(Container("", css_class, children), is_running or self._is_playing, target)

    def _update_turn_count(self) -> int:
        """Return the number of turns, and go to a question that has just been asked."""
        previous_count, self._turn_count = self._turn_count, self._turns.count_turns()
        if self._turn_index >= self._turn_count or self._turn_count > (previous_count or self._turn_count):
            self._turn_index, self._beat = max(self._turn_count - 1, 0), QUESTION_BEAT
        return self._turn_count

    def _find_beat_index(self, beats: Sequence[Beat]) -> int:
        """The requested beat may not have happened yet, and then the latest one shows until it does."""
        return min(bisect_left(beats, self._beat), len(beats) - 1)

    def _move_forward(self) -> None:
        beats = list_beats(self._turns.load_traces(self._turn_index))
        index = self._find_beat_index(beats)
        if index + 1 < len(beats):
            self._beat = beats[index + 1]
        elif beats[index] != ANSWERS_BEAT:
            self._beat = beats[index]._replace(phase_index=beats[index].phase_index + 1)
            self._turns.resume_paused_runs(self._turn_index)
        elif self._turn_index + 1 < self._turns.count_turns():
            self._turn_index, self._beat = self._turn_index + 1, QUESTION_BEAT

    def _move_back(self) -> None:
        beats = list_beats(self._turns.load_traces(self._turn_index))
        if index := self._find_beat_index(beats):
            self._beat = beats[index - 1]
        elif self._turn_index:
            self._turn_index, self._beat = self._turn_index - 1, ANSWERS_BEAT

    def _advance_playback(self, traces: Sequence[Trace], beats: Sequence[Beat]) -> None:
        index = self._find_beat_index(beats)
        is_explained = bool(self._render_explanation(beats, beats[index]))
        seconds = MAX_BEAT_SECONDS if is_explained else _estimate_reading_seconds(traces, beats[index])
        elapsed_seconds = (time.monotonic() - self._beat_start_time) * PLAYBACK_SPEEDS[self._speed_index]
        if elapsed_seconds >= seconds and index + 1 < len(beats):
            self._beat, self._beat_start_time = beats[index + 1], time.monotonic()
        self._is_playing = self._beat != ANSWERS_BEAT

    def _render_controls(self, traces: Sequence[Trace], beat: Beat) -> Container:
        play_label = "Pause" if self._is_playing else "Play again" if beat == ANSWERS_BEAT else "Play"
        position = f"Question {self._turn_index + 1} of {self._turn_count}" if self._turn_count != 1 else ""
        children = [
            render_view_button("back", "‹ Back"),
            render_view_button("next", "Next ›", primary=True),
            render_view_button("play", play_label),
            render_view_button("speed", f"Speed {PLAYBACK_SPEEDS[self._speed_index]}×"),
            build_html(t'<span class="tl-figures">{position}</span>') if position else EMPTY_HTML,
            self._render_footer(traces),
        ]
        return Container("slide-controls", "tl tl-toolbar tl-controls", children)

    def _render_explanation(self, beats: Sequence[Beat], beat: Beat) -> Markup:
        step_beats = (other for other in beats if 0 < other.step_number < ANSWERS_BEAT.step_number)
        first_beat = next((other for other in step_beats if other.phase_index == beat.phase_index), None)
        if not self._explain_phases or beat != first_beat:
            return EMPTY_HTML
        phase = PHASES[beat.phase_index]
        return build_html(
            t'<p class="tl tl-explanation tl-{phase}" role="status"><b class="tl-label">{phase.title()}</b> '
            t"{PHASE_EXPLANATIONS[beat.phase_index]}</p>"
        )


def list_beats(traces: Sequence[Trace]) -> list[Beat]:
    """Return the beats so far of `traces`, the runs of one question, whose columns advance together."""
    beats, unanswered_traces = {QUESTION_BEAT}, []
    for trace in traces:
        reply = get_streaming_reply(trace)
        beats.update(beat for step in trace.steps for beat, text in _iterate_step_texts(step) if text)
        if reply.thought or reply.unclassified:
            beats.add(Beat(len(trace.all_steps) + 1, THOUGHT_INDEX))
        if not (trace.ended or trace.answer or (reply.answer and not reply.unclassified)):
            unanswered_traces.append(trace)
    beats.update(get_votes_beat(trace) for trace in traces if trace.voters)
    if any(not trace.voters for trace in unanswered_traces):
        beats.discard(LATE_VOTES_BEAT)  # It would skip the steps that another column has yet to take.
    return sorted(beats if unanswered_traces else beats | {ANSWERS_BEAT})


def _iterate_step_texts(step: Step) -> Iterator[tuple[Beat, str]]:
    actions = "".join(f"{call.name} {call.arguments}" for call in step.actions)
    observations = "".join(f"{observation.content} " for observation in step.observations)
    return (
        (Beat(step.number, index), text) for index, text in enumerate((step.thought, actions, observations))
    )


def _estimate_reading_seconds(traces: Sequence[Trace], beat: Beat) -> float:
    steps = (step for trace in traces for step in trace.steps if step.number == beat.step_number)
    length = sum(len(text) for step in steps for other, text in _iterate_step_texts(step) if other == beat)
    return min(max(length / CHARACTERS_PER_SECOND, MIN_BEAT_SECONDS), MAX_BEAT_SECONDS)
