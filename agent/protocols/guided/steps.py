"""The agent's turns. Each is a short fresh prompt for one job: to choose, to solve or to chat."""

from dataclasses import dataclass
from typing import Literal

from agent.events import Thought
from agent.models.base import Reply, Request
from agent.protocols.actions import format_action_input, parse_action
from agent.protocols.base import PartialReply
from agent.protocols.guided.choosing import choice_request, instructions, split_choice
from agent.protocols.guided.examples import CALCULATOR, FINISH, SOLVE
from agent.protocols.guided.plain import memory_request, unlabelled
from agent.protocols.guided.reasoning import Goal, closing_sum, reasoning_request, split_reasoning
from agent.protocols.text import TRUNCATED_REPLY_MESSAGE
from agent.trace import Trace
from agent.values import ToolSpec

IDLE_TURNS = 4  # After this many turns with no call, the working is brought to an end.


@dataclass(frozen=True)
class GuidedProtocol:
    thoughts: bool

    def build_system_prompt(self, trace: Trace, tools: tuple[ToolSpec, ...]) -> str:
        return instructions(tools)

    def build_request(self, trace: Trace, last_call: bool) -> Request:
        match _job(trace):
            case "choose":
                return choice_request(trace, self.thoughts, last_call)
            case "solve":
                return reasoning_request(trace, _working(trace), _goal(trace, last_call))
            case "chat":
                return memory_request(trace)

    def parse_reply(self, reply: Reply, trace: Trace, last_call: bool) -> Thought:
        thought, name, text = _split(reply.text, trace)
        if name == FINISH and text:
            return Thought(text=thought, answer=text)
        if reply.cut_off:
            return Thought(text=thought, problem=TRUNCATED_REPLY_MESSAGE)
        if name in (FINISH, SOLVE, ""):
            return Thought(text=thought)
        call = parse_action(f"call_{len(trace.all_steps) + 1}", name, text, trace.prompt.tools)
        return Thought(text=thought, calls=(call,))

    def preview_reply(self, trace: Trace) -> PartialReply:
        thought, name, text = _split(trace.draft, trace)
        return PartialReply(trace.draft_reasoning or thought, text if name == FINISH else "")


def _job(trace: Trace) -> Literal["choose", "solve", "chat"]:
    """A turn that chose Solve[] or an empty Finish[] settles what all later turns do."""
    chosen = [
        split_choice(step.reply.raw)[1] for step in trace.all_steps if not (step.actions or step.is_draft)
    ]
    return "solve" if SOLVE in chosen else "chat" if FINISH in chosen else "choose"


def _split(text: str, trace: Trace) -> tuple[str, str, str]:
    """The thought, the action's name and its input, whichever job the text was written for."""
    job = _job(trace)
    if job == "choose":
        return split_choice(text)
    if job == "chat":
        return "", FINISH, unlabelled(text)
    thought, answer = split_reasoning(text)
    if answer:
        return thought, FINISH, answer
    thought = thought.removesuffix("=").rstrip()
    expression = closing_sum(thought)
    return thought, CALCULATOR if expression else "", expression


def _goal(trace: Trace, last_call: bool) -> Goal:
    """Working that has gone astray is brought to an end, or the model would repeat it at every step."""
    last = trace.all_steps[-1]
    if last.reply.problem:
        return "answer"
    idle = sum(not step.actions for step in trace.all_steps) >= IDLE_TURNS
    stuck = any(seen.error or seen.repeated for seen in last.observations)
    return "steps" if last_call or idle or stuck else "sum"


def _working(trace: Trace) -> list[str]:
    lines = []
    for step in trace.all_steps[1:]:
        if step.reply.problem or any(seen.error for seen in step.observations):
            continue
        line = step.thought
        for call, seen in zip(step.actions, step.observations, strict=False):
            expression = format_action_input(call, trace.prompt.tools)
            line = f"{line.removesuffix(expression)}{expression} = {seen.content.splitlines()[0]}."
        lines.append(line)
    return lines
