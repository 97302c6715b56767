"""Format a trace as plain text, for `print(trace)` and for the history of later questions."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agent.text.formatting import escape_control_characters, format_count, format_duration, format_usage
from agent.trace.memory_redaction import MEMORY_TOOL_NAME

if TYPE_CHECKING:
    from agent.trace import Trace

MAX_RECAP_STEPS = 5
MAX_RECAP_RESULT_CHARACTERS = 300


def format_transcript(trace: Trace) -> str:
    """Return `trace` as labelled lines: the question, each Thought, Action and Observation, the answer."""
    lines = [f"{label}: {text}".replace("\n", "\n    ") for label, text in _iterate_entries(trace)]
    return escape_control_characters("\n".join([*lines, f"({format_summary(trace)})"]))


def format_summary(trace: Trace) -> str:
    """Return the step count, duration and usage of `trace` on one line."""
    step_count = format_count(len(trace.steps), "step") if trace.steps else ""
    return " · ".join(filter(None, [step_count, format_duration(trace.seconds), format_usage(trace.usage)]))


def format_recap(trace: Trace) -> str:
    """Return the answer of `trace`, or its latest tool results if it stopped without one."""
    if trace.answer or trace.status == "running":
        return trace.answer
    lines = ["(I did not get as far as an answer.)"]
    for step in trace.all_steps[-MAX_RECAP_STEPS:]:
        for call in step.actions:
            observation = step.observations_by_call_id.get(call.id)
            if observation and call.name != MEMORY_TOOL_NAME:  # A copy of a memory could not be erased.
                result = observation.content[:MAX_RECAP_RESULT_CHARACTERS]
                lines.append(f"{call.name} {call.arguments} gave: {result}")
    return "\n".join(lines)


def _iterate_entries(trace: Trace) -> Iterator[tuple[str, str]]:
    yield "Question", trace.started.question
    for step in trace.steps:
        if step.thought:
            yield f"Thought {step.number}", step.thought
        for call in step.actions:
            yield f"Action {step.number}", f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
        for observation in step.observations:
            yield f"Observation {step.number}", observation.content
    for answer, vote_count in trace.vote.tally if trace.vote else ():
        yield format_count(vote_count, "vote"), answer
    if trace.answer:
        yield "Answer" if trace.finished else "Unfinished answer", trace.answer
    else:
        yield f"No answer ({trace.status})", trace.error
