import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import FileError, InputError, ThoughtlineError
from agent.runtime.assistants.definition import parse_definition, serialize_definition, validate_definition
from tests.support.assistants import format_definition
from tests.support.documentation import get_block

DOTTED_KEYS = "".join(f"key{index}{'.a' * 900} = 1\n" for index in range(20)).encode()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"api_key": "sk-secret-value"}, "no field api_key"),
        ({"base_url": "https://example.org"}, "no field base_url"),
        ({"mcp": {"server": {"command": "sh"}}}, "no field mcp"),
        ({"approvals": ["send_message"]}, "no field approvals"),
        ({"files": ["../secret.txt"]}, "outside the assistant"),
        ({"files": ["data\\..\\..\\secret.txt"]}, "outside the assistant"),
        ({"files": ["/etc/secret.txt"]}, "outside the assistant"),
        ({"files": ["C:secret.txt"]}, "outside the assistant"),
        ({"files": ["tool.py"]}, "must be a file that ends in .pdf"),
        ({"files": ["a/notes.md", "b/Notes.md"]}, "Two files are named notes.md"),
        ({"files": ["a.md", "a.md/b.md"]}, "the directory of another"),
        ({"files": ["é" * 130 + ".md"]}, "more than 255 bytes"),
        ({"model": "/models/private.GGUF"}, "cannot name a model file"),
        ({"strategies": ["react@builtin:../private.gguf"]}, "cannot name a model file"),
        ({"strategies": ["react"] * 5}, "at most 4 items"),
        ({"name": "  "}, "has no name"),
        ({"max_steps": 500}, "max_steps is not valid"),
        ({"provider": "acme"}, "'anthropic'"),
        ({"instructions": "x" * 50_001}, "at most 50000 characters"),
    ],
)
def test_parse_definition_rejects_field_by_name(fields, message):
    with pytest.raises(InputError, match=re.escape(message)) as error_info:
        parse_definition(format_definition(**fields).encode())
    assert "sk-secret-value" not in str(error_info.value)


@pytest.mark.parametrize(
    "data", [b'name = "Open', b"x = " + b"[" * 5_000, DOTTED_KEYS, b"\x00\xff\x00\x01"], ids=len
)
def test_parse_definition_reports_damaged_file(data):
    with pytest.raises(FileError, match=r"assistant\.toml is not"):
        parse_definition(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_parse_definition_reads_file_as_typed(encoding):
    text = 'Name = " Café  desk"\r\nmax-steps = "8"\r\nTools = "sql, documents,"\r\n'
    text += "files = '.\\data\\a.csv'\r\n"
    expected = {"name": "Café desk", "max_steps": 8, "tools": ["sql", "documents"], "files": ["data/a.csv"]}
    assert parse_definition(text.encode(encoding)) == validate_definition(expected)


def test_documented_definition_sets_every_field():
    definition = parse_definition(get_block("assistants.md", "toml").encode())
    assert definition.model_fields_set == type(definition).model_fields.keys()
    assert definition.model_name == "ollama:qwen3:8b"


def test_serialize_definition_keeps_comments_and_drops_cleared_fields():
    previous_data = b'# Owned by support.\nname = "Desk"  # Shown on top.\nmax_steps = 3\n'
    text = serialize_definition(validate_definition({"name": "Desk", "tools": []}), previous_data)
    assert text == '# Owned by support.\nname = "Desk"  # Shown on top.\ntools = []\n'


TEXT = st.text(st.sampled_from("ab \"'\\\n\r\t\x00\x1b\x7f#=[]é退😀\u2028"), max_size=30) | st.text(
    max_size=30
)


@given(TEXT, st.lists(TEXT, max_size=3))
def test_serialized_definition_parses_to_equal_definition(instructions, questions):
    definition = validate_definition({"name": "Desk", "instructions": instructions, "questions": questions})
    assert parse_definition(serialize_definition(definition).encode()) == definition


@given(st.binary(max_size=40), st.integers(0, 80))
def test_parse_definition_raises_only_its_own_errors(noise, index):
    data = format_definition(tools=["sql"], max_steps=3).encode()
    try:
        assert parse_definition(data[:index] + noise + data[index:]).name
    except ThoughtlineError as error:
        assert str(error).endswith(".")
