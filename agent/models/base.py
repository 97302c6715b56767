"""The provider-independent interface between the agent loop and a model."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from agent.events import Delta, Progress
from agent.values import Call, Json, ModelChoice, ToolSpec, Usage


@dataclass(slots=True)
class Message:
    """One message. An assistant message may contain tool calls; a tool message is the result of `call_id`."""

    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[Call, ...] = ()
    call_id: str = ""
    error: bool = False
    opaque: Json | None = None  # `Reply.opaque` of the same model; None once the prefix has changed.


@dataclass(frozen=True)
class Request:
    """The input of one model call. An adapter omits sampling parameters that its provider rejects."""

    system: str
    messages: list[Message]
    tools: tuple[ToolSpec, ...] = ()
    allow_calls: bool = True  # False forces a text answer but keeps `tools` in the cached prefix.
    stop: tuple[str, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    grammar: str = ""  # GBNF, for the built-in model's constrained decoding.
    owner: str = ""  # The requester's id in the built-in model's fair queue. Never sent.


@dataclass(frozen=True)
class Reply:
    """The complete output of one model call."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()  # Each has an id. Malformed arguments set its `problem`.
    stop_reason: str = ""  # The provider's value, not normalized.
    cut_off: bool = False  # Whether the output was truncated at the token limit.
    usage: Usage = field(default_factory=Usage)
    opaque: Json | None = None  # Provider metadata to replay in the next request, such as signatures.


class Model(Protocol):
    """What every adapter implements."""

    context_tokens: int
    concurrency: int  # The recommended number of concurrent requests.

    def stream(self, request: Request) -> Generator[Delta | Progress, None, Reply]:
        """Yield the deltas of the reply to `request`, then return the complete reply.

        Closing the generator cancels the request. Thread-safe.

        Raises:
            ModelError: The request failed, the model refused, or the stream was incomplete.
        """
        ...


def apply_sampling_defaults(request: Request, choice: ModelChoice) -> Request:
    """Return `request` with its unset sampling parameters filled in.

    Args:
        request: The model request. Its own `max_tokens` and `temperature` take precedence.
        choice: The model choice, which supplies the defaults.
    """
    if choice.max_tokens is None and choice.temperature is None:
        return request
    temperature = choice.temperature if request.temperature is None else request.temperature
    return replace(request, max_tokens=request.max_tokens or choice.max_tokens, temperature=temperature)
