import json

from hypothesis import given
from hypothesis import strategies as st

from agent.protocols.actions import format_action_input, parse_action, parse_action_input
from agent.values import Call, ToolSpec


def test_parse_action_prefers_exact_name_match():
    tools = [ToolSpec(name, "", {"properties": {"query": {}}}) for name in ("wikipedia_search", "search")]
    assert parse_action("1", "Search", "x", tools).name == "wikipedia_search"
    assert parse_action("1", "search", "x", tools).name == "search"


@given(st.text(), st.none() | st.integers())
def test_action_input_round_trips(word, times):
    spec = ToolSpec("repeat", "", {"properties": {"word": {"type": "string"}, "times": {"type": "integer"}}})
    for text in (word, json.dumps({"a": word})):
        arguments = {"word": text} | ({} if times is None else {"times": times})
        action_input = format_action_input(Call("1", "repeat", arguments), [spec])
        assert parse_action_input(spec, action_input) == arguments
