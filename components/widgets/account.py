"""A visitor's account controls: sign-in, sign-out and the remaining quota."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agent.runtime.quota import get_remaining_quota
from components.escaping import escape_markdown
from components.session import identity, state


def render_visitor_page(page: st.Page) -> None:
    """Render `page` with the account controls, or the sign-in page if sign-in is required."""
    if identity.is_sign_in_required():
        _render_sign_in_page()
        return
    quota_placeholder = _render_account_section()
    _render_quota(quota_placeholder)
    page.run()
    _render_quota(quota_placeholder)  # The scoreboard page returns after its runs have used quota.


def _render_sign_in_page() -> None:
    st.title("Thoughtline")
    st.write("Sign in to watch an AI agent think, use tools and answer. Your chats stay private to you.")
    for provider in identity.list_login_providers():
        label = f"Sign in with {provider.title()}" if provider else "Sign in"
        st.button(
            escape_markdown(label),
            type="primary",
            icon=":material/login:",
            on_click=st.login,
            args=(provider,),
        )


def _render_account_section() -> DeltaGenerator:
    """Render the top of the sidebar, and return the placeholder for the quota."""
    with st.sidebar, st.container(gap="xsmall"):
        if identity.list_login_providers():
            display_name = st.user.get("name") or st.user.get("email") or st.user.get("sub")
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(escape_markdown(f"Signed in as {display_name}"))
                st.button("Sign out", size="small", on_click=_sign_out_visitor)
        elif not identity.has_cookie():
            st.warning(
                "This browser refuses cookies, so a reload will lose your chats. Allow them for this site."
            )
        return st.empty()


def _render_quota(placeholder: DeltaGenerator) -> None:
    remaining_quota = get_remaining_quota(state.get_workspace())
    placeholder.caption(
        escape_markdown(f"Left today: {remaining_quota.tokens:,} tokens and ${remaining_quota.cost:.2f}"),
        help="Questions stop when either runs out. Both are renewed at midnight UTC.",
    )


def _sign_out_visitor() -> None:
    state.clear_api_keys()
    st.logout()
