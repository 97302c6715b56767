"""The parts of a request that every protocol shares."""

import time

from agent.events import Observation
from agent.models.base import Message
from agent.trace import Step, Trace
from agent.values import ToolSpec

CONTINUE_PROMPT = "Go on from that thought."
FINAL_ANSWER_PROMPT = (
    "There are no steps left. Give your best answer now from what you have, and say what is unsure."
)


def compose_system_prompt(trace: Trace, instructions: str, tools: tuple[ToolSpec, ...] = ()) -> str:
    """Return a system prompt: the strategy's, tools' and user's instructions, the answer format and date.

    Args:
        trace: The run's trace, which supplies the user's instructions, the answer format and the start time.
        instructions: The first paragraphs, from the strategy and the protocol.
        tools: The run's tools. Each one that has a `briefing` adds a paragraph.
    """
    started = trace.started
    # Use the run's start time, so that the cached prefix stays byte-identical across midnight.
    date_line = time.strftime("Today is %A, %d %B %Y.", time.localtime(started.at))
    tool_instructions = (f"About {tool.name}: {tool.briefing}" for tool in tools if tool.briefing)
    paragraphs = [instructions, *tool_instructions, started.instructions, started.answer_form, date_line]
    return "\n\n".join(filter(None, paragraphs))


def get_system_prompt(trace: Trace) -> str:
    """Return the stored system prompt of `trace`, followed by any pasted files."""
    return "\n\n".join(filter(None, [trace.prompt.system, trace.prompt.pasted_files]))


def build_history_messages(
    trace: Trace, question_template: str = "{}", answer_template: str = "{}"
) -> list[Message]:
    """Return a user message and an assistant message for each earlier exchange.

    Args:
        trace: The run's trace, which supplies the history, and how many of its exchanges are truncated.
        question_template: A format string whose "{}" receives the question.
        answer_template: A format string whose "{}" receives the answer.
    """
    messages = []
    for exchange in trace.started.history[trace.trimmed.exchanges :]:
        messages.append(Message("user", question_template.format(exchange.question)))
        messages.append(Message("assistant", answer_template.format(exchange.answer)))
    return messages


def format_observation(trace: Trace, step: Step, observation: Observation) -> str:
    """Return the text of an observation for the next request.

    Args:
        trace: The run's trace, which supplies the current truncation.
        step: The step. Its number determines whether that truncation applies.
        observation: The tool result, from `step.observations`.
    """
    trimmed = trace.trimmed
    if step.number <= trimmed.steps and len(observation.content) > trimmed.characters:
        return f"{observation.content[: trimmed.characters]} [cut to fit the context]"
    return observation.content


def join_paragraphs(*paragraphs: str) -> str:
    """Strip each of `paragraphs`, and join the non-empty ones with blank lines."""
    return "\n\n".join(filter(None, map(str.strip, paragraphs)))
