"""A run's steps as folded panels, with subagents nested inside."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from markupsafe import Markup

from agent.evidence import Claim, Operand
from agent.text.formatting import format_count
from agent.trace import Step, Trace
from agent.values import Call
from components.rendering import labels
from components.rendering.beats import ACTION_INDEX, ANSWERS_BEAT, OBSERVATION_INDEX, THOUGHT_INDEX, Beat
from components.rendering.charts import render_table_chart
from components.rendering.element_tree import Container, Node, serialize_node
from components.rendering.elements import (
    EDITED_BADGE_HTML,
    SPINNER_HTML,
    ViewOptions,
    render_aside,
    render_button,
    render_note,
    render_panel,
    render_phase_row,
    render_toolbar,
)
from components.rendering.evidence import build_highlights, build_observation_id
from components.rendering.folded_step import (
    UNSOURCED_BADGE_HTML,
    describe_missing_thought,
    render_fold_summary,
    render_step_lines,
)
from components.rendering.markdown import render_markdown, render_markdown_blocks
from components.rendering.markup import EMPTY_HTML, build_html, join_html
from components.rendering.observations import render_observation, render_tool_call
from components.rendering.streaming import get_streaming_reply

# A longer run shows its first step and its last ones, with a panel for those in between.
MAX_UNGROUPED_STEPS = 4
TRAILING_STEP_COUNT = 2
MAX_STEPS_WITH_CHART = 2


def render_steps(
    trace: Trace, view: ViewOptions, claims: Sequence[Claim] = (), unsourced_operands: Sequence[Operand] = ()
) -> list[Node]:
    """Return a panel for each step up to `view.beat`, then any thought that is still streaming.

    Args:
        trace: The run or subagent, which may still be in progress.
        view: The run's view state, which determines the element ids, the buttons and which panels are
            initially open.
        claims: The claims whose supporting passages are highlighted.
        unsourced_operands: The operands of tool calls to flag with a warning.
    """
    steps, panels = [step for step in trace.steps if step.number <= view.beat.step_number], list[Node]()
    if trace.status == "running" and len(steps) > 1 and not claims and not unsourced_operands:
        panels += _render_earlier_steps(trace, view, len(steps) - 1, len(trace.events))
    panels += [_render_step(trace, step, view, claims, unsourced_operands) for step in steps[len(panels) :]]
    if len(steps) > MAX_UNGROUPED_STEPS and not view.expand_steps:
        group = slice(1, -TRAILING_STEP_COUNT)
        has_unsourced_operands = any(
            operand.step in range(2, steps[group][-1].number + 1) for operand in unsourced_operands
        )
        panels[group] = [_group_panels(steps[group], panels[group], view, has_unsourced_operands)]
    return [*panels, _render_streaming_step(trace, view)]


@lru_cache(maxsize=32)
def _render_earlier_steps(trace: Trace, view: ViewOptions, step_count: int, event_count: int) -> list[Markup]:
    """Streamed tokens change neither `event_count` nor earlier steps, so most frames reuse these panels."""
    return [_render_step(trace, step, view, (), ()) for step in trace.steps[:step_count]]


def _group_panels(
    steps: Sequence[Step], panels: Sequence[Node], view: ViewOptions, has_unsourced_operands: bool
) -> Container:
    titles = " · ".join(map(labels.format_step_title, steps[:MAX_UNGROUPED_STEPS]))
    summary = build_html(
        t'<summary><span class="tl-count" aria-hidden="true">⋯</span><span class="tl-line">'
        t'<b>{format_count(len(steps), "more step")}</b> <span class="tl-text tl-absent">{titles}</span>'
        t"{UNSOURCED_BADGE_HTML * has_unsourced_operands}</span></summary>"
    )
    return Container(f"{view.key}{view.panel_path}-group", "tl-group", [summary, *panels], "details")


def _render_streaming_step(trace: Trace, view: ViewOptions) -> Node:
    reply, step_number = get_streaming_reply(trace), len(trace.all_steps) + 1
    # Until a tool call or the end of the reply classifies it, a text is not labelled as a thought.
    unclassified_text = "" if reply.answer and view.beat == ANSWERS_BEAT else reply.unclassified
    if step_number > view.beat.step_number or not (reply.thought or unclassified_text):
        return EMPTY_HTML
    element_id = f"{view.key}{view.panel_path}-streaming"
    rows = [
        Container(
            f"{element_id}-{css_class}",
            f"tl-row {css_class}",
            [
                build_html(t'<div class="tl-label">{label}</div>'),
                Container(
                    f"{element_id}-{css_class}-text",
                    "tl-markdown tl-autoscroll",
                    render_markdown_blocks(text),
                ),
            ],
        )
        for label, css_class, text in (
            ("Thought", "tl-thought", reply.thought),
            ("Writing", "tl-writing", unclassified_text),
        )
        if text
    ]
    marker = build_html(t'<span class="tl-count">{SPINNER_HTML}</span>')
    return Container(element_id, "tl-step tl-streaming", [marker, *rows])


def _render_step(
    trace: Trace,
    step: Step,
    view: ViewOptions,
    claims: Sequence[Claim],
    unsourced_operands: Sequence[Operand],
) -> Markup:
    if view.beat < Beat(step.number, OBSERVATION_INDEX):
        step = replace(step, observations_by_call_id={}, subagents={})
    step_operands = [operand for operand in unsourced_operands if operand.step == step.number]
    lines = render_step_lines(trace, step, has_unsourced_operands=bool(step_operands))
    summary = render_fold_summary(
        step.number,
        (line for index, line in enumerate(lines) if Beat(step.number, index) <= view.beat),
        f"Step {step.number} · {labels.format_step_metrics(trace, step)}",
    )
    rows = [_render_thought(trace, step)]
    if view.beat > Beat(step.number, THOUGHT_INDEX):
        rows += [_render_call(trace, step, call, view, claims, step_operands) for call in step.actions]
    # An observation with no call id tells the model how to correct an unusable reply.
    if correction := step.observations_by_call_id.get(""):
        rows.append(render_phase_row("observation", render_observation(correction)))
    if not step.reply.scripted:
        rows.append(render_toolbar(render_button(view, "sent", "What was sent", step.number)))

    panel_id = f"{view.key}{view.panel_path}-step-{step.number}"
    is_open = view.expand_steps or step.number == view.beat.step_number
    panel = render_panel(panel_id, summary, join_html(rows), is_open, "tl-fold")
    what_if_button = render_button(view, "what_if", "What if…", step.number)
    chart = _render_chart_preview(trace, step) if view.beat.step_number > step.number else EMPTY_HTML
    # The button goes beside the Action, whose text is usually the shortest.
    css_class = (
        "tl-step tl-has-thought-and-action" if lines[THOUGHT_INDEX] and lines[ACTION_INDEX] else "tl-step"
    )
    return build_html(t'<div class="{css_class}">{panel}{what_if_button}{chart}</div>')


def _render_chart_preview(trace: Trace, step: Step) -> Markup:
    """A short run leaves space to show its last result's chart while the step is folded."""
    if len(trace.steps) > MAX_STEPS_WITH_CHART or any(
        later.actions for later in trace.all_steps[step.number :]
    ):
        return EMPTY_HTML
    tables = [observation.table for observation in step.observations if observation.table]
    chart = render_table_chart(tables[-1]) if tables else EMPTY_HTML
    return build_html(t'<div class="tl-chart-preview tl-observation">{chart}</div>') if chart else EMPTY_HTML


