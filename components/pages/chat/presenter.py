"""The presenter view: slides in large type, without the sidebar or the top bar."""

import streamlit as st
from markupsafe import Markup

from components.rendering.elements import ViewOptions, render_button
from components.rendering.markup import EMPTY_HTML, build_html

# Every size on the page is relative to the root's, so all type scales together.
STYLE_HTML = Markup("""<style>
html:root { font-size: clamp(16px, min(1.55vw, 2.75vh), 44px); --top-bar-height: 0rem; }
.stApp :is(.stSidebar, .stAppHeader, .st-key-attachments, .st-key-toolbar > :first-child) { display: none; }
.stApp :is(.stMainBlockContainer, [data-testid="stBottomBlockContainer"]) { max-width: none; }
.stApp .tl-present { top: 0.2rem; }
.tl-present:not(:has(h1))::before { content: "Thoughtline"; font-weight: 700; margin-right: 0.6em; }
.tl-controls { padding-right: 19rem; }
.stApp .tl .tl-assistant-name { max-width: 12rem; }
@media (max-width: 640px) { .tl-controls { padding: 2.6rem 0 0.3rem; } }
</style>""")
# A phone's top bar fits only one name.
ASSISTANT_STYLE_HTML = Markup(
    "<style>@media (max-width: 767px) { .stApp .stAppHeader::before { display: none; } }</style>"
)


def is_enabled() -> bool:
    """Return whether the URL has the `present` query parameter."""
    return "present" in st.query_params


def render_top_bar(assistant_name: str) -> None:
    """Render `assistant_name`, the button that enters or leaves the presenter view, and the view's CSS."""
    command, label = ("leave_presenter", "Leave (Esc)") if is_enabled() else ("present", "Present")
    button = render_button(ViewOptions("", show_buttons=True), command, label)
    style = STYLE_HTML if is_enabled() else EMPTY_HTML
    heading = EMPTY_HTML
    if assistant_name:
        heading = build_html(t'<h1 class="tl-assistant-name" dir="auto">{assistant_name}</h1>')
        style += ASSISTANT_STYLE_HTML
    st.html(build_html(t'<div class="tl tl-present">{heading}{button}{style}</div>'))
