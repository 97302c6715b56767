"""What a running trace is doing now, and how to show the reply that it is streaming."""

import re

from agent.engine.inspection import preview_partial_reply
from agent.engine.strategies import get_trace_strategy
from agent.protocols.base import PartialReply
from agent.trace import Trace

# The prompt asks for a thought of one or two sentences, so a longer text is probably the answer.
# So is one with a heading, a code block, a table or a display formula.
MAX_THOUGHT_CHARACTERS = 400
BLOCK_SYNTAX_PATTERN = re.compile(r"^(?:#|```|\||\$\$)", re.MULTILINE)


def is_awaiting_reply(trace: Trace) -> bool:
    """Return whether `trace` is waiting for its own model's reply, and not for a tool or for voters."""
    has_pending_calls = trace.all_steps and trace.all_steps[-1].pending_calls
    has_pending_vote = trace.voters and not trace.vote
    return trace.status == "running" and not (has_pending_calls or has_pending_vote or trace.answer)


def get_streaming_reply(trace: Trace) -> PartialReply:
    """Return the reply that `trace` is streaming, with a probable answer copied to `answer`."""
    if not is_awaiting_reply(trace):
        return PartialReply()
    if (
        trace.all_steps
        and not (trace.draft or trace.draft_reasoning)
        and (answer := trace.all_steps[-1].reply.answer)
    ):
        return PartialReply(answer=answer)  # The reply is complete, and the `Answer` event comes next.
    reply = preview_partial_reply(trace)
    text = reply.unclassified
    is_probable_answer = len(text) > MAX_THOUGHT_CHARACTERS or BLOCK_SYNTAX_PATTERN.search(text)
    if is_probable_answer and get_trace_strategy(trace).prompt.can_call_tools:
        return reply._replace(answer=text)
    return reply
