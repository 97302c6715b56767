"""The ReAct loop: think, act, observe, and repeat until there is an answer.

The loop is stateless. It reads the trace and yields the next events, and `execute_strategy` adds each
one to the trace before the loop continues. So the same code starts a run, resumes one after a crash
or an approval, and continues from a user's edit.
"""

from agent.engine.context import EventStream, RunContext
from agent.engine.model_request import request_thought
from agent.engine.tool_execution import execute_tool_calls
from agent.events import Answer


def run_react_loop(run: RunContext) -> EventStream:
    """Take steps until the model answers. If `run` reaches max_steps, request its best answer once."""
    yield from run_steps(run)
    if not run.trace.answer and not run.trace.waiting:
        yield from request_final_answer(run, is_finished=False)


def run_steps(run: RunContext) -> EventStream:
    """Take steps until the model answers, or `run` must wait for the user or reaches max_steps."""
    trace = run.trace
    while True:
        # Complete the latest step first, since a resumed run may have stopped in the middle of it.
        if trace.all_steps:
            reply = trace.all_steps[-1].reply
            if reply.answer is not None:
                yield Answer(text=reply.answer, finished=not (reply.last_call or reply.cut_off))
                return
            yield from execute_tool_calls(run)  # Action and Observation
        if trace.waiting or not _reserve_step(run):
            return
        yield from request_thought(run)  # Thought


def request_final_answer(run: RunContext, is_finished: bool = True) -> EventStream:
    """Request an answer from the trace's existing steps, with no further tool call.

    Args:
        run: The run to answer. If its latest reply has an answer, no request is sent.
        is_finished: Whether the answer counts as finished. False if max_steps forces the answer.
    """
    trace = run.trace
    if not trace.all_steps or trace.all_steps[-1].reply.answer is None:
        yield from request_thought(run, last_call=True)
    reply = trace.all_steps[-1].reply
    yield Answer(text=reply.answer or "", finished=is_finished and not reply.cut_off)


def _reserve_step(run: RunContext) -> bool:
    """Return whether `run` may take another step. A subagent's step also consumes the shared budget."""
    started = run.trace.started
    if run.trace.used_step_count >= started.max_steps:
        return False
    return started.depth == 0 or run.subagent_steps.acquire(blocking=False)
