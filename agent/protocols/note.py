"""The request for a note, such as a plan or a critique. It is the same for every protocol."""

import json

from agent.models.base import Message, Request
from agent.protocols.prompt_parts import build_history_messages, format_observation, join_paragraphs
from agent.providers import get_profile
from agent.trace import Trace
from agent.values import NotePrompt

SYSTEM_PROMPT = (
    "You write a short working note for an assistant that is answering a question. You call no tool yourself."
)
SMALL_MODEL_MAX_TOKENS = 160  # Without a grammar, a small model may never stop.


def build_note_request(trace: Trace, note_prompt: NotePrompt) -> Request:
    """Return a request that shows the run so far as text, and asks for a note on it.

    Args:
        trace: The run so far, which supplies the question, the tools and the steps.
        note_prompt: What the note must say.
    """
    tool_lines = [
        f"- {tool.name}: {tool.description.partition('\n')[0]} {tool.briefing}".rstrip()
        for tool in trace.prompt.tools
    ]
    instructions = trace.started.instructions
    system = join_paragraphs(
        SYSTEM_PROMPT,
        "\n".join(["The assistant's tools:", *tool_lines]) if tool_lines else "",
        instructions and f"The assistant's instructions:\n{instructions}",
        trace.prompt.pasted_files,
    )
    task = join_paragraphs(
        f"Question: {trace.started.question}", _format_steps(trace), note_prompt.instructions
    )
    max_tokens = SMALL_MODEL_MAX_TOKENS if get_profile(trace.model).has_small_model else None
    return Request(system, [*build_history_messages(trace), Message("user", task)], max_tokens=max_tokens)


def _format_steps(trace: Trace) -> str:
    lines = []
    for step in trace.all_steps:
        lines += [f"Thought: {step.reply.text}"] * bool(step.reply.text)
        lines += [
            f"Action: {call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in step.actions
        ]
        lines += [f"Observation: {format_observation(trace, step, result)}" for result in step.observations]
        lines += [f"Draft answer: {step.reply.answer}"] * bool(step.reply.answer)
    return "\n".join(lines)
