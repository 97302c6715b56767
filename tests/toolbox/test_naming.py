import re
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from agent.protocols.text_parser import parse_react_text
from agent.toolbox.discovery import load_builtin_tools
from agent.toolbox.naming import assign_unique_names

NAMES = st.text("aAé天1_-. ", max_size=3) | st.sampled_from(["Text", "Finish", "Search", "x" * 70, "a_text"])


def make_named_tool(name):
    tool = load_builtin_tools()["text"]
    return replace(tool, spec=replace(tool.spec, name=name))


@given(st.lists(st.tuples(NAMES, NAMES), max_size=8))
def test_assign_unique_names_returns_valid_distinct_names(source_name_pairs):
    tools = assign_unique_names(
        [(source, make_named_tool(name)) for source, name in source_name_pairs], ["text"]
    )
    assert len({name.lower() for name in tools} - {"text", "finish"}) == len(source_name_pairs)
    for name, tool in tools.items():
        assert name == tool.spec.name != "Search" and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name)
        assert parse_react_text(f"Action: {name}[x]").tool == name


def test_assign_unique_names_keeps_valid_name_over_prefixed_name():
    source_tool_pairs = [
        ("my", make_named_tool("text")),
        ("other", make_named_tool("my_text")),
        ("my", make_named_tool("größe-é")),
    ]
    assert list(assign_unique_names(source_tool_pairs, ["text"])) == ["my_text_2", "my_text", "gro_e-e"]
