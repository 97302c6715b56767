"""Chat Completions, as implemented by Gemini, OpenRouter, Ollama, llama.cpp, vLLM and others."""

from collections.abc import Generator, Iterator
from typing import ClassVar

import openai

from agent.events import Delta
from agent.models import sse
from agent.models.base import Message, Reply, Request
from agent.models.chat_completions_stream import ChatStreamParser
from agent.models.message_normalization import normalize_messages
from agent.models.remote import RemoteModel
from agent.models.reply_limits import ReplyMeter
from agent.models.tool_calls import sanitize_identifier
from agent.values import Call, Json

MAX_STOP_SEQUENCES = 4


class ChatCompletionsModel(RemoteModel):
    """The adapter for OpenAI-compatible servers."""

    sdk = openai
    path = "/chat/completions"
    optional_fields: ClassVar = {
        "stream_options": "stream_options|include_usage",
        "temperature": "temperature",
        "stop": r"\bstop\b",
        "max_tokens": "max_completion_tokens",
        "extra_body": "extra_body|thinking|include_thoughts",
    }

    def build_request_body(self, request: Request) -> Json:
        system_messages = [{"role": "system", "content": request.system}] if request.system else []
        messages = [self._serialize_message(message) for message in normalize_messages(request.messages)]
        body: Json = {
            "model": self.choice.model,
            "messages": system_messages + messages,
            "stream": True,
            "stream_options": {"include_usage": True},
            **self._build_tool_fields(request),
        }
        if request.stop:
            body["stop"] = request.stop[:MAX_STOP_SEQUENCES]
        if request.max_tokens:
            body["max_tokens"] = request.max_tokens
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if extra_body := self.endpoint.profile.extra_body:
            body["extra_body"] = extra_body
        return body

    def parse_stream(
        self, events: Iterator[Json], request: Request, meter: ReplyMeter
    ) -> Generator[Delta, None, Reply]:
        parser = ChatStreamParser(meter)
        yield from parser.parse_events(events)
        return parser.build_reply(request, self.choice)

    def _build_tool_fields(self, request: Request) -> Json:
        if not request.tools or not (request.allow_calls or self.endpoint.profile.supports_tool_choice):
            return {}
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        ]
        fields = {"tools": [{"type": "function", "function": function} for function in functions]}
        return fields if request.allow_calls else fields | {"tool_choice": "none"}

    def _serialize_message(self, message: Message) -> Json:
        if message.role == "tool":
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        wire_message: Json = {"role": message.role, "content": message.text}
        opaque = message.opaque or {}
        if message.calls:
            signatures = opaque.get("call_extras", {})
            unsigned_content = self.endpoint.profile.unsigned_call_content
            if unsigned_content and not signatures and "extra_content" not in opaque.get("fields", ()):
                signatures = {call.id: unsigned_content for call in message.calls}
            wire_message["tool_calls"] = [
                _serialize_call(call, signatures.get(call.id)) for call in message.calls
            ]
        return wire_message | opaque["fields"] if "fields" in opaque else wire_message


def _serialize_call(call: Call, extra_content: Json | None) -> Json:
    function = {"name": sanitize_identifier(call.name), "arguments": sse.serialize_json(call.arguments)}
    wire_call: Json = {"id": call.id, "type": "function", "function": function}
    return wire_call | {"extra_content": extra_content} if extra_content else wire_call
