"""Show rendered HTML on a page. `st.html` would remove its formulas (MathML) and charts (SVG)."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from components.session.live_channel import LiveChannel

SCRIPT_PATH = Path(__file__).parents[1] / "scripts" / "live_view.js"


def get_live_channel() -> LiveChannel:
    """Return this session's channel, creating it on first use."""
    if "live_channel" not in st.session_state:
        st.session_state.live_channel = LiveChannel()
    channel: LiveChannel = st.session_state.live_channel
    return channel


def mount_live_view(rerun_when_idle: bool) -> None:
    """Show this session's channel here. With `rerun_when_idle`, the script reruns whenever runs end."""
    data = {"token": get_live_channel().token, "rerunWhenIdle": rerun_when_idle}
    _register_component()(key="live_view_mount", data=data)


def render_html(html: Markup, key: str) -> None:
    """Show HTML that does not change.

    Args:
        html: The output of components.rendering, which is not sanitized again.
        key: The element's key, which must be unique on the page.
    """
    _register_component()(key=key, data={"html": str(html)})


@cache
def _register_component() -> Callable[..., object]:
    script = SCRIPT_PATH.read_text(encoding="utf-8")
    return st.components.v2.component("thoughtline_view", js=script, isolate_styles=False)
