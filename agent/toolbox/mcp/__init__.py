"""Tools from Model Context Protocol (MCP) servers. The SDK is imported only once a server starts."""

from agent.toolbox.mcp.adapter import McpTool
from agent.toolbox.mcp.config_file import add_server, remove_server
from agent.toolbox.mcp.connection import McpConnection
from agent.toolbox.mcp.pool import close_servers, list_mcp_tools, reconnect_server, sync_servers

__all__ = [
    "McpConnection",
    "McpTool",
    "add_server",
    "close_servers",
    "list_mcp_tools",
    "reconnect_server",
    "remove_server",
    "sync_servers",
]
