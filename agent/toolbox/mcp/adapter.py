"""Adapt an MCP server's tool to the Tool interface: approval, result conversion and redaction."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agent.errors import ToolError
from agent.text.redaction import redact_secrets
from agent.toolbox.mcp.connection import McpConnection
from agent.toolbox.tool import Tool, ToolContext, ToolResult
from agent.toolbox.tool_records import MCP_ID_PREFIX
from agent.values import Image, Json, Permission, ToolSpec

if TYPE_CHECKING:
    from mcp import types

IMAGE_MIME_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_IMAGE_CHARACTERS = 10_000_000  # The total base64 length in one result.


@dataclass(frozen=True, kw_only=True)
class McpTool(Tool):
    """A tool whose calls go to the MCP server `server`."""

    server: McpConnection


def build_mcp_tool(server: McpConnection, spec: ToolSpec, servers: Sequence[McpConnection]) -> Tool:
    """Return a tool that requires approval and then calls an MCP server.

    Args:
        server: The connection that serves the calls.
        spec: The tool as the server lists it, under its original name.
        servers: Every configured server. The secrets of all are redacted from results.
    """

    def call_server(arguments: Json, context: ToolContext) -> ToolResult:
        context.require(
            Permission(
                f"{MCP_ID_PREFIX}{server.name}:{server.fingerprint}:{spec.name}",
                f"Use the tool {spec.name} of the MCP server {server.name}.",
                json.dumps(arguments, indent=2, ensure_ascii=False),
            )
        )
        # One server can read another's keys, for example from mcp.json.
        secrets = {
            secret: placeholder
            for connection in servers
            for secret, placeholder in connection.config.collect_secrets().items()
        }
        try:
            result = _convert_result(server.call_tool(spec.name, arguments, context.stop))
        except ToolError as error:
            raise ToolError(redact_secrets(str(error), secrets)) from None
        return replace(result, text=redact_secrets(result.text, secrets))

    return McpTool(
        spec,
        call_server,
        origin="MCP",
        id=f"{MCP_ID_PREFIX}{server.name}:{spec.name}",
        # A scored run has no user to approve a call.
        get_instructions=lambda workspace: (
            "" if server.state == "connected" and not workspace.is_scored else None
        ),
        setup_hint=f"The MCP server {server.name} must be connected.",
        server=server,
    )


def _convert_result(result: types.CallToolResult) -> ToolResult:
    parts, images, remaining_characters = [], [], MAX_IMAGE_CHARACTERS
    for block in result.content:
        if (
            block.type == "image"
            and block.mime_type in IMAGE_MIME_TYPES
            and len(block.data) <= remaining_characters
        ):
            images.append(Image(block.mime_type, block.data))
            remaining_characters -= len(block.data)
            parts.append("[An image, which the user can see and you cannot.]")
        else:
            parts.append(_format_content_block(block))
    if result.structured_content is not None and not _is_duplicate_content(
        result.structured_content, result.content
    ):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(parts)
    if result.is_error:
        raise ToolError(text or "The tool failed, and its server gave no reason.")
    return ToolResult(text, images=tuple(images))


def _format_content_block(block: types.ContentBlock) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type == "resource":
        return getattr(block.resource, "text", f"[The file {block.resource.uri}, which is not text.]")
    return f"[Content of the type {block.mime_type}, which is too large or cannot be shown.]"


def _is_duplicate_content(structured_content: object, blocks: Sequence[types.ContentBlock]) -> bool:
    """Most servers repeat structured content in `blocks`: whole, or without a wrapper such as "result"."""
    texts = [block.text for block in blocks if block.type == "text"]
    if len(texts) < len(blocks):
        return True
    values = [_parse_json_or_text(text) for text in texts]
    unwrapped_content = (
        next(iter(structured_content.values()))
        if isinstance(structured_content, dict) and len(structured_content) == 1
        else structured_content
    )
    return bool(blocks) and (
        structured_content in values or unwrapped_content in (*texts, *values, texts, values)
    )


def _parse_json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text
