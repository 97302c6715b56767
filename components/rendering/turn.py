"""A turn: one question, with a card for each of its runs side by side."""

from collections.abc import Sequence

from markupsafe import Markup

from agent.engine.strategies import get_trace_strategy
from agent.text.formatting import format_usage
from agent.trace import Trace
from components.rendering import labels
from components.rendering.beats import ANSWERS_BEAT
from components.rendering.card import build_card_id, get_active_phase, render_card
from components.rendering.element_tree import Container, Node, serialize_node
from components.rendering.elements import ViewOptions
from components.rendering.evidence import EarlierTurnsLoader, TurnEvidence, check_turn
from components.rendering.markup import EMPTY_HTML, build_html, join_html

STATUS_LABELS = {"running": "Working", "waiting": "Waiting for you", "failed": "Failed", "done": ""}


class TurnRenderer:
    """Renders a turn repeatedly while its runs progress, and reuses the parts that cannot have changed.

    Attributes:
        is_evidence_deferred: Whether the latest result lacks the marks of a new answer, which the next has.
    """

    def __init__(self, iterate_earlier_turns: EarlierTurnsLoader = tuple) -> None:
        """`iterate_earlier_turns` yields the runs of earlier turns, newest first, for the evidence check."""
        self.is_evidence_deferred = False
        self._iterate_earlier_turns = iterate_earlier_turns
        self._checked_answers: list[tuple[Trace, str]] = []
        self._evidence = TurnEvidence()
        self._cards: dict[int, tuple[object, Container]] = {}

    def render(
        self,
        traces: Sequence[Trace],
        views: Sequence[ViewOptions],
        actions: Markup = EMPTY_HTML,
        may_defer_evidence: bool = False,
    ) -> Container:
        """Return the turn in its current state.

        Args:
            traces: The runs of the question, in column order.
            views: The rendering options for each trace.
            actions: The buttons beside the question.
            may_defer_evidence: Whether the caller renders again if `is_evidence_deferred` is set.
        """
        self._update_evidence(traces, views, may_defer_evidence)
        titles = labels.format_run_titles(traces)
        cards = [
            self._render_card(index, trace, view, title)
            for index, (trace, view, title) in enumerate(zip(traces, views, titles, strict=True))
        ]
        turn_id = build_turn_id(views[0])
        is_live = self.is_evidence_deferred or not all(trace.ended for trace in traces)
        question = build_html(t'<h2 class="tl-question" dir="auto">{traces[0].started.question}</h2>')
        head = [question, actions, _render_tabs(traces, views, titles)]
        conflicts = EMPTY_HTML
        if views[0].beat == ANSWERS_BEAT:
            conflicts = self._evidence.conflicts_html + _render_usage_note(traces, titles)
        children: list[Node] = [
            Container(f"{turn_id}-head", "tl-turn-head", head),
            Container(f"{turn_id}-cards", _build_grid_class(traces), cards),
            build_html(t'<div class="tl-conflicts">{conflicts}</div>') if conflicts else EMPTY_HTML,
        ]
        return Container(turn_id, "tl tl-turn tl-live" if is_live else "tl tl-turn", children)

    def _update_evidence(
        self, traces: Sequence[Trace], views: Sequence[ViewOptions], may_defer: bool
    ) -> None:
        answers = [(trace, trace.answer) for trace in traces]
        # The check can take 100 ms, which must not delay the frame that has the answer's last words.
        self.is_evidence_deferred = (
            may_defer
            and not self.is_evidence_deferred
            and len(answers) == len(self._checked_answers)
            and any(
                answer and not checked_answer
                for (_, answer), (_, checked_answer) in zip(answers, self._checked_answers, strict=True)
            )
        )
        if answers != self._checked_answers and not self.is_evidence_deferred:
            self._checked_answers = answers
            self._evidence = check_turn(traces, views, self._iterate_earlier_turns)

    def _render_card(self, index: int, trace: Trace, view: ViewOptions, title: str) -> Container:
        # The revision is read first: if the worker adds an event during rendering, the next call redraws.
        cache_key = (trace, trace.revision, view, self._checked_answers)
        if index not in self._cards or self._cards[index][0] != cache_key:
            self._cards[index] = cache_key, render_card(trace, view, title, self._evidence.cards[index])
        return self._cards[index][1]


