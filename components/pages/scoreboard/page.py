"""The page's layout: the sidebar, and either the form or the results of one scoreboard."""

import time

import streamlit as st

from agent.evaluation.scoreboard import Scoreboard, list_scoreboards
from components.escaping import escape_markdown, render_error
from components.pages.scoreboard.form import render_scoreboard_form
from components.pages.scoreboard.results import render_scoreboard
from components.session import state
from components.widgets.model_settings import render_connection_section, render_model_selectors

MAX_LISTED_SCOREBOARDS = 8


def render_page() -> None:
    """Render the scoreboard that the query parameter `board` identifies, or else the form for a new one."""
    workspace, requested_id = state.get_workspace(), st.query_params.get("board")
    scoreboards = list_scoreboards(workspace)
    open_scoreboard = next((scoreboard for scoreboard in scoreboards if scoreboard.id == requested_id), None)
    with st.sidebar:
        render_model_selectors()
        render_connection_section()
        st.button("New scoreboard", icon=":material/add:", width="stretch", on_click=st.query_params.clear)
        _render_scoreboard_list(scoreboards, open_scoreboard)
    # Each view has its own position, which `st.empty` clears at once, so no stale elements remain visible.
    form_container, results_container = (
        (st.empty(), st.container()) if open_scoreboard else (st.container(), st.empty())
    )
    if open_scoreboard:
        with results_container:
            render_scoreboard(workspace, open_scoreboard)
        return
    with form_container:
        if requested_id:
            render_error("That scoreboard was not found. It may have been deleted. Start a new one below.")
        render_scoreboard_form(workspace)


def _render_scoreboard_list(scoreboards: list[Scoreboard], open_scoreboard: Scoreboard | None) -> None:
    if not scoreboards:
        return
    st.caption("Your scoreboards")
    show_all = len(scoreboards) > MAX_LISTED_SCOREBOARDS and st.toggle(f"Show all {len(scoreboards):,}")
    button_container = st.container(gap="xxsmall")
    for scoreboard in scoreboards if show_all else scoreboards[:MAX_LISTED_SCOREBOARDS]:
        timestamp = time.strftime("%d %b, %H:%M", time.localtime(scoreboard.created))
        button_container.button(
            f"{escape_markdown(scoreboard.title)} :gray[:small[· {escape_markdown(timestamp)}]]",
            key=f"open-chat-board-{scoreboard.id}",  # page.css left-aligns buttons with this key prefix.
            type="secondary" if scoreboard == open_scoreboard else "tertiary",
            width="stretch",
            on_click=st.query_params.from_dict,
            args=({"board": scoreboard.id},),
        )
