"""Anthropic's Messages API."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any, ClassVar

import anthropic

from agent.errors import ModelError
from agent.events import Delta, Progress
from agent.models import pricing, sse
from agent.models.base import Message, Reply, Request
from agent.models.message_normalization import normalize_messages
from agent.models.provider_errors import IncompleteStreamError, ProviderError, RefusalError
from agent.models.remote import RemoteModel
from agent.models.reply_limits import ReplyMeter
from agent.models.tool_calls import PartialToolCall, finalize_tool_calls, sanitize_identifier
from agent.values import Call, Json, Usage

DEFAULT_MAX_TOKENS = 16_000  # The API requires max_tokens, and thinking counts towards it.
MAX_PAUSES = 5
THINKING_BLOCK_TYPES = ("thinking", "redacted_thinking")


class AnthropicMessagesModel(RemoteModel):
    """The adapter for Claude models. It continues a reply that stops with `pause_turn`."""

    sdk = anthropic
    path = "/v1/messages"
    models_path = "/v1/models?limit=1000"
    optional_fields: ClassVar = {"thinking": "thinking", "cache_control": "cache_control"}

    def create_client(self, **options: Any) -> Any:
        return anthropic.Anthropic(open_telemetry=False, **options)

    def build_auth_headers(self) -> dict[str, str]:
        return {"X-Api-Key": self.endpoint.key}

    def stream(self, request: Request) -> Generator[Delta | Progress, None, Reply]:
        reply = yield from super().stream(request)
        pause_count = 0
        while reply.stop_reason == "pause_turn":
            if (pause_count := pause_count + 1) > MAX_PAUSES:
                raise ModelError(
                    f"Anthropic returned pause_turn more than {MAX_PAUSES} times for one reply. "
                    "Try again with a narrower question."
                )
            paused_message = Message("assistant", reply.text, opaque={"paused": _serialize_reply(reply)})
            continuation = yield from super().stream(
                replace(request, messages=[*request.messages, paused_message])
            )
            reply = replace(
                continuation,
                text=reply.text + continuation.text,
                reasoning=reply.reasoning + continuation.reasoning,
                usage=reply.usage + continuation.usage,
                opaque={"blocks": _serialize_reply(reply) + _serialize_reply(continuation)},
            )
        return reply

    def build_request_body(self, request: Request) -> Json:
        # This API has no temperature parameter.
        body: Json = {
            "model": self.choice.model,
            "max_tokens": request.max_tokens or DEFAULT_MAX_TOKENS,
            "messages": _serialize_messages(request.messages),
            "thinking": {"type": "adaptive", "display": "summarized"},
            "cache_control": {"type": "ephemeral"},
            "stream": True,
        }
        if request.system:
            body["system"] = request.system
        if stop_sequences := [sequence for sequence in request.stop if sequence.strip()]:
            body["stop_sequences"] = stop_sequences
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
            if not request.allow_calls:
                body["tool_choice"] = {"type": "none"}
        return body

    def parse_stream(
        self, events: Iterator[Json], request: Request, meter: ReplyMeter
    ) -> Generator[Delta, None, Reply]:
        message = yield from _assemble_message(events, meter)
        stop_reason, blocks = message["stop_reason"], message["content"]
        if stop_reason == "refusal":
            raise RefusalError((message.get("stop_details") or {}).get("explanation") or "")
        if stop_reason == "schema_enforcement_failed":
            raise ProviderError({"type": "api_error", "message": stop_reason})
        if stop_reason == "model_context_window_exceeded":
            raise ProviderError({"message": "The reply filled the context window."})
        partial_calls = [_parse_tool_use(block) for block in blocks if block["type"] == "tool_use"]
        calls = finalize_tool_calls(partial_calls, request, is_truncated=stop_reason != "tool_use")
        return Reply(
            _join_block_text(blocks, "text"),
            _join_block_text(blocks, "thinking"),
            calls,
            stop_reason,
            stop_reason == "max_tokens",
            self._parse_usage(message.get("usage") or {}),
            _build_replay_metadata(blocks, calls),
        )

    def _parse_usage(self, usage: Json) -> Usage:
        cache_read_tokens = usage.get("cache_read_input_tokens") or 0
        cache_write_tokens = usage.get("cache_creation_input_tokens") or 0
        input_tokens = (usage.get("input_tokens") or 0) + cache_read_tokens + cache_write_tokens
        output_tokens = usage.get("output_tokens") or 0
        return pricing.compute_usage(
            self.choice, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
        )


def _serialize_messages(messages: list[Message]) -> list[Json]:
    if messages and (paused_blocks := (messages[-1].opaque or {}).get("paused")) is not None:
        # A paused reply must remain the last message, so it bypasses normalization.
        paused_messages = [{"role": "assistant", "content": paused_blocks}] if paused_blocks else []
        return _serialize_messages(messages[:-1]) + paused_messages
    wire_messages: list[Json] = []
    for message in normalize_messages(messages):
        if message.role == "assistant":
            wire_messages.append({"role": "assistant", "content": _build_assistant_blocks(message)})
        elif wire_messages and wire_messages[-1]["role"] == "user":
            wire_messages[-1]["content"].append(_build_user_block(message))
        else:
            wire_messages.append({"role": "user", "content": [_build_user_block(message)]})
    return wire_messages


def _build_user_block(message: Message) -> Json:
    if message.role == "user":
        return {"type": "text", "text": message.text}
    block = {
        "type": "tool_result",
        "tool_use_id": sanitize_identifier(message.call_id),
        "content": message.text,
    }
    return {**block, "is_error": True} if message.error else block


def _build_assistant_blocks(message: Message) -> list[Json]:
    """Return the original blocks of `message`, or rebuilt ones if its text or calls were edited."""
    tool_use_blocks = [_build_tool_use_block(call) for call in message.calls]
    blocks: list[Json] = message.opaque.get("blocks", []) if message.opaque else []
    has_same_calls = [block for block in blocks if block["type"] == "tool_use"] == tool_use_blocks
    if blocks and has_same_calls and _join_block_text(blocks, "text").strip() == message.text.strip():
        return blocks
    thinking_blocks = [block for block in blocks if block["type"] in THINKING_BLOCK_TYPES]
    return [*thinking_blocks, *_build_text_blocks(message.text), *tool_use_blocks]


def _build_text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _build_tool_use_block(call: Call) -> Json:
    return {
        "type": "tool_use",
        "id": sanitize_identifier(call.id),
        "name": sanitize_identifier(call.name),
        "input": call.arguments,
    }


def _assemble_message(events: Iterator[Json], meter: ReplyMeter) -> Generator[Delta, None, Json]:
    """Yield the deltas in `events`, then return the equivalent non-streaming message."""
    message: Json = {}
    blocks: dict[int, Json] = {}
    fragments_by_field: dict[tuple[int, str], list[str]] = {}  # By block index and field name.
    has_ended = False
    for event in events:
        event_type = event.get("type")
        if event_type == "content_block_delta":
            for name, fragment in event["delta"].items():
                if name in ("text", "thinking", "signature", "partial_json") and fragment:
                    meter.add_content(len(fragment))
                    fragments_by_field.setdefault((event["index"], name), []).append(fragment)
                    if name in ("text", "thinking"):
                        yield Delta(text=fragment, reasoning=name == "thinking")
        elif event_type == "content_block_start":
            add_characters = meter.add_overhead if event["index"] in blocks else meter.add_content
            add_characters(len(sse.serialize_json(event["content_block"])))
            blocks[event["index"]] = event["content_block"]
        elif event_type == "message_start":
            message = event["message"]
        elif event_type == "message_delta":
            usage = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
            message |= event["delta"] | {"usage": (message.get("usage") or {}) | usage}
        elif event_type == "message_stop":
            has_ended = True
        elif event_type == "message":
            message, blocks, has_ended = event, dict(enumerate(event["content"])), True
            for name in ("thinking", "text"):
                if text := _join_block_text(event["content"], name):
                    meter.add_content(len(text))
                    yield Delta(text=text, reasoning=name == "thinking")
        elif event.get("error"):
            raise ProviderError(event)
    if not (has_ended and message.get("stop_reason")):
        raise IncompleteStreamError
    for (index, name), fragments in fragments_by_field.items():
        blocks[index][name] = (blocks[index].get(name) or "") + "".join(fragments)
    return message | {"content": list(blocks.values())}


def _parse_tool_use(block: Json) -> PartialToolCall:
    arguments = block.get("partial_json") or sse.serialize_json(block.get("input"))
    return PartialToolCall(block.get("id") or "", block["name"], arguments)


def _join_block_text(blocks: list[Json], block_type: str) -> str:
    texts = [block[block_type] for block in blocks if block["type"] == block_type and block[block_type]]
    return ("\n\n" if block_type == "thinking" else "").join(texts)


def _build_replay_metadata(blocks: list[Json], calls: tuple[Call, ...]) -> Json | None:
    """Signed thinking blocks are replayed unchanged and in order. A truncated block has no signature."""
    replay_blocks: list[Json] = []
    tool_use_blocks = map(_build_tool_use_block, calls)
    for block in blocks:
        if block["type"] == "tool_use":
            replay_blocks.append(next(tool_use_blocks))
        elif block["type"] == "text":
            replay_blocks += _build_text_blocks(block["text"])
        elif block["type"] == "redacted_thinking" or block.get("signature"):
            replay_blocks.append(block)
    has_thinking = any(block["type"] in THINKING_BLOCK_TYPES for block in replay_blocks)
    return {"blocks": replay_blocks} if has_thinking else None


def _serialize_reply(reply: Reply) -> list[Json]:
    return _build_assistant_blocks(Message("assistant", reply.text, reply.calls, opaque=reply.opaque))
