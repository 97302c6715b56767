"""Storage, ordering and limits of long-term memory."""

import pytest

from agent.backends import memory
from agent.errors import ToolError
from agent.settings import load_settings
from agent.workspace import Workspace

FACT = "The user lives in Ghent."


def test_add_fact_moves_duplicate_to_end(workspace):
    for fact in (FACT, "The user lives\nin Bern.", "the user lives in Ghent"):
        memory.add_fact(workspace, fact)
    facts = list(memory.load_facts(workspace).values())
    assert facts == ["The user lives in Bern.", "the user lives in Ghent"]


def test_edit_fact_preserves_order(workspace):
    for fact in ("The user lives in Bern.", FACT):
        memory.add_fact(workspace, fact)
    memory.edit_fact(workspace, next(iter(memory.load_facts(workspace))), "Edited.")
    assert list(memory.load_facts(workspace).values()) == ["Edited.", FACT]


def test_build_instructions_omits_oldest_facts_over_limit(workspace):
    for index in range(12):
        memory.add_fact(workspace, f"Fact {index:02} {'x' * 480}")
    instructions = memory.build_instructions(workspace)
    assert "Fact 11" in instructions and "Fact 04" in instructions
    assert "Fact 03" not in instructions and "4 older" in instructions


def test_add_fact_enforces_max_facts(workspace, monkeypatch):
    monkeypatch.setattr(memory, "MAX_FACTS", 12)
    for index in range(12):
        memory.add_fact(workspace, f"Fact {index}")
    with pytest.raises(ToolError, match="memory is full"):
        memory.add_fact(workspace, FACT)


@pytest.mark.parametrize(
    ("fact", "expected_message"), [(" ", "empty"), ("x" * 501, "at most"), ("It is sk-0123456789", "key")]
)
def test_add_fact_rejects_invalid_text(fact, expected_message):
    workspace = Workspace(load_settings(api_key="sk-0123456789"))
    with pytest.raises(ToolError, match=expected_message):
        memory.add_fact(workspace, fact)
    assert memory.load_facts(workspace) == {}
