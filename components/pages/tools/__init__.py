"""The Tools page: every tool by origin, the MCP servers, and the saved approvals."""

from components.pages.tools.page import render_page

__all__ = ["render_page"]
