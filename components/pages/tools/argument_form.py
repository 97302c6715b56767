"""Form fields for a tool's parameters, generated from their JSON Schema."""

import json
from typing import Any

import streamlit as st

from agent.values import Json, ToolSpec
from components.escaping import escape_markdown

MULTILINE_PARAMETER_NAMES = ("code", "content", "text")


def render_argument_fields(spec: ToolSpec) -> Json:
    """Render a field for each parameter of `spec`. Return the non-empty values, so that defaults apply."""
    required_names = spec.parameters.get("required") or ()
    arguments = {
        name: _render_field(name, schema, name in required_names)
        for name, schema in spec.parameters["properties"].items()
    }
    return {name: value for name, value in arguments.items() if value not in (None, "")}


def _render_field(name: str, schema: Json, is_required: bool) -> object:
    """Render the widget that suits `schema`, and return its parsed value."""
    variants = [variant for variant in (schema, *schema.get("anyOf", ())) if isinstance(variant, dict)]
    type_names = [type_name for variant in variants for type_name in _list_type_names(variant)]
    enum_values = [enum_value for variant in variants for enum_value in variant.get("enum", ())]
    label = escape_markdown(name if is_required else f"{name} (optional)")
    value: object
    if enum_values or ("boolean" in type_names and "string" not in type_names):
        value = st.selectbox(label, enum_values or [True, False], index=None)
    elif "array" in type_names and "string" not in type_names:
        text = st.text_area(label, placeholder="One on each line, or a JSON list")
        value = _parse_array(text, schema)
    else:
        render_input = st.text_area if name in MULTILINE_PARAMETER_NAMES else st.text_input
        placeholder = None if schema.get("default") is None else str(schema["default"])
        text = render_input(label, placeholder=placeholder)
        value = text if "string" in type_names else _parse_json_or_text(text)
    if description := str(schema.get("description", "")):
        st.caption(escape_markdown(description))
    return value


def _list_type_names(schema: Json) -> list[Any]:
    """Return the `type` keyword of `schema`, which may be one name or a list of names, as a list."""
    declared_type = schema.get("type", [])
    return declared_type if isinstance(declared_type, list) else [declared_type]


def _parse_array(text: str, schema: Json) -> list[Any] | None:
    """Parse `text` as a JSON array, or else as one item per line. Return None if it is blank."""
    if isinstance(parsed_value := _parse_json_or_text(text), list):
        return parsed_value
    has_string_items = isinstance(schema.get("items"), dict) and schema["items"].get("type") == "string"
    lines = [line for line in text.splitlines() if line.strip()]
    return [line if has_string_items else _parse_json_or_text(line) for line in lines] or None


def _parse_json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text  # The tool's argument validation reports the error.
