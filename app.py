"""Thoughtline's pages. Start them with `streamlit run app.py`."""

import streamlit as st

from components import shell
from components.server import startup
from components.session import live_channel


def main() -> None:
    """Declare the pages and render the selected one. Streamlit calls this on each script run."""
    st.set_page_config("Thoughtline", "🧭", layout="wide")  # A Material icon would be fetched from Google.
    pages = [
        shell.create_lazy_page("chat.page", title="Chat", icon=":material/chat:", default=True),
        shell.create_lazy_page(
            "scoreboard", title="Scoreboard", icon=":material/leaderboard:", url_path="scoreboard"
        ),
        shell.create_lazy_page("tools", title="Tools", icon=":material/build:", url_path="tools"),
        shell.create_lazy_page("memory", title="Memory", icon=":material/bookmark:", url_path="memory"),
        shell.create_lazy_page(
            "shared_chat", title="Shared chat", url_path=shell.READ_ONLY_URL_PATH, visibility="hidden"
        ),
    ]
    shell.render_shell(st.navigation(pages, position="top"))


startup.check_working_directory()
app = st.App(
    main, lifespan=startup.manage_lifespan, middleware=startup.MIDDLEWARE, routes=[live_channel.ROUTE]
)

if __name__ == "__main__":  # Streamlit's AppTest runs this file as a plain script.
    main()
