"""The turn in which the model chooses its next action."""

import re

from agent.models.base import Request
from agent.protocols.actions import get_action_name
from agent.protocols.guided.examples import (
    AFTER_ANY_TOOL,
    AFTER_ENOUGH_READING,
    FINISH,
    FIRST_TURNS,
    LATER_TURNS,
    TEXT,
    WEATHER,
    Example,
)
from agent.protocols.guided.forms import answer_rule
from agent.protocols.guided.grammar import grammar, literal, one_of
from agent.protocols.guided.notes import findings, format_context, prompt
from agent.protocols.guided.options import calls_made, has_read_enough, input_rules, lacks_a_place
from agent.protocols.guided.priming import primed
from agent.protocols.prompt_parts import join_paragraphs
from agent.trace import Trace
from agent.values import ToolSpec

RULES = "Choose the next action for the question. Never answer from memory. The actions are:"
TURN = re.compile(r"(?:Thought: (?P<thought>.*?)(?:\n|$))?(?:Action: (?P<name>[^\[]*)\[(?P<input>(?s:.*)))?")


def instructions(tools: tuple[ToolSpec, ...]) -> str:
    return "\n".join([RULES, *map(_describe, tools), f"{FINISH}[answer]: Give the answer."])


def choice_request(trace: Trace, thoughts: bool, last_call: bool) -> Request:
    tools, form, calls = trace.prompt.tools, trace.started.answer_form, calls_made(trace)
    rules = {} if last_call else input_rules(trace, thoughts)
    if calls or last_call:
        if not lacks_a_place(trace, rules):
            rules[FINISH] = answer_rule(form)
        examples = LATER_TURNS.get(calls[-1].name if calls else "", AFTER_ANY_TOOL)
        if has_read_enough(trace, rules):
            examples = AFTER_ENOUGH_READING
        taught = {*rules}
    else:
        if not (form and rules):  # With nothing to read, the answer gets a turn of its own.
            rules[FINISH] = '""'
        examples, taught, form = FIRST_TURNS, {*rules, *(tool.name for tool in tools)}, ""
        if not taught & {example.action for example in examples} - {FINISH}:
            taught = set()  # With only Finish to copy, the model would never try a tool.
    shown = [
        (prompt(example.notes, example.question), _write(example, thoughts, brief=bool(form)))
        for example in examples
        if example.action in taught
    ]
    notes = join_paragraphs(form, *(tool.briefing for tool in tools), format_context(trace), findings(trace))
    thought = '"Thought: " thought "\\n"' if thoughts else ""
    action = one_of(f"{literal(f'{_name(name)}[')} {rule}" for name, rule in rules.items())
    held = grammar(f'{thought} "Action: " {action} "]"')
    return primed(trace.prompt.system, shown, prompt(notes, trace.started.question), held)


def split_choice(text: str) -> tuple[str, str, str]:
    """The thought, the action's name and its input, as far as they are written."""
    turn = TURN.match(text)
    assert turn
    return (
        (turn["thought"] or "").strip(),
        turn["name"] or "",
        (turn["input"] or "").removesuffix("]").strip(),
    )


def _write(example: Example, thoughts: bool, brief: bool) -> str:
    action = f"Action: {_name(example.action)}[{(not brief and example.sentence) or example.input}]"
    return f"Thought: {example.thought}\n{action}" if thoughts else action


def _name(tool: str) -> str:
    return tool.capitalize() if tool in (WEATHER, TEXT) else get_action_name(tool)


def _describe(tool: ToolSpec) -> str:
    return f"{_name(tool.name)}[{tool.main_parameter}]: {tool.description.splitlines()[0]}"
