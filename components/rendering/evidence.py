"""The evidence check on the page: marks inside the answers, one count for each, and their conflicts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup, escape

from agent.engine.strategies import get_trace_strategy
from agent.events import Observation
from agent.evidence import (
    Claim,
    Operand,
    check_answer,
    check_baseline_answer,
    find_conflicts,
    invented_operands,
)
from agent.evidence.conflicts import Conflict
from agent.trace import Trace
from components.rendering.elements import ViewOptions
from components.rendering.highlights import Highlight
from components.rendering.labels import format_strategy_titles
from components.rendering.markdown import Mark
from components.rendering.markup import EMPTY_HTML, build_html

EVIDENCE_DISCLAIMER = (
    "Looked for in the tools' results and any pasted files. A match does not prove the answer right."
)

# Returns the runs of each earlier turn, newest first. It may load them on demand.
type EarlierTurnsLoader = Callable[[], Iterable[Sequence[Trace]]]


@dataclass
class CardEvidence:
    """What the check found for one run.

    Attributes:
        answer: The text that was checked, which is "" if the answer is newer than the check.
        claims: The values in `answer`.
        source_view: The view of the run whose observations `claims` cite.
        has_own_sources: False for a run without tools, which is checked against the agent's sources.
        cited_claims: The claims of all answers of the turn that cite this run's observations.
        unsourced_operands: The operands of this run's calculations that no source gave.
    """

    answer: str = ""
    claims: Sequence[Claim] = ()
    source_view: ViewOptions = field(default_factory=lambda: ViewOptions(""))
    has_own_sources: bool = True
    cited_claims: list[Claim] = field(default_factory=list)
    unsourced_operands: Sequence[Operand] = ()


@dataclass
class TurnEvidence:
    """The evidence of each run of a turn, and a note on the values on which the answers differ."""

    cards: list[CardEvidence] = field(default_factory=list)
    conflicts_html: Markup = EMPTY_HTML


def check_turn(
    traces: Sequence[Trace],
    views: Sequence[ViewOptions],
    iterate_earlier_turns: EarlierTurnsLoader,
) -> TurnEvidence:
    """Check each answer so far. One without sources of its own is checked against an agent's.

    Args:
        traces: The runs of one question, in column order.
        views: The rendering options for each trace, which supply the prefixes of the element ids.
        iterate_earlier_turns: Supplies the sources of values that this turn does not hold.
    """

    def iterate_column(agent: Trace) -> Iterable[Trace]:
        """Return, lazily, one run for each earlier turn: the one most like `agent`."""
        started = agent.started

        def rank_run(run: Trace) -> tuple[bool, ...]:
            differences = (
                run.started.assistant != started.assistant,
                run.started.strategy != started.strategy,
            )
            return bool(run.forks), *differences, not _has_tools(run)

        return (min(runs, key=rank_run) for runs in iterate_earlier_turns())

    evidence = TurnEvidence([CardEvidence(trace.answer) for trace in traces])
    titles = dict(zip(traces, format_strategy_titles(traces), strict=True))
    runs = [run for run in zip(traces, views, evidence.cards, strict=True) if run[2].answer]
    for agent, view, card in (run for run in runs if get_trace_strategy(run[0]).has_sources):
        card.claims, card.source_view = check_answer(agent, iterate_column(agent)), view
        card.cited_claims += card.claims
        card.unsourced_operands = invented_operands(agent, iterate_column(agent))
    agent_runs = [run for run in runs if _has_tools(run[0])]
    for baseline, _, card in (run for run in runs if agent_runs and not _has_tools(run[0])):
        same_assistant_runs = (
            run for run in agent_runs if run[0].started.assistant == baseline.started.assistant
        )
        agent, view, agent_card = next(same_assistant_runs, agent_runs[0])
        claims = check_baseline_answer(baseline, agent, iterate_column(agent))
        if not get_trace_strategy(baseline).has_sources:
            card.claims, card.source_view, card.has_own_sources = claims, view, False
            agent_card.cited_claims += claims
        if not baseline.forks:
            conflicts = find_conflicts(agent_card.claims, claims, agent.answer, baseline.answer)
            evidence.conflicts_html += _render_conflicts(conflicts, titles[agent], titles[baseline])
    return evidence


def build_highlights(view: ViewOptions, claims: Sequence[Claim], observation: Observation) -> list[Highlight]:
    """Return the passages of an observation to which the marks link.

    Args:
        view: The run's view state, which supplies the prefix of the element ids.
        claims: The claims that cite the run, whichever observation supports them.
        observation: The tool result, matched with each claim's observation by identity.
    """
    passages = {claim.passage for claim in claims if claim.observation is observation and claim.passage}
    return [Highlight(*passage, _build_passage_id(view, observation, passage)) for passage in passages]


def build_observation_id(observation: Observation) -> str:
    """Return the element id of `observation`, to which the marks of later turns link."""
    return f"observation-{observation.at:.6f}-{observation.call_id}"


def build_marks(evidence: CardEvidence) -> tuple[Mark, ...]:
    """Return a mark for each claim in `evidence`, with a tooltip that quotes its source."""
    return tuple(_build_mark(claim, evidence) for claim in evidence.claims)


def render_claim_count(evidence: CardEvidence) -> Markup:
    """Return how many distinct values of `evidence` have a source, ignoring those that the user gave."""
    found_by_text = {claim.text: claim.found for claim in evidence.claims if claim.found or claim.is_flagged}
    if not found_by_text:
        return EMPTY_HTML
    found_count, count = sum(found_by_text.values()), len(found_by_text)
    css_class = " tl-incomplete" * (found_count < count)
    owner = "its" if evidence.has_own_sources else "agent's"
    return build_html(
        t'<span class="tl-value tl-claim-count{css_class}" tabindex="0">'
        t"{found_count} of {count} {'value' if count == 1 else 'values'} in {owner} sources"
        t'<span class="tl-tip" role="tooltip">{EVIDENCE_DISCLAIMER}</span></span>'
    )


def _has_tools(trace: Trace) -> bool:
    return get_trace_strategy(trace).has_tools


def _render_conflicts(conflicts: Sequence[Conflict], agent_title: str, baseline_title: str) -> Markup:
    if not conflicts:
        return EMPTY_HTML
    agent_values, baseline_values = (
        Markup(", ").join(build_html(t"<b>{text}</b>") for text in texts)
        for texts in zip(*((item.agent_text, item.baseline_text) for item in conflicts), strict=True)
    )
    return build_html(
        t"<p>They differ: {agent_title} says {agent_values} where "
        t"{baseline_title} says {baseline_values}.</p>"
    )


def _build_mark(claim: Claim, evidence: CardEvidence) -> Mark:
    css_class = "tl-found" if claim.found else "tl-unfound" if claim.is_flagged else "tl-given"
    tooltip = build_html(t'<span class="tl-tip" role="tooltip">{_render_provenance(claim, evidence)}</span>')
    if claim.observation and claim.passage:
        target_id = (
            build_observation_id(claim.observation)
            if claim.turns_ago
            else _build_passage_id(evidence.source_view, claim.observation, claim.passage)
        )
        opening, closing = build_html(t'<a class="tl-value {css_class}" href="#{target_id}">'), Markup("</a>")
    else:
        opening, closing = build_html(t'<span class="tl-value {css_class}" tabindex="0">'), Markup("</span>")
    return Mark(claim.start, claim.end, opening, tooltip + closing)


def _render_provenance(claim: Claim, evidence: CardEvidence) -> Markup:
    verdict = claim.verdict[0].upper() + claim.verdict[1:]
    if not (quote := claim.quote):
        is_baseline_flag = claim.is_flagged and not evidence.has_own_sources
        return escape("Not found in the agent's sources" if is_baseline_flag else verdict)
    if claim.found:
        location = f"step {claim.step}" if claim.step else "pasted in"
        location = f"an earlier question, {location}" if claim.turns_ago else location
        verdict = f"{claim.source_title} · {location}{', rounded' * claim.rounded}"
    return build_html(t"<small>{verdict}</small> {quote.before}<mark>{quote.match}</mark>{quote.after}")


def _build_passage_id(view: ViewOptions, observation: Observation, passage: tuple[int, int]) -> str:
    return f"{view.key}-at-{observation.at:.6f}-{passage[0]}-{passage[1]}".replace(".", "-")
