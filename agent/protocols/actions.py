"""Format and parse tool calls in the ReAct paper's notation, Name[input]."""

import json
import re
from collections.abc import Sequence

from agent.values import Call, Json, ToolSpec

REACT_ACTION_NAMES = {"wikipedia_search": "Search", "wikipedia_lookup": "Lookup", "calculator": "Calculate"}


def get_action_name(tool_name: str) -> str:
    """Return the ReAct paper's name for the tool `tool_name`, or else `tool_name` itself."""
    return REACT_ACTION_NAMES.get(tool_name, tool_name)


def format_action_input(call: Call, tools: Sequence[ToolSpec]) -> str:
    """Return the text between the brackets: a sole string argument as it is, and otherwise JSON.

    Args:
        call: The call whose arguments are formatted.
        tools: The available tools, which determine the main parameter.
    """
    main_parameter = next((tool.main_parameter for tool in tools if tool.name == call.name), "input")
    text = call.arguments.get(main_parameter or "")
    if len(call.arguments) == 1 and isinstance(text, str) and not text.lstrip().startswith("{"):
        return text
    return json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ""


def format_action(call: Call, tools: Sequence[ToolSpec]) -> str:
    """Return a call as an action, such as "Calculate[6 * 7]".

    Args:
        call: The call to format, whose tool need not exist.
        tools: The available tools, which determine the main parameter.
    """
    return f"{get_action_name(call.name)}[{format_action_input(call, tools)}]"


def parse_action(call_id: str, name: str, text: str, tools: Sequence[ToolSpec]) -> Call:
    """Return the call that an action denotes. An unknown name is preserved, for the engine to report.

    Args:
        call_id: The ID to assign, since the text format has none.
        name: An action or tool name. Without an exact match, case and punctuation are ignored.
        text: The text between the brackets.
        tools: The tools that `name` may refer to.
    """
    tools_by_name = {key: tool for tool in tools for key in (get_action_name(tool.name), tool.name)}
    tool = tools_by_name.get(name)
    if tool is None:
        tool = {_normalize_name(key): spec for key, spec in tools_by_name.items()}.get(_normalize_name(name))
    if tool is None:
        return Call(call_id, name, {"input": text})
    return Call(call_id, tool.name, parse_action_input(tool, text))


def parse_action_input(tool: ToolSpec, text: str) -> Json:
    """Return the arguments that the text between an action's brackets denotes.

    Args:
        tool: The tool being called, which supplies the name and JSON type of the main parameter.
        text: A JSON object of arguments, or else the value of the main parameter.
    """
    main_parameter = tool.main_parameter
    if main_parameter is None:
        return {}
    try:
        value = json.loads(text, strict=False)
    except ValueError, RecursionError:
        value = text
    properties = tool.parameters["properties"]
    if isinstance(value, dict):
        # Models often call a sole argument "input" or "query", whatever its name.
        is_misnamed = len(value) == 1 and not value.keys() & properties.keys()
        return {main_parameter: next(iter(value.values()))} if is_misnamed else value
    json_type = properties[main_parameter].get("type", "string")
    if json_type == "array" and not isinstance(value, list):
        return {main_parameter: [value]}
    return {main_parameter: text if json_type == "string" else value}


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
