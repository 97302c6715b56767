"""Parse the chunks of a Chat Completions stream, or one non-streaming completion, into a reply."""

from collections.abc import Iterator
from typing import Any

from agent.events import Delta
from agent.models import pricing, sse
from agent.models.base import Reply, Request
from agent.models.provider_errors import IncompleteStreamError, ProviderError, RefusalError
from agent.models.reasoning_details import ReasoningDetails
from agent.models.reply_limits import ReplyMeter
from agent.models.streamed_call import StreamedCall
from agent.models.think_tags import ThinkSplitter
from agent.models.tool_calls import PartialToolCall, finalize_tool_calls
from agent.values import Json, ModelChoice, Usage


class ChatStreamParser:
    """Accumulates one reply, and reports its content to `meter`."""

    def __init__(self, meter: ReplyMeter) -> None:
        self._meter = meter
        self._text_fragments: list[str] = []
        self._reasoning_fragments: list[str] = []
        self._refusal_fragments: list[str] = []
        self._reasoning_details = ReasoningDetails(meter)
        self._calls: list[StreamedCall] = []
        self._call_indexes: dict[int | None, int] = {}  # From the wire index to the index in `_calls`.
        self._call_extras: dict[int, Json] = {}  # `extra_content`, by index in `_calls`.
        self._replay_fields: Json = {}  # The message fields that the next request must include.
        self._usage: Json = {}
        self._stop_reason = ""
        self._has_ended = False

    def parse_events(self, events: Iterator[Json]) -> Iterator[Delta]:
        """Consume `events`, and yield their text and reasoning deltas.

        Raises:
            ProviderError: An event reports an error.
            ReplyTooLargeError: The reply exceeds MAX_CONTENT_CHARACTERS.
        """
        splitter = ThinkSplitter()
        for event in events:
            fragment = self._parse_envelope(event)
            text = _extract_text(fragment.get("content"))
            self._meter.add_content(len(text))
            if text and len(fragment) == 1 and splitter.is_in_answer:
                self._text_fragments.append(text)  # The fast path: most chunks contain only text.
                yield Delta(text=text)
            else:
                deltas = self._parse_non_text_fields(fragment) + _split_reasoning(text, splitter)
                yield from self._record_deltas(deltas)
        yield from self._record_deltas(splitter.flush_buffer())

    def build_reply(self, request: Request, choice: ModelChoice) -> Reply:
        """Return the reply. Call this once, after `parse_events` is exhausted.

        Args:
            request: The model request, which supplies the call ids that are already in use.
            choice: The model choice, which selects the price of the tokens.

        Raises:
            RefusalError: The model or a content filter refused.
            ProviderError: The finish reason indicates a server error.
            IncompleteStreamError: The stream has no finish reason, and is unterminated or empty.
        """
        if self._refusal_fragments or self._stop_reason.startswith("content_filter"):
            raise RefusalError("".join(self._refusal_fragments))
        if self._stop_reason in ("error", "abort", "insufficient_system_resource"):
            raise ProviderError({"type": "server_error"})
        has_content = bool(self._text_fragments or self._reasoning_fragments or self._calls)
        if not (self._stop_reason or (self._has_ended and has_content)):
            raise IncompleteStreamError
        text, reasoning = "".join(self._text_fragments), "".join(self._reasoning_fragments)
        if not reasoning and "\n</think>\n" in text and "<think>" not in text:
            reasoning, _, text = text.partition("\n</think>\n")  # The chat template opened the tag.
            text = text.lstrip()
        is_truncated = self._stop_reason in ("length", "model_length", "max_tokens")
        calls = finalize_tool_calls([call.to_partial_call() for call in self._calls], request, is_truncated)
        extras = {calls[index].id: extra_content for index, extra_content in self._call_extras.items()}
        fields = self._replay_fields
        if fields.pop("reasoning_content", None) and calls:  # DeepSeek requires it with tool calls.
            fields["reasoning_content"] = reasoning
        if reasoning_blocks := self._reasoning_details.join_blocks():
            fields["reasoning_details"] = reasoning_blocks
        opaque = {"fields": fields, "call_extras": extras} if fields or extras else None
        usage = self._parse_usage(choice)
        return Reply(text, reasoning, calls, self._stop_reason, is_truncated, usage, opaque)

    def _record_deltas(self, deltas: list[Delta]) -> list[Delta]:
        for delta in deltas:
            (self._reasoning_fragments if delta.reasoning else self._text_fragments).append(delta.text)
        return deltas

    def _parse_envelope(self, event: Json) -> Json:
        """Record the usage, progress and finish reason in `event`, and return its message fragment."""
        if event.get("error") or event.get("object") == "error":
            raise ProviderError(event)
        self._usage = event.get("usage") or self._usage
        if progress := event.get("prompt_progress"):
            self._meter.record_prompt_progress(progress["processed"])
        if not event.get("choices"):
            self._has_ended |= event is sse.DONE_EVENT
            return {}
        choice = event["choices"][0]
        if choice.get("error"):
            raise ProviderError(choice)
        self._stop_reason = choice.get("finish_reason") or self._stop_reason
        if "delta" in choice:
            return choice["delta"] or {}
        self._has_ended |= "message" in choice
        return choice.get("message") or {}

    def _parse_non_text_fields(self, fragment: Json) -> list[Delta]:
        """Record the calls, signatures and refusal in `fragment`, and return its reasoning delta."""
        for call_fragment in fragment.get("tool_calls") or ():
            self._add_call_fragment(call_fragment)
        for detail in fragment.get("reasoning_details") or ():
            self._reasoning_details.add_fragment(detail)
        if _has_thought_signature(fragment):
            self._count_signature(fragment["extra_content"], self._replay_fields.get("extra_content"))
            self._replay_fields["extra_content"] = fragment["extra_content"]
        if fragment.get("reasoning_content"):
            self._replay_fields["reasoning_content"] = True
        if refusal := fragment.get("refusal"):
            self._meter.add_content(len(refusal))
            self._refusal_fragments.append(refusal)
        reasoning = _extract_text(fragment.get("reasoning") or fragment.get("reasoning_content"))
        self._meter.add_content(len(reasoning))
        return [Delta(text=reasoning, reasoning=True)] if reasoning else []

    def _add_call_fragment(self, fragment: Json) -> None:
        wire_index, function = fragment.get("index"), fragment.get("function") or {}
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else sse.serialize_json(arguments)
        partial_call = PartialToolCall(fragment.get("id") or "", function.get("name") or "", arguments)
        call = self._calls[self._call_indexes[wire_index]] if wire_index in self._call_indexes else None
        if call and call.is_continued_by(partial_call):
            self._meter.add_content(call.add_fragment(partial_call))
        else:
            header = sse.serialize_json([wire_index, partial_call.id, partial_call.name])
            self._meter.add_content(len(header) + len(arguments))
            self._call_indexes[wire_index] = len(self._calls)
            self._calls.append(StreamedCall(partial_call))
        if _has_thought_signature(fragment):
            call_index = self._call_indexes[wire_index]
            self._count_signature(fragment["extra_content"], self._call_extras.get(call_index))
            self._call_extras[call_index] = fragment["extra_content"]

    def _count_signature(self, extra_content: Json, previous_content: Json | None) -> None:
        if extra_content != previous_content:
            self._meter.add_content(len(extra_content["google"]["thought_signature"] or ""))

    def _parse_usage(self, choice: ModelChoice) -> Usage:
        usage = self._usage
        input_tokens, total_tokens = usage.get("prompt_tokens") or 0, usage.get("total_tokens") or 0
        # Gemini includes reasoning tokens only in total_tokens.
        output_tokens = max(usage.get("completion_tokens") or 0, total_tokens - input_tokens)
        cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        if isinstance(cost := usage.get("cost"), int | float):
            return Usage(input_tokens, output_tokens, cached_tokens, float(cost))
        return pricing.compute_usage(choice, input_tokens, output_tokens, cached_tokens)


def _has_thought_signature(fragment: Json) -> bool:
    return "thought_signature" in (fragment.get("extra_content") or {}).get("google", ())


def _extract_text(content: Any) -> str:
    """Return the text of `content`, which is a string, None or a list of content parts."""
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")


def _split_reasoning(text: str, splitter: ThinkSplitter) -> list[Delta]:
    if not text:
        return []
    return [Delta(text=text)] if splitter.is_in_answer else splitter.feed_text(text)
