"""A request that opens with worked examples, which the built-in model reads once ever."""

from collections.abc import Iterable

from agent.models.base import Message, Request
from agent.models.builtin.prefix_cache import FewShotRequest


def primed(
    system: str, examples: Iterable[tuple[str, str]], task: str, grammar: str, begun: str = ""
) -> Request:
    """The model carries on from `begun`, the start of its own reply."""
    shown = [
        message
        for asked, reply in examples
        for message in (Message("user", asked), Message("assistant", reply))
    ]
    messages = [*shown, Message("user", task), *([Message("assistant", begun)] if begun else [])]
    return FewShotRequest(system, messages, grammar=grammar, example_message_count=len(shown))
