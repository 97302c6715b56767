"""A folded step: one line each for its Thought, Action and Observation. All of it is inline HTML."""

from collections.abc import Iterable

from markupsafe import Markup, escape

from agent.engine.strategies import get_trace_strategy
from agent.trace import Step, Trace
from components.rendering import labels
from components.rendering.elements import EDITED_BADGE_HTML, SPINNER_HTML, Phase
from components.rendering.markdown import render_markdown_line
from components.rendering.markup import EMPTY_HTML, build_html, join_html
from components.rendering.observations import summarize_observation

UNSOURCED_BADGE_HTML = Markup('<span class="tl-flag">Unsourced number</span>')
MAX_PARALLEL_SUMMARIES = 4


def render_line(phase: Phase, html: Markup, badges: Markup = EMPTY_HTML, label: str = "") -> Markup:
    """Return one labelled line, which is cut off at the card's edge.

    Args:
        phase: The line's phase, which determines the colour and icon.
        html: The inline content.
        badges: Inline content that stays visible when `html` is cut off.
        label: Replaces the phase's name.
    """
    return build_html(
        t'<span class="tl-line tl-{phase}"><span class="tl-label">{label or phase.title()}</span> '
        t'<span class="tl-text">{html}</span>{badges}</span> '
    )


def render_line_parts(parts: Iterable[Markup]) -> Markup:
    """Return `parts`, elements of class "tl-part", as content that shares a line equally."""
    return build_html(t'<span class="tl-parts">{join_html(parts)}</span>')


def render_fold_summary(ordinal: int, lines: Iterable[Markup], heading: str) -> Markup:
    """Return the content of a step's `<summary>`.

    Args:
        ordinal: The number in the margin.
        lines: Results of `render_line`, which show while the step is folded.
        heading: What replaces the lines while the step is open.
    """
    return build_html(
        t'<span class="tl-count">{ordinal}</span> <span class="tl-lines">{join_html(lines)}</span>'
        t'<span class="tl-heading">{heading}</span>'
    )


def render_step_lines(trace: Trace, step: Step, has_unsourced_operands: bool) -> list[Markup]:
    """Return the Thought, Action and Observation lines of a step. A missing phase has empty HTML.

    Args:
        trace: The run or subagent that the step belongs to.
        step: The step, whose calls may still be running.
        has_unsourced_operands: Whether a call has an operand that no source gave.
    """
    reply, action_line = step.reply, EMPTY_HTML
    if reply.calls or reply.problem:
        is_running = bool(step.running_call_ids) and trace.status == "running"
        badges = join_html(
            [
                SPINNER_HTML * is_running,
                EDITED_BADGE_HTML * ("action" in reply.edited),
                UNSOURCED_BADGE_HTML * has_unsourced_operands,
            ]
        )
        action_line = render_line("action", escape(labels.format_step_title(step)), badges)
    return [_render_thought_line(trace, step), action_line, _render_observation_lines(step)]


def describe_missing_thought(trace: Trace, step: Step) -> str:
    """Return why `step` of `trace` has no thought, or "" if its strategy asks for none."""
    if step.reply.scripted:
        return "This strategy always takes this step. The model did not choose it."
    return "The model wrote no thought for this step." * get_trace_strategy(trace).prompt.has_thoughts


def _render_thought_line(trace: Trace, step: Step) -> Markup:
    if step.thought:
        badge = EDITED_BADGE_HTML * ("thought" in step.reply.edited)
        note_prompt = step.reply.note_prompt
        title = build_html(t"<b>{note_prompt.title}:</b> ") if note_prompt else EMPTY_HTML
        return render_line("thought", title + render_markdown_line(step.thought), badge)
    reason = describe_missing_thought(trace, step)
    return (
        render_line("thought", build_html(t'<span class="tl-absent">{reason}</span>'))
        if reason
        else EMPTY_HTML
    )


def _render_observation_lines(step: Step) -> Markup:
    """A subagent has its own line, in place of the observation that repeats its answer."""
    subagents = [trace for group in list(step.subagents.values()) for _, trace in sorted(group.items())]
    lines = [_render_subagent_line(number, subagent) for number, subagent in enumerate(subagents, 1)]
    observations = [item for item in step.observations if item.call_id not in step.subagents or item.edited]
    if observations:
        parts = [
            build_html(
                t'<span class="tl-part{" tl-failed" * item.error}">{summarize_observation(item)}</span> '
            )
            for item in observations[:MAX_PARALLEL_SUMMARIES]
        ]
        if hidden_count := len(observations) - len(parts):
            parts.append(build_html(t'<span class="tl-part tl-absent">{hidden_count} more</span>'))
        badge = EDITED_BADGE_HTML * any(item.edited for item in observations)
        lines.append(render_line("observation", render_line_parts(parts), badge))
    return join_html(lines)


def _render_subagent_line(number: int, subagent: Trace) -> Markup:
    if outcome := subagent.answer or subagent.error:
        html = render_markdown_line(outcome)
    else:
        progress = (
            labels.format_step_title(subagent.steps[-1]) if subagent.steps else subagent.started.question
        )
        html = build_html(t'<span class="tl-absent">{progress}</span>')
    return render_line("observation", html, label=f"Helper {number}")
