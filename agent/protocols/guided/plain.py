"""The baselines on the built-in model, with the same examples and forms as the agent gets."""

from dataclasses import dataclass

from agent.events import Thought
from agent.models.base import Message, Reply, Request
from agent.protocols.base import PartialReply
from agent.protocols.guided import reasoning
from agent.protocols.guided.forms import answer_rule
from agent.protocols.guided.grammar import grammar
from agent.protocols.guided.notes import format_context, list_user_context, prompt
from agent.protocols.guided.priming import primed
from agent.protocols.prompt_parts import build_history_messages, join_paragraphs
from agent.trace import Trace
from agent.values import ToolSpec

LABEL = "Answer: "
CHAT = "You are a helpful assistant. Answer concisely."
BRIEF = "Answer the question in as few words as possible."


@dataclass(frozen=True)
class GuidedPlain:
    reasoning: bool

    def build_system_prompt(self, trace: Trace, tools: tuple[ToolSpec, ...]) -> str:
        form = trace.started.answer_form
        return reasoning.instructions(form) if self.reasoning else BRIEF if form else CHAT

    def build_request(self, trace: Trace, last_call: bool) -> Request:
        if self.reasoning:
            edited = [step.thought for step in trace.all_steps if "thought" in step.reply.edited]
            return reasoning.reasoning_request(trace, edited)
        return memory_request(trace)

    def parse_reply(self, reply: Reply, trace: Trace, last_call: bool) -> Thought:
        thought, answer = self._split(reply.text)
        return Thought(text=join_paragraphs(reply.reasoning, thought), answer=answer or None)

    def preview_reply(self, trace: Trace) -> PartialReply:
        thought, answer = self._split(trace.draft)
        return PartialReply(join_paragraphs(trace.draft_reasoning, thought), answer)

    def _split(self, text: str) -> tuple[str, str]:
        return reasoning.split_reasoning(text) if self.reasoning else ("", unlabelled(text))


def memory_request(trace: Trace) -> Request:
    """Ask for an answer with nothing to read."""
    question, form = trace.started.question, trace.started.answer_form
    if not form:
        system = join_paragraphs(CHAT, *list_user_context(trace))
        return Request(system, [*build_history_messages(trace), Message("user", question)])
    shown = [(prompt("", asked), LABEL + answer) for asked, _, answer in reasoning.EXAMPLES]
    task = join_paragraphs(form, prompt(format_context(trace), question))
    return primed(BRIEF, shown, task, grammar(f'"{LABEL}" {answer_rule(form)}'))


def unlabelled(text: str) -> str:
    return "" if LABEL.startswith(text) else text.removeprefix(LABEL).strip()
