"""The state of a run, derived from its events. The loop, the page and the scorers all read it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from agent.events import (
    Action,
    Answer,
    Asked,
    Decided,
    Delta,
    Ended,
    Event,
    FellBack,
    Forked,
    Nested,
    Observation,
    Outcome,
    Paused,
    Progress,
    Prompted,
    Resumed,
    Retrying,
    Started,
    Thought,
    Trimmed,
    Voted,
    is_transient,
)
from agent.text.truncation import truncate_to_line
from agent.trace.exposure import classify_observation, classify_prompt, classify_start, combine_exposures
from agent.trace.step import Step
from agent.trace.transcript import format_recap, format_summary, format_transcript
from agent.values import Exposure, ModelChoice, Usage

__all__ = ["Status", "Step", "Trace"]

Status = Literal["running", "waiting"] | Outcome


class Trace:
    """A run's events, grouped into steps. `print(trace)` shows a transcript.

    Most callers need only `answer`, `finished`, `steps`, `status` and `usage`.

    Attributes:
        answer: The final answer, or "" if there is none yet.
        finished: Whether there is an answer that neither the step limit forced nor the token limit truncated.
        seconds: The run's duration, excluding waits for the user.
        events: All events except the transient `Delta` and `Progress`. They suffice to rebuild the trace.
        all_steps: One step for each model reply, including a reply that only answers.
        started: The first event, with the question and the current history.
        ended: The last event, or None while the run is running or waiting.
        waiting: The approval request or pause that the run waits on, if any.
        notice: The progress or retry message to display, if any.
        model: The model of the next request.
        prompt: The system prompt and tools of the next request.
        trimmed: The truncation of the next request.
        prefix_change_index: The index of the first step that was generated under the current prompt prefix.
        attempt_count: How many replies had tool calls or were unusable.
        used_step_count: How many steps count against max_steps: those without an answer.
        exposure: Which external text the run has read.
        voters: The traces of self-consistency samples, by index.
        vote: The result of the vote, if there was one.
        fallback: The switch to a fallback strategy, if there was one.
        forks: The user's edits that led to this run, oldest first.
        revision: A counter that each event increments, so that a reader can tell when to redraw.
    """

    def __init__(self, events: Iterable[Event]) -> None:
        """Replay `events`.

        Raises:
            ValueError: If the first event is not `Started`.
        """
        started, *later_events = events
        if not isinstance(started, Started):
            raise ValueError(f"events must begin with Started, got {type(started).__name__}.")
        self.answer = ""
        self.finished = False
        self.seconds = 0.0
        self.events: list[Event] = [started]
        self.all_steps: list[Step] = []
        self.started = started
        self.ended: Ended | None = None
        self.waiting: Asked | Paused | None = None
        self.notice: Progress | Retrying | None = None
        self.model = started.model
        self.prompt = Prompted(system="")
        self.trimmed = Trimmed()
        self.prefix_change_index = 0
        self.attempt_count = 0
        self.used_step_count = 0
        self.exposure = classify_start(started)
        self.voters: dict[int, Trace] = {}
        self.vote: Voted | None = None
        self.fallback: FellBack | None = None
        self.forks: list[Forked] = []
        self.revision = 0
        self._draft_chunks: list[str] = []  # A list, since appending to a string copies all of it.
        self._reasoning_chunks: list[str] = []
        self._last_activity_time = started.at
        self._reply_models: list[ModelChoice] = []  # Without consecutive duplicates.
        for event in later_events:
            self.add_event(event)

    def __str__(self) -> str:
        return format_transcript(self)

    def __repr__(self) -> str:
        return f"<Trace {self.status}: {truncate_to_line(self.answer or self.error, 60)!r} ({self.summary})>"

    def _repr_html_(self) -> str:
        """Return the page's card for this run, which Jupyter displays."""
        from components.rendering.exports import render_notebook_output

        return str(render_notebook_output(self))

    @property
    def steps(self) -> list[Step]:
        """The steps of `all_steps`, except one that has an answer and no thought."""
        return [step for step in self.all_steps if step.thought or step.reply.answer is None]

    @property
    def status(self) -> Status:
        """The `Ended.outcome` if the run has ended, and otherwise "waiting" (for the user) or "running"."""
        if self.ended:
            return self.ended.outcome
        return "waiting" if self.waiting else "running"

    @property
    def error(self) -> str:
        """The message with which the run failed, or ""."""
        return self.ended.error if self.ended else ""

    @property
    def usage(self) -> Usage:
        """The tokens and cost of all model requests, including those of nested runs."""
        step_usages = [step.reply.usage for step in self.all_steps]
        return sum([*step_usages, *(trace.usage for trace in self.nested_traces)], Usage())

    @property
    def summary(self) -> str:
        """The step count, duration and usage, as every interface shows them."""
        return format_summary(self)

    @property
    def recap(self) -> str:
        """This run's entry in the history of later questions: its answer, or else its latest results."""
        return format_recap(self)

    @property
    def draft(self) -> str:
        """The text so far of the reply that is being streamed."""
        return "".join(self._draft_chunks)

    @property
    def draft_reasoning(self) -> str:
        """The reasoning so far of the reply that is being streamed."""
        return "".join(self._reasoning_chunks)

    @property
    def models(self) -> list[ModelChoice]:
        """The models that generated the replies, in order, and then the current one. They may repeat."""
        voter_models = (voter.model for voter in list(self.voters.values()) if voter.all_steps)
        return [*voter_models, *self._reply_models, self.model]

    @property
    def model_names(self) -> list[str]:
        """The distinct display names of `models`."""
        return list(dict.fromkeys(model.name for model in self.models))

    @property
    def nested_traces(self) -> list[Trace]:
        """The traces of this run's voters and direct subagents."""
        # Each dict is copied in one call, since the page reads a trace while its worker adds to it.
        groups = [self.voters, *(group for step in self.all_steps for group in list(step.subagents.values()))]
        return [trace for group in groups for trace in list(group.values())]

    @property
    def tools_created(self) -> list[str]:
        """The distinct names of the tools that the run generated."""
        names = (observation.created_tool for step in self.all_steps for observation in step.observations)
        return list(dict.fromkeys(filter(None, names)))

    def get_nested_traces(self, call_id: str) -> dict[int, Trace]:
        """Return the subagents of a call in the latest step, or with no `call_id` the voters, by index."""
        return self.all_steps[-1].subagents.setdefault(call_id, {}) if call_id else self.voters

    def slice_before_step(self, step: Step) -> Trace:
        """Return a new trace of the events that precede `step`, from which its request was built."""
        return Trace(self.events[: step.event_index])

    def add_event(self, event: Event) -> None:
        """Update the state with `event`, and append it to `events` unless it is transient."""
        if isinstance(event, Delta):
            (self._reasoning_chunks if event.reasoning else self._draft_chunks).append(event.text)
            self.notice = None
        else:
            self._apply_event(event)
            if not is_transient(event):
                self.events.append(event)
        self.revision += 1

    def _apply_event(self, event: Event) -> None:
        match event:
            case Thought():
                self._start_step(event)
            case Action():
                self.all_steps[-1].running_call_ids.add(event.call.id)
            case Observation():
                self._record_observation(event)
            case Prompted():
                self.prompt, self.prefix_change_index = event, len(self.all_steps)
                self._add_exposure(classify_prompt(event))
            case Trimmed():
                self.trimmed, self.prefix_change_index = event, len(self.all_steps)
            case Progress() | Retrying():
                self._clear_draft()
                self.notice = event
            case Asked():
                self.all_steps[-1].running_call_ids.clear()
                self.waiting = event
            case Decided():
                self.all_steps[-1].decisions[event.call_id, event.key] = event.decision
                self.waiting = None
            case Paused():
                self.waiting = event
            case Resumed():
                self._resume_run(event)
            case Forked():
                self.forks.append(event)
            case Nested():
                self._forward_nested_event(event)
            case Voted():
                self.vote = event
            case FellBack():
                self.fallback = event
            case Answer():
                self.answer, self.finished = event.text, event.finished
            case Ended():
                self._end_run(event)

    def _start_step(self, reply: Thought) -> None:
        if self.all_steps and self.all_steps[-1].reply.answer is not None:
            self.all_steps[-1].is_draft = True
        number = len(self.all_steps) + 1
        self.all_steps.append(Step(number, reply, len(self.events), self.model, self.exposure))
        if not reply.scripted and self._reply_models[-1:] != [self.model]:
            self._reply_models.append(self.model)
        self.attempt_count += bool(reply.calls or reply.problem)
        # A thought that the user wrote, with no call, does not count: the model has yet to act on it.
        self.used_step_count += reply.answer is None and bool(reply.calls or not reply.edited)
        self._clear_draft()
        self._extend_duration(reply.at + reply.seconds)

    def _record_observation(self, observation: Observation) -> None:
        step = self.all_steps[-1]
        step.running_call_ids.discard(observation.call_id)
        step.observations_by_call_id[observation.call_id] = observation
        self._add_exposure(classify_observation(step.reply, observation))
        self._extend_duration(observation.at + observation.seconds)

    def _resume_run(self, event: Resumed) -> None:
        if event.model != self.model:
            self.model, self.prefix_change_index = event.model, len(self.all_steps)
        if event.history is not None:
            self.started = replace(self.started, history=event.history, forgotten=event.forgotten)
            self.trimmed, self.prefix_change_index = replace(self.trimmed, exchanges=0), len(self.all_steps)
            self._add_exposure(combine_exposures(exchange.exposure for exchange in event.history))
        if self.all_steps:
            step = self.all_steps[-1]
            step.is_resumed = True
            # An approval covers one attempt, and that attempt may have had its side effect.
            step.decisions = {
                (call_id, key): decision
                for (call_id, key), decision in step.decisions.items()
                if call_id not in step.running_call_ids
            }
            step.interrupted_call_ids |= step.running_call_ids
            step.running_call_ids = set()
        self.ended = self.waiting = self.notice = None
        self._last_activity_time = event.at

    def _end_run(self, event: Ended) -> None:
        if not self.waiting and event.outcome != "interrupted":
            self._extend_duration(event.at)
        if self.all_steps:
            self.all_steps[-1].decisions.clear()  # Approvals expire when the run ends.
        self.ended, self.waiting = event, None
        self._clear_draft()

    def _forward_nested_event(self, nested: Nested) -> None:
        traces = self.get_nested_traces(nested.call_id)
        if isinstance(nested.event, Started):
            traces[nested.index] = Trace([nested.event])
        else:
            traces[nested.index].add_event(nested.event)
        if isinstance(nested.event, Observation):
            self._add_exposure(traces[nested.index].exposure)

    def _add_exposure(self, exposure: Exposure) -> None:
        self.exposure = combine_exposures((self.exposure, exposure))

    def _clear_draft(self) -> None:
        self._draft_chunks, self._reasoning_chunks, self.notice = [], [], None

    def _extend_duration(self, end_time: float) -> None:
        """Add the time up to `end_time` to `seconds`, counting concurrent calls only once."""
        if end_time > self._last_activity_time:
            self.seconds += end_time - self._last_activity_time
            self._last_activity_time = end_time
