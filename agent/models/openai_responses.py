"""OpenAI's Responses API, in stateless mode: no response is stored on the server."""

import re
from collections.abc import Generator, Iterator
from typing import ClassVar

import openai

from agent.events import Delta
from agent.models import pricing, sse
from agent.models.base import Message, Reply, Request
from agent.models.message_normalization import normalize_messages
from agent.models.provider_errors import IncompleteStreamError, ProviderError, RefusalError
from agent.models.remote import RemoteModel
from agent.models.reply_limits import ReplyMeter
from agent.models.tool_calls import PartialToolCall, finalize_tool_calls, sanitize_identifier
from agent.values import Call, Json, Usage

MIN_OUTPUT_TOKEN_LIMIT = 16  # The API rejects a lower max_output_tokens.
NON_REASONING_MODEL_PATTERN = re.compile(r"(ft:)?(gpt-[34]|chatgpt)|.*-chat\b")
REASONING_EVENT_TYPES = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
TERMINAL_EVENT_TYPES = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponsesModel(RemoteModel):
    """The adapter for OpenAI models. It replays their encrypted reasoning in the next request."""

    sdk = openai
    path = "/responses"
    optional_fields: ClassVar = {
        "reasoning": r"reasoning(?!\.encrypted)",
        "include": "encrypted.content",
        "temperature": "temperature",
    }

    def build_request_body(self, request: Request) -> Json:
        # This API has no stop sequences.
        messages = normalize_messages(request.messages)
        body: Json = {
            "model": self.choice.model,
            "input": [item for message in messages for item in _serialize_message(message)],
            "store": False,
            "stream": True,
        }
        if request.system:
            body["instructions"] = request.system
        if request.max_tokens:
            body["max_output_tokens"] = max(request.max_tokens, MIN_OUTPUT_TOKEN_LIMIT)
        if not NON_REASONING_MODEL_PATTERN.match(self.choice.model):
            body |= {"reasoning": {"summary": "auto"}, "include": ["reasoning.encrypted_content"]}
        elif request.temperature is not None:
            body["temperature"] = request.temperature
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": False,  # Strict schemas allow no optional parameter.
                }
                for tool in request.tools
            ]
            if not request.allow_calls:
                body["tool_choice"] = "none"
        return body

    def parse_stream(
        self, events: Iterator[Json], request: Request, meter: ReplyMeter
    ) -> Generator[Delta, None, Reply]:
        response = yield from _assemble_response(events, meter)
        items, status = response["output"], response["status"]
        stop_reason = (response.get("incomplete_details") or {}).get("reason") or status
        refusal = "".join(_list_part_values(items, "message", "refusal"))
        if refusal or stop_reason == "content_filter":
            raise RefusalError(refusal)
        is_truncated = status == "incomplete"
        partial_calls = [
            PartialToolCall(item.get("call_id") or "", item["name"], item.get("arguments") or "")
            for item in items
            if item["type"] == "function_call"
        ]
        return Reply(
            _join_text(items),
            _join_reasoning(items),
            finalize_tool_calls(partial_calls, request, is_truncated),
            stop_reason,
            is_truncated,
            self._parse_usage(response.get("usage") or {}),
            None if is_truncated else _build_replay_metadata(items),
        )

    def _parse_usage(self, usage: Json) -> Usage:
        details = usage.get("input_tokens_details") or {}
        return pricing.compute_usage(
            self.choice,
            usage.get("input_tokens") or 0,
            usage.get("output_tokens") or 0,
            details.get("cached_tokens") or 0,
            details.get("cache_write_tokens") or 0,
        )


def _serialize_message(message: Message) -> list[Json]:
    """Return the original items of `message`, or rebuilt ones if its text or calls were edited."""
    if message.role == "tool":
        return [
            {
                "type": "function_call_output",
                "call_id": sanitize_identifier(message.call_id),
                "output": message.text,
            }
        ]
    items: list[Json] = message.opaque.get("items", []) if message.opaque else []
    if items and _is_message_unchanged(items, message):
        return items
    phase = next(({"phase": item["phase"]} for item in items if item.get("phase")), {})
    text_items = [{"role": message.role, "content": message.text, **phase}] if message.text.strip() else []
    return text_items + [_serialize_call(call) for call in message.calls]


