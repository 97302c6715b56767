"""Native tool calling: one request for each step, whose reply may hold any number of calls."""

from dataclasses import dataclass

from agent.events import Thought
from agent.models.base import Message, Reply, Request
from agent.protocols.base import PartialReply
from agent.protocols.prompt_parts import (
    CONTINUE_PROMPT,
    FINAL_ANSWER_PROMPT,
    build_history_messages,
    compose_system_prompt,
    format_observation,
    get_system_prompt,
    join_paragraphs,
)
from agent.trace import Step, Trace
from agent.values import PromptSpec, ToolSpec

THOUGHT_INSTRUCTIONS = (
    "A person is watching you work. Before each turn's tool calls, write one or two plain sentences: "
    "what you know so far, and what you need next."
)
NO_THOUGHT_INSTRUCTIONS = "Write nothing before a tool call."
EMPTY_REPLY_MESSAGE = "Your reply was empty. Call a tool, or give your answer."


@dataclass(frozen=True)
class NativeProtocol:
    """The `PromptProtocol` that sends tool definitions and calls in the provider's own API fields."""

    prompt: PromptSpec

    def build_system_prompt(self, trace: Trace, tools: tuple[ToolSpec, ...]) -> str:
        thought_rule = THOUGHT_INSTRUCTIONS if self.prompt.has_thoughts else NO_THOUGHT_INSTRUCTIONS
        return compose_system_prompt(trace, join_paragraphs(self.prompt.instructions, thought_rule), tools)

    def build_request(self, trace: Trace, last_call: bool) -> Request:
        messages = [*build_history_messages(trace), Message("user", trace.started.question)]
        for step in trace.all_steps:
            # A final request that got no answer is repeated unchanged.
            if step.is_draft or not step.reply.last_call:
                messages += _build_step_messages(trace, step)
        if last_call:
            messages[-1].text += f"\n\n[{FINAL_ANSWER_PROMPT}]"
        return Request(get_system_prompt(trace), messages, trace.prompt.tools, allow_calls=not last_call)

    def parse_reply(self, reply: Reply, trace: Trace, last_call: bool) -> Thought:
        text, reasoning = reply.text.strip(), reply.reasoning.strip()
        if reply.calls and not last_call:
            return Thought(text=join_paragraphs(reasoning, text), calls=reply.calls)
        if text:
            return Thought(text=reasoning, answer=text)
        return Thought(text=reasoning, problem=EMPTY_REPLY_MESSAGE)

    def preview_reply(self, trace: Trace) -> PartialReply:
        # The text is a thought if a tool call follows it, and otherwise the answer.
        return PartialReply(trace.draft_reasoning, unclassified=trace.draft)


def _build_step_messages(trace: Trace, step: Step) -> list[Message]:
    reply = step.reply
    # Signed reasoning is bound to everything before it, so it is resent only under the same prefix.
    opaque = reply.opaque if step.number > trace.prefix_change_index else None
    is_verbatim = trace.model.protocol == step.model.protocol and not reply.edited
    messages = [Message("assistant", reply.raw if is_verbatim else reply.text, reply.calls, opaque=opaque)]
    if not reply.calls:
        messages.append(Message("user", reply.problem or CONTINUE_PROMPT))
        return messages
    for observation in step.observations:
        content = format_observation(trace, step, observation)
        messages.append(Message("tool", content, call_id=observation.call_id, error=observation.error))
    return messages
