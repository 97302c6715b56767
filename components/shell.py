"""What all pages share: the stylesheets, the JavaScript bridge and the top-level error handler."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import streamlit as st
from markupsafe import Markup

from agent.errors import ThoughtlineError
from components.escaping import render_error
from components.rendering.stylesheet import read_stylesheet
from components.server import mode, startup

COMPONENTS_DIRECTORY = Path(__file__).parent
READ_ONLY_URL_PATH = "shared"


@cache
def _read_asset(relative_path: str) -> str:
    return (COMPONENTS_DIRECTORY / relative_path).read_text(encoding="utf-8")


def create_lazy_page(module_name: str, **page_options: Any) -> st.Page:
    """Return a page whose module, and so its libraries, are imported only when it is opened.

    Args:
        module_name: A module under components.pages that defines `render_page`.
        **page_options: The keyword arguments for `st.Page`, such as `title` and `url_path`.
    """

    def import_and_render_page() -> None:
        import_module(f"components.pages.{module_name}").render_page()

    return st.Page(import_and_render_page, **page_options)


def render_shell(page: st.Page) -> None:
    """Render `page` with the shared styles, and in shared mode behind the sign-in check."""
    st.html(_render_stylesheets())
    startup.wait_for_preload()
    try:
        is_read_only = page.url_path == READ_ONLY_URL_PATH
        _register_bridge()(
            key="bridge",
            on_command_change=(lambda: None) if is_read_only else _dispatch_command,
            on_refresh_change=lambda: None,  # This trigger only causes a rerun.
        )
        if mode.get_settings().shared and not is_read_only:
            from components.widgets.account import render_visitor_page

            render_visitor_page(page)
        else:
            page.run()
    except ThoughtlineError as error:
        render_error(error)


@cache
def _render_stylesheets() -> Markup:
    css = read_stylesheet() + Markup(_read_asset("page.css") + _read_asset("sidebar.css"))
    return Markup("<style>{}</style>").format(css)


@cache
def _register_bridge() -> Callable[..., object]:
    # A component has one module, so the files share a scope.
    script = "".join(_read_asset(f"scripts/{name}.js") for name in ("drafts", "turn", "bridge"))
    return st.components.v2.component("thoughtline_bridge", js=script)


def _dispatch_command() -> None:
    from components.pages.chat.commands import handle_command

    handle_command(st.session_state.bridge.command or {})