def build_turn_id(first_view: ViewOptions) -> str:
    """Return the element id of the turn whose first card is rendered with `first_view`."""
    return f"{first_view.key}-turn"


def render_static_turns(
    traces_by_turn: Sequence[Sequence[Trace]], key_prefix: str, expand_steps: bool = False
) -> list[Markup]:
    """Return consecutive turns as HTML, without the buttons that need the app.

    Args:
        traces_by_turn: The runs of each question, oldest question first.
        key_prefix: The start of every element id, which must be unique on the page.
        expand_steps: Whether every step is initially open.
    """

    def render_turn(turn_index: int, traces: Sequence[Trace]) -> Markup:
        renderer = TurnRenderer(lambda: (traces_by_turn[index] for index in reversed(range(turn_index))))
        views = [
            ViewOptions(f"{key_prefix}-{turn_index}-{index}", expand_steps=expand_steps)
            for index in range(len(traces))
        ]
        return serialize_node(renderer.render(traces, views))

    return [render_turn(turn_index, traces) for turn_index, traces in enumerate(traces_by_turn)]


def _build_grid_class(traces: Sequence[Trace]) -> str:
    """The model alone has no steps, so beside one other card it takes less width."""
    baseline_indexes = [index for index, trace in enumerate(traces) if get_trace_strategy(trace).is_baseline]
    baseline_class = f" tl-baseline-{baseline_indexes[0]}" if len(baseline_indexes) == 1 else ""
    return f"tl-cards tl-cards-{len(traces)}{baseline_class}{_get_layout_class(traces)}"


def _get_layout_class(traces: Sequence[Trace]) -> str:
    """An agent and two columns without tools fit in one row at a width where three agents would not."""
    return " tl-one-agent" * (
        [get_trace_strategy(trace).has_tools for trace in traces] == [True, False, False]
    )


def _render_usage_note(traces: Sequence[Trace], titles: Sequence[str]) -> Markup:
    """Compare the tokens and cost of pasting the files with those of the first agent."""
    runs = [(get_trace_strategy(trace), trace, title) for trace, title in zip(traces, titles, strict=True)]
    pasting_runs = [run for run in runs if run[0].prompt.pastes_files]
    if not pasting_runs:
        return EMPTY_HTML
    agent_runs = [run for run in runs if run[0].has_tools and not run[0].prompt.pastes_files]
    phrases = [
        build_html(t"{title} used <b>{format_usage(trace.usage)}</b>")
        for _, trace, title in (pasting_runs[0], *agent_runs[:1])
        if trace.answer and trace.usage.tokens
    ]
    return (
        build_html(t'<p class="tl-usage-note">{phrases[0]}; {phrases[1]}.</p>') if phrases[1:] else EMPTY_HTML
    )


def _render_tabs(traces: Sequence[Trace], views: Sequence[ViewOptions], titles: Sequence[str]) -> Markup:
    """A phone shows one card at a time. Above stacked cards, the tabs keep each run's phase in view."""
    if len(traces) == 1:
        return EMPTY_HTML
    tabs = []
    for index in sorted(
        range(len(traces)), key=lambda index: not get_trace_strategy(traces[index]).has_tools
    ):
        trace = traces[index]
        phase = get_active_phase(trace) if trace.status == "running" else None
        status = phase.title() if phase else STATUS_LABELS.get(trace.status, "Stopped")
        tabs.append(
            build_html(
                t'<button type="button" class="tl-tab" data-tab="{build_card_id(views[index])}">'
                t'<span>{titles[index]}</span> <small class="tl-{phase or "status"}">{status}</small>'
                t"</button>"
            )
        )
    css_class = f"tl-tabs tl-many{_get_layout_class(traces)}" if len(traces) > 2 else "tl-tabs"
    return build_html(t'<div class="{css_class}" role="group" aria-label="Columns">{join_html(tabs)}</div>')
