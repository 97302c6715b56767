"""Derive a step's request, and the reply that is being streamed, from a trace."""

from agent.backends import memory
from agent.engine.strategies import get_trace_strategy
from agent.models.base import Request
from agent.protocols import build_next_request, select_protocol
from agent.protocols.base import PartialReply
from agent.trace import Step, Trace
from agent.workspace import Workspace


def rebuild_step_request(workspace: Workspace, trace: Trace, step: Step) -> Request:
    """Return the request that produced a step, rebuilt from the events before it.

    Args:
        workspace: The user's workspace, which holds the memories that the stored prompt refers to.
        trace: The run, which may be stored or still running.
        step: The step to inspect, from `trace.all_steps`.
    """
    preceding_trace = memory.resolve_memory_references(workspace, trace.slice_before_step(step))
    prompt, reply = get_trace_strategy(trace).prompt, step.reply
    return build_next_request(preceding_trace, prompt, reply.last_call, note_prompt=reply.note_prompt)


def preview_partial_reply(trace: Trace) -> PartialReply:
    """Return the parts so far of the reply that is being streamed into `trace`."""
    return select_protocol(trace.model, get_trace_strategy(trace).prompt).preview_reply(trace)
