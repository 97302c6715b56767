"""Choose one of the user's assistants, or none."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from agent.runtime.assistants.library import list_assistants
from components.session import state
from components.session.widget_binding import bind_widget

ORIGIN_SUFFIXES = {"example": " (example)", "published": " (the host's)"}


def render_assistant_picker(
    name: str,
    assistant_id: str,
    save_value: Callable[[str], object],
    label_visibility: Literal["visible", "collapsed"] = "visible",
) -> None:
    """Render the select box.

    Args:
        name: The name of the widget's binding.
        assistant_id: The selected assistant, or "" for none.
        save_value: The edit callback, which receives an id or "".
        label_visibility: Whether the label takes a line, or is only for screen readers.
    """
    labels = {"": "No assistant"} | {
        assistant.id: assistant.name + ORIGIN_SUFFIXES.get(assistant.origin, "")
        for assistant in list_assistants(state.get_workspace()).values()
    }
    assistant_id = assistant_id if assistant_id in labels else ""  # Another tab may have just deleted it.
    st.selectbox(
        "Assistant",
        list(labels),
        list(labels).index(assistant_id),
        labels.__getitem__,
        label_visibility=label_visibility,
        # A select box keeps showing a renamed option's old label, unless its key changes.
        **bind_widget(f"{name}-{hash(tuple(labels.values())):x}", assistant_id, save_value),
    )
