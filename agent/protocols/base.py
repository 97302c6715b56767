"""The interface of a prompt protocol."""

from typing import NamedTuple, Protocol

from agent.events import Thought
from agent.models.base import Reply, Request
from agent.trace import Trace
from agent.values import ToolSpec


class PartialReply(NamedTuple):
    """The parts so far of a reply that is being streamed.

    Attributes:
        thought: The text that is known to be reasoning.
        answer: The text that is known to be the answer.
        unclassified: The text that only the rest of the reply will show to be one or the other.
    """

    thought: str = ""
    answer: str = ""
    unclassified: str = ""


class PromptProtocol(Protocol):
    """A format for requests and replies.

    Every method is pure, so any request of a stored run can be rebuilt from its events.
    """

    def build_system_prompt(self, trace: Trace, tools: tuple[ToolSpec, ...]) -> str:
        """Return the system prompt, which the engine stores as `trace.prompt.system`.

        Args:
            trace: The run's trace, which supplies the date and the answer format.
            tools: The tools that the model may call.
        """
        ...

    def build_request(self, trace: Trace, last_call: bool) -> Request:
        """Return the next request.

        Args:
            trace: The run's trace, which supplies the system prompt, the history and the steps so far.
            last_call: Whether the model must answer now, without another tool call.
        """
        ...

    def parse_reply(self, reply: Reply, trace: Trace, last_call: bool) -> Thought:
        """Return the reply's reasoning, and its calls, answer or problem. The engine adds time and usage.

        Args:
            reply: The model's complete response.
            trace: The run before this reply.
            last_call: Whether the request required an answer, so that tool calls are ignored.
        """
        ...

    def preview_reply(self, trace: Trace) -> PartialReply:
        """Return the parts of `trace.draft`, the reply that is being streamed."""
        ...
