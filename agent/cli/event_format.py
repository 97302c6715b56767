"""Format a run's events as labeled lines of text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent import events
from agent.engine.strategies import get_fallback_title, get_trace_strategy
from agent.protocols.actions import format_action_input
from agent.providers import get_custom_base_url
from agent.trace import Trace
from agent.values import ToolSpec

MAX_OBSERVATION_CHARACTERS = 400
MAX_OBSERVATION_LINES = 8
DECISION_MESSAGES = {
    "once": "Allowed once.",
    "always": "Allowed from now on.",
    "deny": "Denied. --yes allows.",
}


class EventLine(NamedTuple):
    """One entry of the terminal trace. `style` is the Rich style of the label."""

    label: str
    text: str
    style: str = "dim"


def format_event(event: events.Event, tools: Sequence[ToolSpec], verbose: bool) -> Iterator[EventLine]:
    """Yield the lines that display an event.

    Args:
        event: Any event. One that the terminal does not display yields nothing.
        tools: The run's tool specifications, used to format action inputs.
        verbose: Whether to include prompts, untruncated observations and request timings.
    """
    match event:
        case events.Prompted() if verbose:
            yield EventLine("Prompt", event.system)
            yield EventLine("Tools", ", ".join(tool.name for tool in event.tools) or "none")
        case events.Thought():
            yield from _format_thought(event, tools, verbose)
        case events.Observation():
            content = event.content if verbose else _truncate_observation(event.content)
            yield EventLine("Observation", content, "red" if event.error else "green")
            if event.sources:
                yield EventLine("Sources", "; ".join(source.title for source in event.sources))
        case events.Retrying():
            yield EventLine("Retrying", f"{event.reason} Trying again in {event.wait:.0f} s.", "yellow")
        case events.Trimmed():
            yield EventLine("Trimmed", "Old turns and long observations were cut to fit the model's context.")
        case events.Asked():
            yield EventLine("Approval", event.permission.description, "yellow")
        case events.Decided():
            yield EventLine("Decision", DECISION_MESSAGES[event.decision], "yellow")
        case events.Voted():
            tally_lines = (f"{vote_count} of {event.voters}: {answer}" for answer, vote_count in event.tally)
            yield EventLine("Votes", "\n".join(tally_lines), "magenta")
        case events.FellBack():
            yield EventLine("Fallback", f"{event.reason} Next: {get_fallback_title(event)}.", "magenta")
        case events.Nested():
            yield from _format_nested_event(event, tools, verbose)


def format_footer(trace: Trace) -> str:
    """Return `trace.summary`, with a notice if the answer is partial and with any custom base URL."""
    parts = [
        "Unfinished: the best answer so far" if trace.answer and not trace.finished else "",
        trace.summary,
        f"via {base_url}" if (base_url := get_custom_base_url(trace.model)) else "",
    ]
    return " · ".join(filter(None, parts))


def format_evidence_warnings(trace: Trace) -> list[str]:
    """Return warnings about the values in the answer of `trace` that its sources do not support."""
    from agent.evidence import check_answer

    claims = check_answer(trace) if get_trace_strategy(trace).has_sources else []
    operand_warnings = dict.fromkeys(
        f"{claim.text}: {claim.verdict}." for claim in claims if claim.unsourced_operands
    )
    warnings = list(operand_warnings)
    unsourced_values = dict.fromkeys(claim.text for claim in claims if claim.status == "not_found")
    if unsourced_values:
        warnings.append(f"Not found in any source: {'; '.join(unsourced_values)}.")
    return warnings


def _format_thought(thought: events.Thought, tools: Sequence[ToolSpec], verbose: bool) -> Iterator[EventLine]:
    if thought.text:
        title = f"{thought.note_prompt.title}:\n" if thought.note_prompt else ""
        yield EventLine("Thought", f"{title}{thought.text}", "cyan")
    for call in thought.calls:
        yield EventLine("Action", f"{call.name}[{format_action_input(call, tools)}]", "yellow")
    if verbose and not thought.scripted:
        usage = f"{thought.usage.input_tokens:,} tokens in, {thought.usage.output_tokens:,} out"
        yield EventLine(
            "Request", f"{thought.seconds:.1f} s · {usage} · stop reason: {thought.stop_reason or 'none'}"
        )


def _format_nested_event(
    nested: events.Nested, tools: Sequence[ToolSpec], verbose: bool
) -> Iterator[EventLine]:
    event, label = nested.event, f"{'Helper' if nested.call_id else 'Voter'} {nested.index + 1}"
    if isinstance(event, events.Answer):
        yield EventLine(label, f"Answer: {event.text}", "magenta")
    elif isinstance(event, events.Ended) and event.error:
        yield EventLine(label, event.error, "red")
    elif nested.call_id or verbose or isinstance(event, events.Retrying):
        for line in format_event(event, tools, verbose):
            yield EventLine(label, f"{line.label}: {line.text}")


def _truncate_observation(content: str) -> str:
    prefix = "\n".join(content[:MAX_OBSERVATION_CHARACTERS].split("\n")[:MAX_OBSERVATION_LINES])
    return content if prefix == content else f"{prefix}… (--verbose shows it all)"
