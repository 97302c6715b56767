"""Prompt protocols convert a trace to a model request, and the model's reply to a `Thought` event."""

from dataclasses import replace

from agent.models.base import Request
from agent.protocols.base import PromptProtocol
from agent.protocols.native import NativeProtocol
from agent.protocols.note import build_note_request
from agent.providers import get_profile
from agent.trace import Trace
from agent.values import ModelChoice, NotePrompt, PromptSpec


def select_protocol(model: ModelChoice, prompt: PromptSpec) -> PromptProtocol:
    """Return the protocol for a model and a strategy.

    Args:
        model: The model choice, which selects native tool calling or text. A small model's text uses
            constrained decoding.
        prompt: The strategy's prompt, which determines whether the model may call tools.
    """
    if get_profile(model).has_small_model and model.protocol == "text":
        from agent.protocols.guided import GuidedPlain, GuidedProtocol

        if prompt.tool_use == "none":
            return GuidedPlain(prompt.has_answer_label)
        return GuidedProtocol(prompt.has_thoughts)
    if not prompt.can_call_tools:
        from agent.protocols.no_tools import NoToolsProtocol

        return NoToolsProtocol(prompt)
    if model.protocol == "text":
        from agent.protocols.text import TextProtocol

        return TextProtocol(prompt)
    return NativeProtocol(prompt)


def build_next_request(
    trace: Trace, prompt: PromptSpec, last_call: bool, owner: str = "", note_prompt: NotePrompt | None = None
) -> Request:
    """Return the request that follows the events of `trace`.

    Args:
        trace: The run so far.
        prompt: The prompt of the run's strategy.
        last_call: Whether the model must answer now, without another tool call.
        owner: The requester's ID, for the built-in model's fair queue.
        note_prompt: The note to request in place of the next step, if any.
    """
    choice = trace.model
    if note_prompt:
        request = build_note_request(trace, note_prompt)
    else:
        request = select_protocol(choice, prompt).build_request(trace, last_call)
    return replace(
        request,
        max_tokens=choice.max_tokens or request.max_tokens,
        temperature=request.temperature if choice.temperature is None else choice.temperature,
        owner=owner,
    )
