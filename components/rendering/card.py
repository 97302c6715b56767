"""One run as a card: its title, its steps and its answer."""

from functools import lru_cache

from markupsafe import Markup

from agent.engine.strategies import get_trace_strategy
from agent.events import Progress
from agent.settings.trust import describe_untrusted_url
from agent.trace import Trace
from components.rendering import labels
from components.rendering.beats import ANSWERS_BEAT, EARLY_VOTES_BEAT, LATE_VOTES_BEAT, Beat
from components.rendering.element_tree import Container, Node
from components.rendering.elements import (
    PHASES,
    SPINNER_HTML,
    Phase,
    ViewOptions,
    render_aside,
    render_button,
    render_note,
)
from components.rendering.evidence import CardEvidence, build_marks, render_claim_count
from components.rendering.markdown import render_markdown, render_markdown_blocks
from components.rendering.markup import EMPTY_HTML, build_html, join_html
from components.rendering.status import render_status
from components.rendering.steps import render_steps
from components.rendering.streaming import get_streaming_reply, is_awaiting_reply
from components.rendering.votes import render_votes

# The page's script handles these buttons. The stylesheet hides them where it does not run.
OPEN_ALL_BUTTON_HTML = Markup(
    '<button type="button" class="tl-button tl-quiet" data-open-all>Open all</button>'
)
SHOW_ALL_BUTTON_HTML = Markup('<button type="button" class="tl-button" data-show-all>Show all</button>')


def render_card(trace: Trace, view: ViewOptions, title: str, evidence: CardEvidence) -> Container:
    """Return a card with three children, which line up with those of its neighbours.

    Args:
        trace: The run, which may still be in progress.
        view: The run's view state, which determines the element ids, the buttons and the slide.
        title: The heading, from `format_run_titles`.
        evidence: The values to mark in the answer, and the passages to highlight in the steps.
    """
    children: list[Node] = [
        _render_header(trace, view, title),
        _render_reasoning(trace, view, evidence),
        _render_outcome(trace, view, evidence),
    ]
    return Container(build_card_id(view), "tl-card", children)


def build_card_id(view: ViewOptions) -> str:
    """Return the element id of the card that is rendered with `view`."""
    return f"{view.key}-card"


def get_votes_beat(trace: Trace) -> Beat:
    """Return the beat that shows the votes of `trace`."""
    return EARLY_VOTES_BEAT if get_trace_strategy(trace).votes_first else LATE_VOTES_BEAT


def get_active_phase(trace: Trace) -> Phase | None:
    """Return the phase that `trace` is in, or None if it is queued, is answering or has ended."""
    is_queued = isinstance(trace.notice, Progress) and trace.notice.queued
    if trace.ended or is_queued or not get_trace_strategy(trace).prompt.can_call_tools:
        return None
    if trace.all_steps and trace.all_steps[-1].pending_calls:
        return "action"
    if trace.answer or get_streaming_reply(trace).answer:
        return None
    # Until its first output token, the model is prefilling the observation.
    has_observation = trace.all_steps and trace.all_steps[-1].observations_by_call_id
    return "observation" if has_observation and not (trace.draft or trace.draft_reasoning) else "thought"


@lru_cache
def render_loop_diagram(active_phase: Phase | None = None) -> Markup:
    """Return the diagram of the ReAct loop, with `active_phase` highlighted."""
    nodes = join_html(
        build_html(
            t'<span class="tl-node tl-{phase}{" tl-active" if phase == active_phase else ""}">'
            t"<span>{phase.title()}</span></span>"
        )
        for phase in PHASES
    )
    label = "The loop: thought, action, observation, and again."
    if active_phase:
        label += f" Now: {active_phase}."
    return build_html(t'<div class="tl-loop" role="img" aria-label="{label}">{nodes}</div>')


def _render_header(trace: Trace, view: ViewOptions, title: str) -> Markup:
    strategy = get_trace_strategy(trace)
    model_label = ", then ".join(
        dict.fromkeys(labels.format_model_label(model, view.show_base_url) for model in trace.models)
    )
    if trace.ended and view.beat == ANSWERS_BEAT:
        control = OPEN_ALL_BUTTON_HTML if trace.steps or trace.voters else EMPTY_HTML
    elif not strategy.prompt.can_call_tools:
        control = EMPTY_HTML
    elif view.beat == ANSWERS_BEAT:
        control = render_loop_diagram(get_active_phase(trace))
    else:
        is_step_beat = EARLY_VOTES_BEAT < view.beat < LATE_VOTES_BEAT
        control = render_loop_diagram(PHASES[view.beat.phase_index] if is_step_beat else None)
    return build_html(
        t'<div class="tl-head"><h3 title="{strategy.description}">{title}</h3> '
        t'<span class="tl-model" title="{model_label}">{model_label}</span>{control}</div>'
    )


