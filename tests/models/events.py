"""Synthetic stream events for each API, and helpers that parse them without a server."""

from itertools import pairwise

from agent.models.chat_completions_stream import ChatStreamParser
from agent.models.reply_limits import ReplyMeter
from agent.values import ModelChoice
from tests.models.providers import HELLO_REQUEST, build_chunk


def parse_chunks(chunks, request=HELLO_REQUEST):
    """Return the reply that the Chat Completions `chunks` encode."""
    parser = ChatStreamParser(ReplyMeter())
    list(parser.parse_events(iter(chunks)))
    return parser.build_reply(request, ModelChoice("compatible", "some-model"))


def split_at_offsets(sequence, offsets):
    return [sequence[start:end] for start, end in pairwise([0, *sorted(offsets), len(sequence)])]


def build_call_chunk(arguments, index=0, name=None, **fields):
    return build_chunk(
        tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **fields}]
    )


def build_detail_chunk(**fields):
    return build_chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}])


def build_signature(signature):
    return {"google": {"thought_signature": signature}}


def build_progress_chunk(processed_tokens):
    progress = {"total": 1_000, "cache": 0, "processed": processed_tokens}
    return build_chunk(role="assistant", content=None) | {"prompt_progress": progress}


def build_block_delta(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def build_block_start(index):
    return {"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": ""}}


def build_response_delta(content_type, text):
    return {"type": f"response.{content_type}.delta", "delta": text}


def build_item_event(stage, index):
    item = {"type": "reasoning", "id": f"rs_{index}", "summary": []}
    return {"type": f"response.output_item.{stage}", "output_index": index, "item": item}


# Each maps a string to an event that contains it as content.
CONTENT_EVENTS = {
    "compatible-text": lambda text: build_chunk(content=text),
    "compatible-reasoning": lambda text: build_chunk(reasoning=text),
    "compatible-reasoning_content": lambda text: build_chunk(reasoning_content=text),
    "compatible-details": lambda text: build_detail_chunk(text=text),
    "compatible-encrypted_details": lambda text: build_detail_chunk(data=text),
    "compatible-arguments": build_call_chunk,
    "compatible-signature": lambda text: build_chunk(extra_content=build_signature(text)),
    "compatible-refusal": lambda text: build_chunk(refusal=text),
    "builtin-text": lambda text: build_chunk(content=text),
    "anthropic-text": lambda text: build_block_delta(text=text),
    "anthropic-thinking": lambda text: build_block_delta(thinking=text),
    "anthropic-signature": lambda text: build_block_delta(signature=text),
    "anthropic-arguments": lambda text: build_block_delta(partial_json=text),
    "openai-text": lambda text: build_response_delta("output_text", text),
    "openai-reasoning": lambda text: build_response_delta("reasoning_summary_text", text),
    "openai-arguments": lambda text: build_response_delta("function_call_arguments", text),
    "openai-refusal": lambda text: build_response_delta("refusal", text),
}
# Each maps an index to an event that starts or finishes a new call, block or item.
INDEXED_EVENTS = {
    "compatible-calls": lambda index: build_call_chunk("", index, "add", id=f"call_{index}"),
    "anthropic-blocks": build_block_start,
    "openai-started_items": lambda index: build_item_event("added", index),
    "openai-finished_items": lambda index: build_item_event("done", index),
}
# The same reasoning, text and tool call as one non-streaming response body, by provider.
NON_STREAMING_BODIES = {
    "anthropic": {
        "type": "message",
        "stop_reason": "tool_use",
        "content": [
            {"type": "thinking", "thinking": "Hm", "signature": "s"},
            {"type": "text", "text": "Adding"},
            {"type": "tool_use", "id": "a", "name": "add", "input": {"x": 1}},
        ],
    },
    "openai": {
        "status": "completed",
        "error": None,
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": [{"text": "Hm"}]},
            {"type": "message", "id": "m", "role": "assistant", "content": [{"text": "Adding"}]},
            {"type": "function_call", "id": "f", "call_id": "a", "name": "add", "arguments": '{"x":1}'},
        ],
    },
    "compatible": {
        "choices": [
            {
                "message": {
                    "content": "Adding",
                    "reasoning": "Hm",
                    "tool_calls": [{"function": {"name": "add", "arguments": '{"x":1}'}}],
                }
            }
        ]
    },
}
