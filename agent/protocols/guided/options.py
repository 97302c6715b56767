"""The actions that are of use now. Offered the others too, a small model goes round in circles."""

import re

from agent.protocols.actions import format_action_input
from agent.protocols.guided.examples import CALCULATOR, DOCUMENTS, LOOKUP, SEARCH, SOLVE, TEXT, WEATHER
from agent.protocols.guided.grammar import arguments, literal, one_of, takes_text
from agent.protocols.guided.notes import findings
from agent.text.proper_nouns import score_phrases
from agent.text.tokenization import extract_stems
from agent.trace import Trace
from agent.values import Call, ToolSpec

MOST_SEARCHES = 2
ONE_SUM_CHARACTERS = 100  # A small model cannot turn a longer question into one expression.
QUESTION_TAIL = 1_000  # A long message usually ends with what it asks.
CLAUSE_END = re.compile(r"[\n,;:()\"?]|(?<=[a-z]{2})\. ")
QUOTED = re.compile(r"""(?<!\w)['"‘“].+?['"’”](?!\w)""")
NUMBER = re.compile(r"\d+(?:\.\d+)?")
ARITHMETIC = re.compile(
    r"[+*/^×÷%]|\b(times|half|twice|double|triple|plus|minus|add|subtract|multipl\w+|divide\w*|sum|total|"
    r"combined|difference|average|percent\w*|ratio|root|squared?|cubed?|convert|calculate|"
    r"how (old|long|much)|how many (more|fewer|years|months|days))\b",
    re.IGNORECASE,
)
TEXT_TALK = re.compile(
    r"\b(revers\w+|backwards?|flip|palindrome|spell\w*|capitali[sz]e|capitals|(upper|lower)[ -]?case|"
    r"length of|(string|text|word|letter|character|sentence|phrase)s?)\b",
    re.IGNORECASE,
)
WEATHER_TALK = re.compile(
    r"['’]s\b|\b(weather|forecast|temperature|degree|humid|warm|hot|cold|cool|rain|wet|snow|sun|cloud|wind)\w*|"
    r"\b(like|now|today|tomorrow|city|place)\b",
    re.IGNORECASE,
)


def calls_made(trace: Trace) -> list[Call]:
    return [call for step in trace.all_steps for call in step.actions]


def input_rules(trace: Trace, thoughts: bool) -> dict[str, str]:
    """For each action but Finish that the model may take, the grammar of its input."""
    if trace.all_steps and trace.all_steps[-1].reply.problem:
        return {}  # Offered the same again, the model would write the same unusable turn.
    calls = calls_made(trace)
    made = [(call.name, call.arguments) for call in calls]
    if made and made[-1] in made[:-1]:
        return _after_a_repeat(trace, calls)
    rules = {tool.name: rule for tool in trace.prompt.tools if (rule := _input_rule(trace, tool, calls))}
    if thoughts and not calls and CALCULATOR in rules:
        rules[SOLVE] = '""'
        if len(trace.started.question) > ONE_SUM_CHARACTERS:
            del rules[CALCULATOR]
    return rules


def lacks_a_place(trace: Trace, rules: dict[str, str]) -> bool:
    """Whether the question pairs the one place looked up with another, whose weather would be invented."""
    places = [
        format_action_input(call, trace.prompt.tools) for call in calls_made(trace) if call.name == WEATHER
    ]
    if len(places) != 1 or WEATHER not in rules:
        return False
    place, link = re.escape(places[0]), " (and|or|than)( in)? "
    return bool(re.search(rf"{place}{link}[A-Z]|[A-Z]\w+{link}{place}", trace.started.question))


def has_read_enough(trace: Trace, rules: dict[str, str]) -> bool:
    """Whether reading is likely to end in the answer: no sum is due, and no lone page may lead to another."""
    calls = calls_made(trace)
    if not calls or calls[-1].name not in (SEARCH, LOOKUP) or CALCULATOR in rules:
        return False
    pages = {
        source.title for step in trace.all_steps for seen in step.observations for source in seen.sources
    }
    return len(pages) > 1 or SEARCH not in rules


def _after_a_repeat(trace: Trace, calls: list[Call]) -> dict[str, str]:
    """Nothing, unless a repeated sum left a number of the question out. The next must open with that."""
    sums = [format_action_input(call, trace.prompt.tools) for call in calls if call.name == CALCULATOR]
    unused = _unused_numbers(trace.started.question[-QUESTION_TAIL:], sums)
    if calls[-1].name != CALCULATOR or not unused:
        return {}
    number = one_of(map(literal, unused))
    return {CALCULATOR: f'(function {number} | {number} " "? operation) sumtail'}


def _input_rule(trace: Trace, tool: ToolSpec, calls: list[Call]) -> str:
    question = trace.started.question[-QUESTION_TAIL:]
    used = [format_action_input(call, [tool]) for call in calls if call.name == tool.name]
    last = calls[-1].name if calls else ""
    failed = bool(calls) and any(seen.error for seen in trace.all_steps[-1].observations)
    if tool.name == CALCULATOR:
        return "sum" if failed or _may_calculate(question, used, last) else ""
    if (tool.name == LOOKUP and last != SEARCH) or (tool.name == last == DOCUMENTS and not failed):
        return ""
    if tool.name == SEARCH and last == WEATHER and not failed and _is_only_about_weather(question):
        return ""
    if tool.name == SEARCH and not used:
        return "query"
    if tool.name == SEARCH:
        opened = [
            seen.sources[0].title for step in trace.all_steps for seen in step.observations if seen.sources
        ]
        names = [name for name in _names(f"{question}\n{findings(trace)}") if name not in (*used, *opened)]
        return one_of(map(literal, names)) if names and len(used) < MOST_SEARCHES else ""
    if tool.name == WEATHER and used and not failed and (named := _names(question)):
        names = [name for name in named if not any(name in place or place in name for place in used)]
        return one_of(map(literal, names)) if names else ""
    if tool.name == TEXT and not (QUOTED.search(question) or TEXT_TALK.search(question)):
        return ""
    if tool.name == TEXT and not failed and len(used) >= max(1, len(QUOTED.findall(question))):
        return ""
    return "line" if takes_text(tool) else arguments(tool)


def _may_calculate(question: str, sums: list[str], last: str) -> bool:
    """After a sum, only if a number of the question is still unused. After reading, only if it asks."""
    if sums:
        return bool(_unused_numbers(question, sums))
    return last not in (SEARCH, LOOKUP, WEATHER, TEXT) or bool(ARITHMETIC.search(question))


def _is_only_about_weather(question: str) -> bool:
    for name in _names(question):
        question = question.replace(name, "")
    return not extract_stems(WEATHER_TALK.sub("", question))


def _unused_numbers(question: str, sums: list[str]) -> list[str]:
    worked = " ".join(sums).replace(",", "")
    return [number for number in NUMBER.findall(question.replace(",", "")) if number not in worked]


def _names(text: str) -> list[str]:
    found = (score_phrases(clause).items() for clause in CLAUSE_END.split(text))
    return list(dict.fromkeys(name for pairs in found for name, likeness in pairs if likeness == 1))
