import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import ToolError
from agent.settings import load_settings
from agent.toolbox.builtin.create_tool import create_tool
from agent.toolbox.generated import (
    GeneratedTool,
    delete_generated_tool,
    load_generated_tools,
    read_generated_tool,
    save_generated_tool,
)
from agent.workspace import Workspace

REVERSE_CODE = "def reverse(text: str) -> str:\n    return text[::-1]"
REVERSE_DEFINITION = {"name": "reverse", "description": "Reverse a string.", "code": REVERSE_CODE}


def test_created_tool_is_callable_and_persists_across_processes(context):
    assert create_tool.call(REVERSE_DEFINITION, context).created_tool == "reverse"
    (tool,) = load_generated_tools(context.workspace)
    assert (tool.origin, tool.spec.description) == ("written by the agent", "Reverse a string.")
    assert tool.call({"text": "hello world"}, context).text == "dlrow olleh"
    script = (
        "import sys; from agent.settings import load_settings; from agent.workspace import Workspace;"
        "from agent.toolbox.generated import load_generated_tools;"
        "[tool] = load_generated_tools(Workspace(load_settings()));"
        "print(tool.spec.name, 'pydantic_monty' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "reverse False\n"


def test_generated_tool_is_visible_only_to_its_owner(workspace):
    save_generated_tool(workspace, **REVERSE_DEFINITION)
    assert len(load_generated_tools(workspace)) == 1
    assert load_generated_tools(replace(workspace, owner="another")) == []


def test_failed_save_keeps_previous_version(workspace):
    save_generated_tool(workspace, **REVERSE_DEFINITION)
    with pytest.raises(ToolError):
        save_generated_tool(workspace, "reverse", "Broken.", "def reverse(:")
    assert read_generated_tool(workspace, "reverse") == GeneratedTool(**REVERSE_DEFINITION)


def test_save_replaces_existing_tool(workspace, context):
    save_generated_tool(workspace, **REVERSE_DEFINITION)
    save_generated_tool(workspace, "reverse", "Reverse in upper case.", REVERSE_CODE + ".upper()")
    assert load_generated_tools(workspace)[0].call({"text": "ab"}, context).text == "BA"


def test_delete_removes_tool(workspace):
    save_generated_tool(workspace, **REVERSE_DEFINITION)
    delete_generated_tool(workspace, "reverse")
    assert (load_generated_tools(workspace), read_generated_tool(workspace, "reverse")) == ([], None)


def test_schema_is_derived_from_annotations(workspace, context):
    code = '''
        def _double(n): return 2 * n
        def scale(numbers: List[int], context: "str | None" = None, *, mode: Literal["a", "b"] = "a"):
            """Args:
                numbers: What to double.
            """
            return [_double(n) for n in numbers], context, mode
    '''.replace('"""Args:', '"""Scale.\n\n            Args:')
    tool = save_generated_tool(workspace, "double_all", "Double numbers.", code)
    assert tool.spec.parameters["required"] == ["numbers"]
    assert tool.spec.parameters["properties"] == {
        "numbers": {"type": "array", "items": {"type": "integer"}, "description": "What to double."},
        "context": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
    }
    assert tool.call({"numbers": ["1", 2]}, context).text == '[[2, 4], null, "a"]'
    with pytest.raises(ToolError, match="Bad arguments"):
        tool.call({"numbers": "many"}, context)


def test_save_strips_code_fence(workspace):
    save_generated_tool(workspace, **REVERSE_DEFINITION | {"code": f"```python\n{REVERSE_CODE}\n```\n"})
    assert read_generated_tool(workspace, "reverse").code == REVERSE_CODE


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"name": "Create_tool"}, "already a tool named create_tool"),
        ({"name": "../up"}, "another name"),
        ({"name": "Finish"}, "another name"),
        ({"description": " "}, "what the tool does"),
        ({"code": "def reverse(text)\n  pass"}, "SyntaxError in line 1"),
        ({"code": "text[::-1]"}, "must define"),
        ({"code": f"import requests\n{REVERSE_CODE}"}, "no module requests.*http_request"),
        ({"code": "def reverse(*texts): pass"}, r"without \*args"),
        ({"code": "def reverse(a, a): pass"}, "different names"),
        ({"code": "def reverse(text: open('ran', 'w')): pass"}, "plain type"),
        ({"code": "def reverse(text=open('ran', 'w')): pass"}, "literal value"),
        ({"code": f"open('ran', 'w')\n{REVERSE_CODE}"}, "PermissionError"),
        ({"code": f"http_request('nowhere')\n{REVERSE_CODE}"}, "only inside the function"),
        ({"code": REVERSE_CODE + " + text" * 2000}, "nested too deeply"),
        ({"code": REVERSE_CODE + "#" * 20_000}, "over 20,000"),
    ],
)
def test_save_rejects_invalid_tool_without_side_effects(workspace, tmp_path, overrides, expected_message):
    with pytest.raises(ToolError, match=expected_message):
        save_generated_tool(workspace, **REVERSE_DEFINITION | overrides)
    assert load_generated_tools(workspace) == []
    assert not (tmp_path / "ran").exists()


ANNOTATIONS = st.recursive(
    st.sampled_from(["int", "None", "list", "dict", "Optional", "Literal", "Any", "'str'", "3", "...", "()"]),
    lambda children: st.builds(
        str.format, st.sampled_from(["{}[{}]", "{} | {}", "({}, {})"]), children, children
    ),
    max_leaves=4,
)


@given(ANNOTATIONS)
def test_any_annotation_yields_schema_or_tool_error(annotation):
    code = f"def probe(value: {annotation}): pass"
    try:
        tool = save_generated_tool(Workspace(load_settings()), "probe", "Probe.", code)
    except ToolError as error:
        assert "plain type" in str(error)
    else:
        assert tool.spec.main_parameter == "value"


def test_create_tool_is_unavailable_when_disabled_or_scored(workspace, context):
    assert "http_request" in create_tool.get_instructions(workspace)
    for restricted_workspace in (
        Workspace(load_settings(enable_tool_creation=False)),
        replace(workspace, is_scored=True),
    ):
        assert create_tool.get_instructions(restricted_workspace) is None
        with pytest.raises(ToolError, match="off"):
            create_tool.call(REVERSE_DEFINITION, replace(context, workspace=restricted_workspace))
