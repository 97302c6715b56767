"""Summarize in one line how two answers differ."""

from agent.evidence.checking import check_answer, check_baseline_answer
from agent.evidence.claims import Claim
from agent.evidence.conflicts import YES_NO_PATTERN
from agent.evidence.sources import build_text_index
from agent.trace import Trace

MAX_LISTED_VALUES = 3


def compare_answers(agent: Trace, baseline: Trace) -> str:
    """Return one line on the values that differ between two answers, and which have a source.

    Args:
        agent: The run whose observations are the sources.
        baseline: The run to compare it with, usually the model without tools.
    """
    baseline_label = "the model alone" if baseline.started.strategy == "direct" else "the other run"
    if not agent.answer or not baseline.answer:
        return f"Nothing to compare: {baseline_label if agent.answer else 'the agent'} gave no answer."
    matches = [YES_NO_PATTERN.match(trace.answer) for trace in (agent, baseline)]
    polarities = [match[1].lower() for match in matches if match]
    contradiction = (
        f"The agent says {polarities[0]}, and {baseline_label} says {polarities[1]}."
        if len(set(polarities)) == 2
        else ""
    )
    value_summary = _compare_values(agent, baseline, baseline_label)
    return (
        f"{contradiction} {value_summary}".strip() or "Neither answer has a number, date or name to compare."
    )


def _compare_values(agent: Trace, baseline: Trace, baseline_label: str) -> str:
    agent_claims, baseline_claims = check_answer(agent), check_baseline_answer(baseline, agent)
    if not agent_claims and not baseline_claims:
        return ""
    agent_only, baseline_only = (
        _filter_absent_mentions(agent_claims, baseline.answer),
        _filter_absent_mentions(baseline_claims, agent.answer),
    )
    # Values from the question are ignored, unless the answers select different options from it.
    agent_novel, baseline_novel = (
        [claim for claim in claims if not claim.matches_question] for claims in (agent_only, baseline_only)
    )
    if agent_novel or baseline_novel or not (agent_only and baseline_only):
        agent_only, baseline_only = agent_novel, baseline_novel
    differences = [
        f"only {label} gives {_format_list([claim.text for claim in claims], 'and')}"
        for label, claims in (("the agent", agent_only), (baseline_label, baseline_only))
        if claims
    ]
    summary = (
        "; ".join(differences) or "no number, date or name sets the answers apart (wording is not compared)"
    )
    verifiable_claims = [claim for claim in baseline_claims if not claim.matches_question]
    return f"{summary[0].upper()}{summary[1:]}.{_describe_source_support(verifiable_claims, baseline_label)}"


def _filter_absent_mentions(claims: list[Claim], answer: str) -> list[Claim]:
    index = build_text_index(answer)
    return [claim for claim in claims if not index.find_matches(claim.mention)]


def _describe_source_support(claims: list[Claim], baseline_label: str) -> str:
    supported_texts = [
        claim.text + (" (rounded)" if claim.rounded else "") for claim in claims if claim.found
    ]
    derived_texts = [claim.text for claim in claims if claim.unsourced_operands]
    unsupported_texts = [claim.text for claim in claims if not claim.found and not claim.unsourced_operands]
    findings = [
        template.format(_format_list(texts, conjunction))
        for template, texts, conjunction in (
            ("hold {}", supported_texts, "and"),
            ("hold {} only as calculated from a number with no source", derived_texts, "and"),
            ("do not hold {}", unsupported_texts, "or"),
        )
        if texts
    ]
    return (
        f" Of the values from {baseline_label}, the agent's sources {', and '.join(findings)}."
        if findings
        else ""
    )


def _format_list(texts: list[str], conjunction: str) -> str:
    items = list(dict.fromkeys(" ".join(text.split()) for text in texts))
    if len(items) > MAX_LISTED_VALUES + 1:
        items[MAX_LISTED_VALUES:] = [f"{len(items) - MAX_LISTED_VALUES} more"]
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]
