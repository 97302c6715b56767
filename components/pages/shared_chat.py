"""Share links: the dialog that creates and revokes one, and the read-only page that it opens."""

from dataclasses import replace
from urllib.parse import urlencode, urljoin

import streamlit as st

from agent.errors import NotFoundError, ThoughtlineError
from agent.runtime import archive, chats
from agent.store.store import ChatRow
from agent.workspace import Workspace
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.rendering.markup import join_html
from components.rendering.turn import render_static_turns
from components.server import mode
from components.session import state
from components.widgets.live_view import render_html

QUESTIONS_PER_PAGE = 20


@st.dialog("Share this chat", on_dismiss="rerun")
@catch_and_render_errors()
def render_share_dialog(chat: ChatRow) -> None:
    """Show the share link of `chat` with a button to revoke it, or a button to create one."""
    workspace = state.get_workspace()
    store, chat_key = workspace.store, (workspace.owner, chat.id)
    st.write(
        "Anyone with the link can read this chat without signing in: every question, step and answer, "
        "later ones too, and whatever the steps quote from your files. They can change nothing, and "
        "your memories are left out."
    )
    try:
        if token := store.get_share_token(*chat_key):
            st.code(_build_share_url(token), language=None, wrap_lines=True)
            if st.button("Revoke the link", icon=":material/link_off:"):
                store.unshare_chat(*chat_key)
                st.rerun(scope="fragment")
        elif st.button("Make a read-only link", type="primary", icon=":material/link:"):
            store.share_chat(*chat_key)
            st.rerun(scope="fragment")
    except ThoughtlineError as error:
        render_error(error)


def _build_share_url(token: str) -> str:
    base_path = st.get_option("server.baseUrlPath").strip("/")
    path = f"/{base_path}/shared" if base_path else "/shared"
    return urljoin(st.context.url or "", f"{path}?{urlencode({'link': token})}")


def render_page() -> None:
    """Render the chat whose share token is in the `link` query parameter.

    Raises:
        NotFoundError: The token is unknown or revoked.
    """
    workspace = Workspace(mode.get_settings())
    share = workspace.store.get_shared_chat(st.query_params.get("link", ""))
    chat = share and workspace.store.get_chat(share.owner, share.chat_id)
    if not share or not chat:
        raise NotFoundError("This share link is invalid, or has been revoked. Ask its sender for a new one.")
    st.subheader(escape_markdown(chat.title), anchor=False)
    st.caption("A read-only view of someone's chat. Reload the page to see what has happened since.")
    runs_by_question = chats.group_runs_by_turn(workspace.store.list_runs(share.owner, chat.id))
    pages = [
        runs_by_question[start : start + QUESTIONS_PER_PAGE]
        for start in range(0, len(runs_by_question), QUESTIONS_PER_PAGE)
    ]
    page_number = st.selectbox("Part", range(1, len(pages) + 1), width=120) if len(pages) > 1 else 1
    rows = [row for run_rows in pages[page_number - 1] for row in run_rows] if pages else []
    redacted_archive = archive.build_archive(replace(workspace, owner=share.owner), "", rows)
    render_html(
        join_html(render_static_turns(redacted_archive.comparisons, f"shared-{page_number}")), "turns"
    )
