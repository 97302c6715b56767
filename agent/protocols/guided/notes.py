"""What a run has found, as plain notes. Shown its own turns instead, a small model copies them."""

import re

from agent.events import Observation
from agent.protocols.actions import format_action, format_action_input
from agent.protocols.prompt_parts import format_observation, join_paragraphs
from agent.trace import Step, Trace
from agent.values import Call

SELF_EXPLAINING = ("wikipedia_search", "wikipedia_lookup", "weather", "documents")
RELATED = re.compile(r"\nRelated articles: .*")


def prompt(notes: str, question: str) -> str:
    """The question comes last, where a small model heeds it, and the notes before it only grow."""
    return join_paragraphs(notes, f"Question: {question}")


def list_user_context(trace: Trace) -> list[str]:
    """Return the user's prompt text. It follows the examples, whose KV cache is shared and saved on disk."""
    custom_strategy = trace.started.custom_strategy
    strategy_instructions = custom_strategy.prompt.instructions if custom_strategy else ""
    return [strategy_instructions, trace.started.instructions, trace.prompt.pasted_files]


def format_context(trace: Trace) -> str:
    """Return the user's prompt text and the earlier exchanges of `trace`."""
    return join_paragraphs(*list_user_context(trace), _format_history(trace))


def _format_history(trace: Trace) -> str:
    exchanges = trace.started.history[trace.trimmed.exchanges :]
    lines = [f"User: {exchange.question}\nYou: {exchange.answer}" for exchange in exchanges]
    return "\n".join(["Earlier chat:", *lines]) if lines else ""


def findings(trace: Trace) -> str:
    """The observations, notes and drafts, and any thought that the user wrote."""
    lines = []
    for step in trace.all_steps:
        if step.is_thought_input:
            lines.append(step.thought)
        calls = (call for call in step.actions if call.id in step.observations_by_call_id)
        lines += [_note(trace, step, call, step.observations_by_call_id[call.id]) for call in calls]
    return "\n".join(lines)


def _note(trace: Trace, step: Step, call: Call, observation: Observation) -> str:
    text, tools = RELATED.sub("", format_observation(trace, step, observation)), trace.prompt.tools
    if observation.error:
        return f"{format_action(call, tools)} failed: {text}"
    if call.name == "calculator":
        return f"{format_action_input(call, tools)} = {text}"
    return text if call.name in SELF_EXPLAINING else f"{format_action(call, tools)} gave:\n{text}"
