"""Bind a widget to a value that is stored outside Streamlit's session state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import streamlit as st


@dataclass
class _WidgetBinding:
    value: object
    # Random, so that a browser that reconnects to a restarted server cannot supply its old value.
    suffix: str = field(default_factory=lambda: uuid4().hex)


def bind_widget(
    name: str, value: object, save_value: Callable[[Any], object], clearable: bool = False
) -> dict[str, Any]:
    """Return `key` and `on_change` for a widget whose value is stored outside Streamlit.

    A keyed widget ignores a new default, so the key changes when anything but the widget changes `value`.

    Args:
        name: The binding's name, which identifies the binding across script runs, and prefixes the widget
            key.
        value: The stored value, which is also the widget's default.
        save_value: The callback that stores the value. It receives only the user's edits, never the state
            of a widget that has been replaced.
        clearable: Whether to set the state to `value`, since a number input is clearable only if its default
            is None.
    """
    bindings: dict[str, _WidgetBinding] = st.session_state.setdefault("bindings", {})
    if name not in bindings or bindings[name].value != value:
        bindings[name] = _WidgetBinding(value)
    binding = bindings[name]
    key = f"{name}-{binding.suffix}"
    if clearable:
        st.session_state[key] = value

    def save_edit() -> None:
        if bindings[name] is binding and st.session_state[key] != binding.value:
            binding.value = st.session_state[key]
            save_value(binding.value)

    return {"key": key, "on_change": save_edit}
