import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.protocols.text_parser import ParsedReply, parse_partial_react_text, parse_react_text
from tests.support.shared import read_shared_rows

ANSWER_WITH_CODE = (
    "Use this:\n\n```python\nrows[0] = [1, [2]]\nObservation: kept\n```\n\n| a | b |\n|---|---|\n| [1] | 2 |"
)
ANSWER_WITH_LABELS = "ReAct repeats:\n- **Thought**: plan\n- **Action**: Search[x]\n- **Observation**: read"


def test_parser_handles_recorded_replies():
    for row in read_shared_rows("data/react_turns.jsonl"):
        parsed = parse_react_text(row["text"])
        expected = {
            "action": (row["tool"], row["input"], None),
            "answer": (None, "", row["input"]),
            "malformed": (None, "", None),
        }
        assert (parsed.tool, parsed.input, parsed.answer) == expected[row["kind"]], row["text"]
        assert not re.search(r"(Thought|Action|Observation) ?\d*:|\A```|```\Z", parsed.thought), row["text"]


@pytest.mark.parametrize(
    "text",
    [
        "Thought: Add.\nAction: Calculate[2+2]",
        "Thought 12: Add.\r\nAction 12: Calculate [ 2+2 ].",
        "**Thought:** Add.\n**Action:** `Calculate[2+2]`",
        "**Thought 1**: Add.\n\n**Action 1**: **Calculate**[2+2]",
        "1. Thought: Add.\n2. Action: Calculate[2+2]",
        "### thought:\nAdd.\n### ACTION:\n```\nCalculate[2+2]\n```",
        "Add. Action: Calculate[2+2]",
        "Add.\nCalculate[2+2]",
        "Assistant: Thought: Add.\nAction: Calculate[2+2]",
        'Add.\nAction: Calculate("2+2")',
        "Add.\nAction: Calculate Action Input: 2+2",
        "Add.\n**Action:** Calculate\n**Action Input:** `2+2`\n**Observation:** 5",
        "Add.\nAction: Calculate\nAction Input:\n```text\n2+2\n```\nThen I will know.",
        "```\nThought: Add.\nAction: Calculate\nAction Input: 2+2\n```",
        "Add.\nAction: Calculate[2+2]\nObservation: 5]\nAction: Finish[5]",
        "Add.\nAction: Calculate[2+2] Observation: 5",
        '{"thought": "Add.", "action": "Calculate", "action_input": "2+2"}',
        'Add.\n```json\n{"name": "Calculate", "arguments": "2+2"}\n```',
    ],
)
def test_parser_accepts_action_syntax_variants(text):
    assert parse_react_text(text) == ParsedReply("Add.", "Calculate", "2+2")


@pytest.mark.parametrize(
    "answer",
    [
        ANSWER_WITH_CODE,
        ANSWER_WITH_LABELS,
        "(0, 1] is half open",
        "[0, 1) is too",
        "[a](b) and [c]",
        "**42**",
        "AI: a field",
    ],
)
@pytest.mark.parametrize(
    "template",
    [
        "Action: Finish[%s]",
        "Finish[%s]\nObservation: Done [1].",
        "Final Answer: %s",
        "Final Answer: %s\nQuestion: And next?\nThought: More.",
        "Action: None\nAction Input: N/A\nFinal Answer: %s",
        "Action: Finish\nAction Input: %s",
        "Action: Final Answer: %s",
    ],
)
def test_parser_preserves_complete_answer(template, answer):
    assert parse_react_text("Thought: I know.\n" + template % answer) == ParsedReply("I know.", answer=answer)


@pytest.mark.parametrize(
    "suffix",
    [
        "",
        "Action: None",
        "Action: None[]",
        "Action: Search[Ray Char",
        "Action: Finish[]",
        'Action: {"action": "Search", "action_input": "Ray',
        "Observation: It is 5.\nAction: Finish[5]",
        "Action: None\nObservation: It is 5.\nFinal Answer: 5",
    ],
)
def test_parser_returns_only_thought_for_unusable_reply(suffix):
    assert parse_react_text(f"Thought: Hmm.\n{suffix}") == ParsedReply("Hmm.")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Thought 1: I add them.\nAction 1: Calculate[2+2]\nObservation 1: 4", ""),
        ("**Thought:** I add them.\n**Action:** Finish[It is 4.\n- So there]", "It is 4.\n- So there"),
        ("I add them. Action: Finish[4]", "4"),
        ("I add them.\nFinish[4]", "4"),
        ("```\nThought: I add them.\nFinal Answer: 4\nObservation: right", "4"),
        ('I add them.\n```json\n{\n  "action": "Calculate",\n  "action_input": "2+2"\n}\n```', ""),
    ],
)
def test_partial_parser_returns_only_prefixes_of_thought_and_answer(text, answer):
    for length in range(len(text) + 1):
        partial_thought, partial_answer = parse_partial_react_text(text[:length])
        assert "I add them.".startswith(partial_thought), text[:length]
        assert answer.startswith(partial_answer), text[:length]
    assert parse_partial_react_text(text) == ("I add them.", answer)


def test_partial_parser_returns_incomplete_answer():
    draft = "Thought: Done.\nAction: Finish[It was Ray Ch"
    assert parse_partial_react_text(draft) == ("Done.", "It was Ray Ch")


REPLY_FRAGMENTS = [
    "Thought:",
    "Action:",
    "Action Input:",
    "Final Answer:",
    "Observation:",
    "Finish[",
    "Search[",
    "None",
]
REPLY_FRAGMENTS += ['{"action":', '"input":', "```", "**", "\n", " ", *'[]{}()"x1.']


@given(st.lists(st.sampled_from(REPLY_FRAGMENTS)).map("".join))
def test_parser_returns_at_most_one_directive(text):
    parsed = parse_react_text(text)
    assert parsed.tool is None or parsed.answer is None
    assert all(part in text for part in parse_partial_react_text(text)[1].split())


@given(st.text(st.sampled_from('ab []"\n:*'), min_size=1).map(str.strip).filter(lambda text: "[" not in text))
def test_parser_round_trips_action_input(argument):
    assert parse_react_text(f"Action: Text[{argument}]\nObservation: x]").input == argument