def _is_message_unchanged(items: list[Json], message: Message) -> bool:
    original_calls = [
        (item.get("call_id"), item["name"], sse.decode_body((item.get("arguments") or "{}").encode()))
        for item in items
        if item["type"] == "function_call"
    ]
    current_calls = [(sanitize_identifier(call.id), call.name, call.arguments) for call in message.calls]
    return original_calls == current_calls and _join_text(items).strip() == message.text.strip()


def _serialize_call(call: Call) -> Json:
    return {
        "type": "function_call",
        "call_id": sanitize_identifier(call.id),
        "name": sanitize_identifier(call.name),
        "arguments": sse.serialize_json(call.arguments),
    }


def _assemble_response(events: Iterator[Json], meter: ReplyMeter) -> Generator[Delta, None, Json]:
    """Yield the deltas in `events`, then return the equivalent non-streaming response."""
    response: Json = {}
    items: list[Json] = []
    started_item_keys: set[tuple[int | None, str | None]] = set()  # By output index and id.
    has_reasoning, separator = False, ""
    for event in events:
        event_type = event.get("type")
        if event_type and event_type.endswith(".delta"):
            # Call arguments and refusals are activity too, though they are read from the finished item.
            text = event.get("delta") or ""
            meter.add_content(len(text))
            if text and event_type == "response.output_text.delta":
                yield Delta(text=text)
            elif text and event_type in REASONING_EVENT_TYPES:
                yield Delta(text=separator + text, reasoning=True)
                has_reasoning, separator = True, ""
        elif event_type == "response.reasoning_summary_part.added" and has_reasoning:
            separator = "\n\n"
        elif event_type == "response.output_item.added":
            item = event.get("item") or {}
            if (key := (event.get("output_index"), item.get("id"))) not in started_item_keys:
                started_item_keys.add(key)
                meter.add_content(len(sse.serialize_json(key)))
        elif event_type == "response.output_item.done":
            meter.add_content(len(sse.serialize_json(event["item"])))
            items.append(event["item"])
        elif event_type in TERMINAL_EVENT_TYPES:
            response = event["response"] | {"status": event_type.removeprefix("response.")}
        elif event_type == "error" or event.get("error"):
            raise ProviderError(event)
        elif event_type is None and "output" in event:
            response = event
            deltas = (
                Delta(text=_join_reasoning(event["output"]), reasoning=True),
                Delta(text=_join_text(event["output"])),
            )
            meter.add_content(sum(len(delta.text) for delta in deltas))
            yield from (delta for delta in deltas if delta.text)
    if response.get("status") == "failed":
        raise ProviderError(response.get("error") or {"type": "server_error"})
    if response.get("status") not in ("completed", "incomplete"):
        raise IncompleteStreamError
    return response | {"output": items or response.get("output") or []}


def _list_part_values(items: list[Json], item_type: str, field_name: str) -> list[str]:
    """Return each non-empty `field_name` in the content parts of the items of `item_type`."""
    part_lists = [
        item.get("summary") or item.get("content") or () for item in items if item["type"] == item_type
    ]
    return [part[field_name] for parts in part_lists for part in parts if part.get(field_name)]


def _join_text(items: list[Json]) -> str:
    return "\n\n".join(_list_part_values(items, "message", "text"))


def _join_reasoning(items: list[Json]) -> str:
    return "\n\n".join(_list_part_values(items, "reasoning", "text"))


def _build_replay_metadata(items: list[Json]) -> Json | None:
    """A reasoning item can be replayed only with its encrypted content and its following item."""
    is_replayable = all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")
    if not is_replayable or (items and items[-1]["type"] == "reasoning"):
        non_reasoning_items = [item for item in items if item["type"] != "reasoning"]
        items = [
            {name: value for name, value in item.items() if name != "id"} for item in non_reasoning_items
        ]
    return {"items": items} if items else None
