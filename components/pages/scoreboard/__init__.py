"""The Scoreboard page: configure an evaluation, follow its progress and inspect its results."""

from components.pages.scoreboard.page import render_page

__all__ = ["render_page"]
