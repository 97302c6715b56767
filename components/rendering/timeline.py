"""The timeline of a run: the duration and token usage of each model request and tool call."""

from dataclasses import dataclass

from markupsafe import Markup

from agent.text.formatting import format_duration, format_usage
from agent.trace import Trace
from components.rendering.elements import Phase, render_bar_row, render_chart
from components.rendering.markup import join_html


@dataclass(frozen=True)
class Span:
    """One model request or tool call."""

    label: str
    phase: Phase
    start_time: float
    duration_seconds: float
    usage_text: str = ""

    @property
    def metrics_text(self) -> str:
        """The duration, then any token usage."""
        return " · ".join(filter(None, [format_duration(self.duration_seconds), self.usage_text]))


def render_timeline(trace: Trace) -> Markup:
    """Return a Gantt chart of `trace`. Idle time, such as a wait for approval, is excluded."""
    spans = sorted(_collect_spans(trace), key=lambda span: span.start_time)
    start_time = end_time = min((span.start_time for span in spans), default=0)
    offsets, idle_seconds = [], 0.0
    for span in spans:
        idle_seconds += max(0, span.start_time - end_time)
        offsets.append(span.start_time - start_time - idle_seconds)
        end_time = max(end_time, span.start_time + span.duration_seconds)
    active_seconds = end_time - start_time - idle_seconds or 1
    bars = join_html(
        render_bar_row(
            span.label,
            span.duration_seconds / active_seconds,
            span.metrics_text,
            span.phase,
            offset / active_seconds,
        )
        for span, offset in zip(spans, offsets, strict=True)
    )
    return render_chart("Timeline", bars)


def _collect_spans(trace: Trace, label_prefix: str = "") -> list[Span]:
    spans = []
    for step in trace.all_steps:
        reply, step_label = step.reply, f"{label_prefix}{step.number}"
        if not reply.scripted:
            label = f"{step_label} {'Thought' if reply.answer is None else 'Answer'}"
            spans.append(Span(label, "thought", reply.at, reply.seconds, format_usage(reply.usage)))
        for call in reply.calls:
            if observation := step.observations_by_call_id.get(call.id):
                label = f"{step_label} Action: {call.name}"
                spans.append(Span(label, "action", observation.at, observation.seconds))
            for index, subagent in step.subagents.get(call.id, {}).items():
                spans += _collect_spans(subagent, f"{step_label} › helper {index + 1} › ")
    for index, voter in trace.voters.items():
        spans += _collect_spans(voter, f"Vote {index + 1} › ")
    return spans
