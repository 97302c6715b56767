"""A minimal MCP server. Its transport is stdio, or streamable HTTP with `--http PORT`."""

import argparse

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("calculator", log_level="WARNING")
Number = int | float  # Integers keep arbitrary precision, which `float` alone would lose.


@server.tool()
def add(a: Number, b: Number) -> Number:
    """Add two numbers."""
    return a + b


@server.tool()
def subtract(a: Number, b: Number) -> Number:
    """Subtract b from a."""
    return a - b


@server.tool()
def multiply(a: Number, b: Number) -> Number:
    """Multiply two numbers."""
    return a * b


@server.tool()
def divide(a: Number, b: Number) -> Number:
    """Divide a by b."""
    if b == 0:
        raise ToolError("Cannot divide by zero.")
    return a // b if a % b == 0 else a / b


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--http", type=int, metavar="PORT", help="listen at http://127.0.0.1:PORT/mcp")
    if port := parser.parse_args().http:
        server.run("streamable-http", port=port)
    else:
        server.run()