def _render_thought(trace: Trace, step: Step) -> Markup:
    if step.thought:
        badge = EDITED_BADGE_HTML * ("thought" in step.reply.edited)
        return render_phase_row("thought", render_markdown(step.thought) + badge)
    reason = describe_missing_thought(trace, step)
    return render_phase_row("thought", render_aside(reason)) if reason else EMPTY_HTML


def _render_call(
    trace: Trace,
    step: Step,
    call: Call,
    view: ViewOptions,
    claims: Sequence[Claim],
    unsourced_operands: Sequence[Operand],
) -> Markup:
    title = build_html(t'<p class="tl-call-title">{labels.format_call_title(step, call)}</p>')
    parts = [title, render_tool_call(call), EDITED_BADGE_HTML * ("action" in step.reply.edited)]
    if operand_texts := [operand.text for operand in unsourced_operands if operand.call_id == call.id]:
        warning = f"{', '.join(operand_texts)} came from neither the question nor an observation."
        parts.append(render_note(warning, "warning"))
    for index, subagent in sorted(step.subagents.get(call.id, {}).items()):
        subagent_view = ViewOptions(view.key, panel_path=f"{view.panel_path}-{step.number}-{call.id}-{index}")
        parts.append(_render_subagent(trace, subagent, subagent_view, claims))
    action_row = render_phase_row("action", join_html(parts))
    if not (observation := step.observations_by_call_id.get(call.id)):
        return action_row
    html = render_observation(observation, build_highlights(view, claims, observation))
    if not trace.forks:  # A fork repeats its original's observations, and an id must be unique.
        html = build_html(t'<div id="{build_observation_id(observation)}">{html}</div>')
    return action_row + render_phase_row("observation", html)


def _render_subagent(parent: Trace, subagent: Trace, view: ViewOptions, claims: Sequence[Claim]) -> Markup:
    outcome = render_note(subagent.error, "error") if subagent.error else render_markdown(subagent.answer)
    steps = join_html(map(serialize_node, render_steps(subagent, view, claims)))
    body = join_html([steps, outcome, render_toolbar(metrics_text=subagent.summary)])
    is_running = parent.status == subagent.status == "running"
    summary = build_html(t"<span>Helper: {subagent.started.question} {SPINNER_HTML * is_running}</span>")
    return render_panel(view.key + view.panel_path, summary, body, is_open=is_running)
