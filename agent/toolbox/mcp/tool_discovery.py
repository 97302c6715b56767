"""List an MCP server's tools, with schemas normalized so that every provider accepts them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from agent.errors import LimitError
from agent.text.redaction import redact_secrets
from agent.toolbox.mcp.config import ServerConfig
from agent.values import Json, ToolSpec

if TYPE_CHECKING:
    from mcp import Client, types

MAX_TOOLS = 1_000
MAX_DESCRIPTION_CHARACTERS = 2_000
# A provider may reject a request whose schema has one of these at its root. The server still validates.
UNSUPPORTED_ROOT_KEYWORDS = ("$schema", "anyOf", "oneOf", "allOf", "not", "enum")
STRUCTURAL_KEYWORDS = ("type", "required", "$ref")


async def fetch_tool_specs(client: Client, config: ServerConfig) -> list[ToolSpec]:
    """Return the tools from every page of a server's listing.

    Args:
        client: An open session with the server.
        config: The server's configuration. Its secrets are redacted from descriptions and schemas.

    Raises:
        LimitError: The server lists more than MAX_TOOLS tools or pages.
    """
    tools: dict[str, types.Tool] = {}
    cursors: list[str | None] = [None]
    while True:
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool for tool in page.tools}
        if max(len(tools), len(cursors)) > MAX_TOOLS:
            raise LimitError(f"It lists over {MAX_TOOLS:,} tools. Configure it to offer fewer.")
        if not page.next_cursor or page.next_cursor in cursors:
            secrets = config.collect_secrets()
            return [_build_spec(tool, secrets) for tool in tools.values()]
        cursors.append(page.next_cursor)


def _build_spec(tool: types.Tool, secrets: Mapping[str, str]) -> ToolSpec:
    description = redact_secrets(tool.description or tool.title or tool.name, secrets).strip()
    parameters = _redact_schema(_normalize_schema(tool.input_schema), secrets)
    return ToolSpec(tool.name, description[:MAX_DESCRIPTION_CHARACTERS], parameters)


def _normalize_schema(schema: Json) -> Json:
    """Required parameters come first, since the first is a tool's main input."""
    properties, required = schema.get("properties"), schema.get("required")
    properties = properties if isinstance(properties, dict) else {}
    names = sorted(properties, key=lambda name: not (isinstance(required, list) and name in required))
    return {key: value for key, value in schema.items() if key not in UNSUPPORTED_ROOT_KEYWORDS} | {
        "type": "object",
        "properties": {
            name: properties[name] if isinstance(properties[name], dict) else {} for name in names
        },
    }


def _redact_schema(value: Any, secrets: Mapping[str, str]) -> Any:
    """Schemas are stored with each run, and a server may expose a secret as a parameter's default."""
    match value:
        case str():
            return redact_secrets(value, secrets)
        case list():
            return [_redact_schema(item, secrets) for item in value]
        case dict():
            return {
                key: item
                if key in STRUCTURAL_KEYWORDS and not isinstance(item, dict)
                else _redact_schema(item, secrets)
                for key, item in value.items()
            }
    return value
