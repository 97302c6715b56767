"""Requests without tools: the model answers directly, after reasoning, or from retrieved text."""

import re
from dataclasses import dataclass

from agent.events import Thought
from agent.models.base import Message, Reply, Request
from agent.protocols.base import PartialReply
from agent.protocols.prompt_parts import (
    CONTINUE_PROMPT,
    build_history_messages,
    compose_system_prompt,
    format_observation,
    get_system_prompt,
    join_paragraphs,
)
from agent.trace import Trace
from agent.values import PromptSpec, ToolSpec

ANSWER_LABEL_PATTERN = re.compile(
    r"^[ #*]*(?:final )?answer\**:\**|(?-i:\bAnswer):\**", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class NoToolsProtocol:
    """The `PromptProtocol` of the strategies in which the model calls no tool, such as direct and rag."""

    prompt: PromptSpec

    def build_system_prompt(self, trace: Trace, tools: tuple[ToolSpec, ...]) -> str:
        return compose_system_prompt(trace, self.prompt.instructions)

    def build_request(self, trace: Trace, last_call: bool) -> Request:
        question = trace.started.question
        search_results = [
            format_observation(trace, step, observation)
            for step in trace.all_steps
            for observation in step.observations
        ]
        if search_results:
            question = join_paragraphs(
                "Search results, which may or may not help:", *search_results, f"Question: {question}"
            )
        messages = [*build_history_messages(trace), Message("user", question)]
        for step in trace.all_steps:
            if step.is_thought_input:
                messages += [Message("assistant", step.thought), Message("user", CONTINUE_PROMPT)]
        return Request(get_system_prompt(trace), messages)

    def parse_reply(self, reply: Reply, trace: Trace, last_call: bool) -> Thought:
        thought, answer = self._split_thought_and_answer(reply.text)
        if not answer and not reply.cut_off:
            thought, answer = "", reply.text.strip()
        return Thought(text=join_paragraphs(reply.reasoning, thought), answer=answer or None)

    def preview_reply(self, trace: Trace) -> PartialReply:
        thought, answer = self._split_thought_and_answer(trace.draft)
        if not answer:  # If no label follows, the whole text is the answer.
            return PartialReply(trace.draft_reasoning, unclassified=thought)
        return PartialReply(join_paragraphs(trace.draft_reasoning, thought), answer)

    def _split_thought_and_answer(self, text: str) -> tuple[str, str]:
        if not self.prompt.has_answer_label:
            return "", text.strip()
        labels = list(ANSWER_LABEL_PATTERN.finditer(text))
        return (text[: labels[-1].start()], text[labels[-1].end() :].strip()) if labels else (text, "")
