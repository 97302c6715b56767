"""Reasoning line by line. `cot` does its own sums; the agent stops at each equals sign to calculate."""

import re
from typing import Literal

from agent.models.base import Request
from agent.protocols.guided.forms import answer_rule
from agent.protocols.guided.grammar import grammar
from agent.protocols.guided.notes import format_context, prompt
from agent.protocols.guided.priming import primed
from agent.trace import Trace

# What a turn writes: the steps up to the next sum, all the steps, or only the answer.
Goal = Literal["sum", "steps", "answer"]

SYSTEM = "Work the question out step by step, one step a line. Then give the answer."
CONCLUSION = "The answer is: "
LINES = 10
SUM = re.compile(r"[$(]*\.?\d[\d\s.,$%()]*([-+*/×÷^]| x )([-+*/×÷^\d\s.,$%()]|x )*[\d)%]$")

EXAMPLES = (
    (
        "Which country is the composer of The Planets from?",
        "The Planets was composed by Gustav Holst.\nGustav Holst was from England.",
        "England",
    ),
    (
        "A shop sells pens for $3 each and notebooks for twice as much. Mia buys 4 pens and 5 notebooks, "
        "and pays with a $50 note. How much change does she get?",
        "A notebook costs twice as much as a pen, so it costs 2 * 3 = 6.\n"
        "Mia buys 4 pens, so the pens cost 4 * 3 = 12.\n"
        "She buys 5 notebooks, so the notebooks cost 5 * 6 = 30.\n"
        "The total cost is 12 + 30 = 42.\n"
        "She pays with $50, so her change is 50 - 42 = 8.",
        "8",
    ),
    (
        "Are the Danube and the Matterhorn both rivers?",
        "The Danube is a river.\nThe Matterhorn is a mountain.",
        "no",
    ),
    (
        "A tank holds 240 litres. Leo uses 25% of the water on Monday and a third of the rest on Tuesday. "
        "He pours what remains into 8-litre cans. How many cans does he fill?",
        "On Monday Leo uses 25% of 240 litres, which is 0.25 * 240 = 60.\n"
        "After Monday, the number of litres left is 240 - 60 = 180.\n"
        "On Tuesday he uses a third of the rest, which is 180 / 3 = 60.\n"
        "After Tuesday, the number of litres left is 180 - 60 = 120.\n"
        "Each can holds 8 litres, so the number of cans is 120 / 8 = 15.",
        "15",
    ),
)


def instructions(form: str) -> str:
    """Told the answer's form beside the question, a small model skips the reasoning, then rambles."""
    if not form or answer_rule(form) == "number":  # The grammar is enough to get a number.
        return SYSTEM
    return f"{SYSTEM} {form}"


def reasoning_request(trace: Trace, begun: list[str], goal: Goal = "steps") -> Request:
    form = trace.started.answer_form
    shown = [(prompt("", question), f"{steps}\n{CONCLUSION}{answer}") for question, steps, answer in EXAMPLES]
    conclusion = f'"{CONCLUSION}" {answer_rule(form)}'
    root = {
        "sum": f'(unsummed "\\n"){{0,3}} (unsummed "=" | {conclusion})',
        "steps": f'(step "\\n"){{{0 if begun else 1},{LINES}}} {conclusion}',
        "answer": conclusion,
    }[goal]
    task = prompt(format_context(trace), trace.started.question)
    opener = '"\\n" ' if begun else ""
    return primed(instructions(form), shown, task, grammar(opener + root), "\n".join(begun))


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning and the answer, which is empty until the conclusion has begun."""
    steps, _, answer = text.partition(CONCLUSION)
    return steps.strip(), answer.strip()


def closing_sum(line: str) -> str:
    """The arithmetic at the end of a line, if it ends in any."""
    found = SUM.search(line[-200:].rpartition(". ")[2])
    return found[0] if found else ""
