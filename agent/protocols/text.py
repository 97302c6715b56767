"""The ReAct paper's text format, which any model can follow: Thought, Action, Observation."""

import json
from dataclasses import dataclass, replace

from agent.events import Thought
from agent.models.base import Message, Reply, Request
from agent.protocols.actions import format_action, get_action_name, parse_action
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
from agent.protocols.text_parser import parse_partial_react_text, parse_react_text
from agent.trace import Step, Trace
from agent.values import PromptSpec, ToolSpec

INSTRUCTIONS_TEMPLATE = """\
Answer the question in turns. In each turn write {turn}, then stop. You will be sent an Observation \
with the result; never write one yourself. {instructions}

The actions are:
{actions}
Finish[answer]: Give the user your final answer."""

# By tool name. An example is included only if its tool is available.
FEW_SHOT_EXAMPLES = {
    "wikipedia_search": """\
Question: Which river flows through the town where Selma Lagerlöf went to teach in 1885?
Thought: First I need the town where she taught.
Action: Search[Selma Lagerlöf]
Observation: Selma Lagerlöf was a Swedish writer. From 1885 she taught at a girls' school in Landskrona.
Thought: The town is Landskrona. Now I need its river.
Action: Search[Landskrona river]
Observation: Landskrona is a town in Scania. The Saxån reaches the sea at its southern edge.
Thought: That names the river, so I can answer.
Action: Finish[The Saxån, which reaches the sea at Landskrona.]""",
    "calculator": """\
Question: A crate holds 36 jars. How many jars are in 85 crates?
Thought: That is 85 times 36.
Action: Calculate[85 * 36]
Observation: 3060
Thought: I have the total.
Action: Finish[There are 3,060 jars.]""",
}
NO_ACTION_MESSAGE = (
    "That turn had no usable action. Write one line such as Action: Name[input], "
    "or Action: Finish[your answer] if you are done."
)
TRUNCATED_REPLY_MESSAGE = "That turn ran into the token limit, so nothing was run. Write a shorter one."
MAX_LABEL_CHARACTERS = 20  # A label may follow whitespace or Markdown syntax.


@dataclass(frozen=True)
class TextProtocol:
    """The `PromptProtocol` that describes tools in the system prompt, and parses calls from the reply."""

    prompt: PromptSpec

    def build_system_prompt(self, trace: Trace, tools: tuple[ToolSpec, ...]) -> str:
        instructions = INSTRUCTIONS_TEMPLATE.format(
            turn="one Thought line and one Action line" if self.prompt.has_thoughts else "one Action line",
            instructions=self.prompt.text_instructions or self.prompt.instructions,
            actions="\n".join(map(_describe_tool, tools)),
        )
        examples = [
            f"Example:\n{FEW_SHOT_EXAMPLES[tool.name]}" for tool in tools if tool.name in FEW_SHOT_EXAMPLES
        ]
        lines = join_paragraphs(instructions, *examples).splitlines()
        if not self.prompt.has_thoughts:
            lines = [line for line in lines if not line.startswith("Thought:")]
        return compose_system_prompt(trace, "\n".join(lines), tools)

    def build_request(self, trace: Trace, last_call: bool) -> Request:
        messages = build_history_messages(trace, "Question: {}", "Action: Finish[{}]")
        messages.append(Message("user", f"Question: {trace.started.question}"))
        for step in trace.all_steps:
            results = [
                f"Observation: {format_observation(trace, step, observation)}"
                for observation in step.observations
            ]
            messages += [
                Message("assistant", _format_step_reply(step, trace.prompt.tools)),
                Message("user", "\n".join(results) or CONTINUE_PROMPT),
            ]
        if last_call:
            messages[-1].text += f"\n\n{FINAL_ANSWER_PROMPT} Use Finish[answer]."
        # The stop sequence prevents the model from hallucinating the tool's result.
        return Request(get_system_prompt(trace), messages, stop=("\nObservation:",))

    def parse_reply(self, reply: Reply, trace: Trace, last_call: bool) -> Thought:
        parsed = parse_react_text(reply.text)
        text = join_paragraphs(reply.reasoning, parsed.thought)
        if parsed.answer:
            return Thought(text=text, answer=parsed.answer)
        if last_call:
            # No step remains to correct the format, so unlabelled text is accepted as the answer.
            return Thought(text=text) if parsed.tool else Thought(text="", answer=parsed.thought or None)
        if not parsed.tool:
            return Thought(text=text, problem=TRUNCATED_REPLY_MESSAGE if reply.cut_off else NO_ACTION_MESSAGE)
        call = parse_action(f"call_{len(trace.all_steps) + 1}", parsed.tool, parsed.input, trace.prompt.tools)
        if reply.cut_off:
            call = replace(call, problem=TRUNCATED_REPLY_MESSAGE)
        return Thought(text=text, calls=(call,))

    def preview_reply(self, trace: Trace) -> PartialReply:
        thought, answer = parse_partial_react_text(trace.draft)
        if not answer and "thought" not in trace.draft[:MAX_LABEL_CHARACTERS].lower():
            return PartialReply(trace.draft_reasoning, unclassified=thought)  # See `last_call` above.
        return PartialReply(join_paragraphs(trace.draft_reasoning, thought), answer)


def _describe_tool(tool: ToolSpec) -> str:
    name, properties = get_action_name(tool.name), tool.parameters.get("properties", {})
    line = f"{name}[{tool.main_parameter or ''}]: {' '.join(tool.description.split())}"
    if len(properties) > 1:
        schema = {key: value for key, value in tool.parameters.items() if key != "additionalProperties"}
        line += f" For more arguments than the first, put a JSON object in the brackets: {json.dumps(schema)}"
    return line


def _format_step_reply(step: Step, tools: tuple[ToolSpec, ...]) -> str:
    """Return the reply in canonical form, so that the model does not imitate its own format errors."""
    lines = [f"Thought: {step.thought}"] if step.thought else []
    lines += [f"Action: {format_action(call, tools)}" for call in step.actions]
    return "\n".join(lines) or "(nothing usable)"