def _render_reasoning(trace: Trace, view: ViewOptions, evidence: CardEvidence) -> Container:
    strategy = get_trace_strategy(trace)
    notes = [render_note(note) for note in labels.format_run_notes(trace)]
    if view.show_base_url and trace.prompt.untrusted_file and strategy.prompt.can_call_tools:
        notes.append(render_note(describe_untrusted_url(trace.prompt.untrusted_file), "warning"))
    steps = render_steps(trace, view, evidence.cited_claims, evidence.unsourced_operands)
    votes, fallback = list[Markup](), EMPTY_HTML
    if view.beat >= get_votes_beat(trace):
        votes = render_votes(trace, view)
        fallback = render_note(labels.format_fallback(trace.fallback)) if trace.fallback else EMPTY_HTML
    parts: list[Node] = [*votes, fallback, *steps] if strategy.votes_first else [*steps, fallback, *votes]
    if not any(parts) and strategy.is_baseline:
        parts = [Markup('<p class="tl-no-steps">No steps: it answers from memory.</p>')]
    elif not any(parts) and trace.prompt.pasted_files:
        parts = [Markup('<p class="tl-no-steps">No steps: the whole files are in its prompt.</p>')]
    elif not any(parts) and trace.answer and view.beat == ANSWERS_BEAT:
        parts = [Markup('<p class="tl-no-steps">No steps: it answered at once.</p>')]
    return Container(f"{view.key}-steps", "tl-steps", [*notes, *parts])


def _render_outcome(trace: Trace, view: ViewOptions, evidence: CardEvidence) -> Container:
    """Return the answer, or else why there is none yet."""
    element_id = f"{view.key}-outcome"
    if view.beat < ANSWERS_BEAT:
        # An earlier slide must not reveal how the run ends.
        return Container(
            element_id, "tl-outcome", [EMPTY_HTML if trace.ended else render_status(trace, view)]
        )
    warning = labels.format_unfinished_warning(trace)
    answer_parts = _render_answer(trace, view, evidence)
    parts = [
        *answer_parts,
        render_note(warning, "warning") if warning else EMPTY_HTML,
        render_status(trace, view),
        _render_footer(trace, view),
    ]
    return Container(element_id, "tl-outcome" + " tl-has-answer" * (len(answer_parts) > 1), parts)


def _render_answer(trace: Trace, view: ViewOptions, evidence: CardEvidence) -> list[Node]:
    reply, answer_id = get_streaming_reply(trace), f"{view.key}-answer"
    if evidence.answer:
        html = render_markdown(evidence.answer, build_marks(evidence))
        heading = build_html(t'<b class="tl-answer-label">Answer</b>{render_claim_count(evidence)}')
        body = Container(answer_id, "tl-answer", [html])
    elif text := trace.answer or reply.answer:
        label = "Writing" if reply.unclassified else "Answer"
        heading = build_html(t'<b class="tl-answer-label">{label} {SPINNER_HTML}</b>')
        blocks = Container(f"{answer_id}-blocks", "tl-markdown", render_markdown_blocks(text))
        body = Container(answer_id, "tl-answer tl-autoscroll", [blocks])
    elif is_awaiting_reply(trace) and not (any(reply) or trace.notice):
        return [render_aside("The model is reading ", SPINNER_HTML)]
    else:
        return []
    return [build_html(t'<div class="tl-answer-head">{heading}</div>'), body]


def _render_footer(trace: Trace, view: ViewOptions) -> Markup:
    if not trace.ended:
        return EMPTY_HTML
    stop_reason = labels.format_stop_reason(trace.all_steps[-1]) if trace.all_steps else ""
    copy_button = build_html(
        t'<button type="button" class="tl-button" data-copy="{trace.answer}">Copy</button>'
    )
    buttons = [
        SHOW_ALL_BUTTON_HTML + copy_button if trace.answer else EMPTY_HTML,
        render_button(view, "details", "Details") if trace.all_steps or trace.voters else EMPTY_HTML,
    ]
    metrics = " · ".join(filter(None, [trace.summary, stop_reason]))
    figures = build_html(t'<span class="tl-figures" title="{metrics}">{metrics}</span>')
    return build_html(t'<div class="tl-toolbar tl-footer">{join_html(buttons)}{figures}</div>')
