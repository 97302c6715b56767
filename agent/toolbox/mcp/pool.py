"""The MCP connections of this process. Each server starts once, and runs until its entry changes."""

import atexit
import os
import threading
from collections import ChainMap
from pathlib import Path

from agent.errors import ThoughtlineError
from agent.settings import Settings
from agent.toolbox.mcp.adapter import build_mcp_tool
from agent.toolbox.mcp.config import parse_server_config
from agent.toolbox.mcp.config_file import read_server_entries
from agent.toolbox.mcp.connection import McpConnection
from agent.toolbox.tool import Tool

STARTUP_WAIT_TIMEOUT_SECONDS = 15
CLOSE_TIMEOUT_SECONDS = 5


class McpServerPool:
    """One connection per entry in mcp.json, by home directory and server name. It is thread-safe."""

    def __init__(self) -> None:
        self._servers_by_home: dict[Path, dict[str, McpConnection]] = {}
        self._lock = threading.Lock()

    def sync_servers(self, settings: Settings, timeout: float) -> list[McpConnection]:
        """Start and close servers to match mcp.json, and return them in file order.

        Args:
            settings: The configuration, which supplies the home directory, and the keys that ${NAME} can
                refer to.
            timeout: The seconds to wait for each server's startup, counted from when it began.

        Raises:
            SettingsError: mcp.json cannot be read. Its servers are then closed.
        """
        with self._lock:
            previous_servers = self._servers_by_home.pop(settings.home, {})
            servers: dict[str, McpConnection] = {}
            try:
                for name, entry in read_server_entries(settings.home).items():
                    keys = {variable: key.get_secret_value() for variable, key in settings.keys.items()}
                    config = parse_server_config(entry, ChainMap(os.environ, keys))
                    is_unchanged = name in previous_servers and previous_servers[name].config == config
                    servers[name] = (
                        previous_servers.pop(name) if is_unchanged else McpConnection(name, config)
                    )
            finally:
                self._servers_by_home[settings.home] = servers
                for server in previous_servers.values():
                    server.close()
            connections = list(servers.values())  # Copied under the lock, since the next call empties it.
        for server in connections:
            server.wait_for_startup(timeout)
        return connections

    def reconnect_server(self, home: Path, name: str) -> None:
        """Close a server's connection, and start a new one with the same config.

        Args:
            home: The directory of the server's mcp.json.
            name: The server's key in that file. An unknown name is ignored.
        """
        if old_server := self._get_server(home, name):
            old_server.close()
            old_server.join_thread(
                CLOSE_TIMEOUT_SECONDS
            )  # The old server may hold a port or lock that the new server needs.
            with self._lock:
                if self._get_server(home, name) is old_server:
                    self._servers_by_home[home][name] = McpConnection(name, old_server.config)

    def close(self) -> None:
        """Close every connection and wait for its shutdown. A later `sync_servers` starts new ones."""
        with self._lock:
            servers = [server for by_name in self._servers_by_home.values() for server in by_name.values()]
            self._servers_by_home.clear()
        for server in servers:
            server.close()
        for server in servers:
            server.join_thread(CLOSE_TIMEOUT_SECONDS)

    def _get_server(self, home: Path, name: str) -> McpConnection | None:
        return self._servers_by_home.get(home, {}).get(name)


_pool = McpServerPool()


def sync_servers(settings: Settings, wait: bool = True) -> list[McpConnection]:
    """Make the process-wide pool match mcp.json, and return its servers in file order.

    Args:
        settings: The configuration, which supplies the home directory, and the keys that ${NAME} can
            refer to.
        wait: Whether a starting server gets STARTUP_WAIT_TIMEOUT_SECONDS to connect.

    Raises:
        SettingsError: mcp.json cannot be read.
    """
    return _pool.sync_servers(settings, STARTUP_WAIT_TIMEOUT_SECONDS if wait else 0)


def list_mcp_tools(settings: Settings, wait: bool = True) -> list[tuple[str, Tool]]:
    """Return a (server name, tool) pair for each MCP tool.

    Args:
        settings: The configuration, which locates mcp.json. If that file cannot be read, the result is
            empty.
        wait: Whether to wait for a server that is still starting, or to omit its tools.
    """
    try:
        servers = sync_servers(settings, wait)
    except ThoughtlineError:  # registry.list_load_errors reports the error.
        return []
    return [
        (server.name, build_mcp_tool(server, spec, servers))
        for server in servers
        for spec in server.tool_specs
    ]


def reconnect_server(settings: Settings, name: str) -> None:
    """Restart one server of the process-wide pool.

    Args:
        settings: The configuration, which locates mcp.json.
        name: The server's key in that file. An unknown name is ignored.
    """
    _pool.reconnect_server(settings.home, name)


@atexit.register
def close_servers() -> None:
    """Close every server of the process-wide pool."""
    _pool.close()
