"""Chat Completions with llama.cpp's extensions: constrained decoding, slots and prefill progress."""

from collections.abc import Generator, Iterator
from itertools import chain

from agent.events import Delta, Progress
from agent.models.base import Reply, Request
from agent.models.chat_completions import ChatCompletionsModel
from agent.models.endpoint import Endpoint
from agent.models.reply_limits import ReplyMeter
from agent.values import Json

DEFAULT_MAX_TOKENS = 512  # A small model can otherwise generate until its context window is full.
MAX_UNREPORTED_PREFILL_TOKENS = 150  # A shorter prefill is too fast to need a progress bar.


class SlotChatModel(ChatCompletionsModel):
    """The client of one llama.cpp slot.

    Args:
        endpoint: The local server's URL and API key.
        slot_index: The slot whose KV cache every request uses.
    """

    def __init__(self, endpoint: Endpoint, slot_index: int) -> None:
        super().__init__(endpoint)
        self._slot_index = slot_index

    def build_auth_headers(self) -> dict[str, str]:
        # llama.cpp closes the connection after a stream, which could race with its reuse.
        return super().build_auth_headers() | {"Connection": "close"}

    def build_request_body(self, request: Request) -> Json:
        defaults: Json = {"temperature": 0, "max_tokens": DEFAULT_MAX_TOKENS}
        body = defaults | super().build_request_body(request)
        body |= {"id_slot": self._slot_index, "return_progress": True}
        if request.messages and request.messages[-1].role == "assistant":
            body["messages"].pop()  # Remove "Continue.": llama.cpp continues a prefilled assistant message.
        if request.grammar:
            # A reasoning model's <think> block would violate the grammar.
            body |= {"grammar": request.grammar, "chat_template_kwargs": {"enable_thinking": False}}
        return body

    def parse_stream(  # type: ignore[override]
        self, events: Iterator[Json], request: Request, meter: ReplyMeter
    ) -> Generator[Delta | Progress, None, Reply]:
        for event in events:
            if not (progress := event.get("prompt_progress")):
                return (yield from super().parse_stream(chain([event], events), request, meter))
            meter.record_prompt_progress(progress["processed"])
            prefilled_tokens = progress["processed"] - progress["cache"]
            uncached_tokens = progress["total"] - progress["cache"]
            if uncached_tokens > MAX_UNREPORTED_PREFILL_TOKENS:
                fraction = prefilled_tokens / uncached_tokens
                yield Progress(text="The built-in model is reading", fraction=fraction)
        return (yield from super().parse_stream(events, request, meter))
