"""Nested runs: the voters of self-consistency, and subagents."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from agent import limits
from agent.engine.context import RunContext
from agent.engine.execution import execute_strategy
from agent.engine.parallel import EventEmitter, run_jobs_concurrently
from agent.errors import ToolError
from agent.events import Event, Nested, Started
from agent.toolbox.approval import deny_permission
from agent.trace import Trace


def run_nested_traces(parent: RunContext, call_id: str, traces: Mapping[int, Trace]) -> Iterator[Event]:
    """Execute runs concurrently, and yield each of their events wrapped in `Nested`.

    Args:
        parent: The parent run, which shares its stop event and subagent step budget. A nested run cannot
            prompt for approval.
        call_id: The tool call that starts the runs, or "" for voters.
        traces: A new trace for each run, by index. Each is updated in place.
    """

    def run_nested_trace(index: int, emit: EventEmitter) -> None:
        child = replace(
            parent, trace=traces[index], approve=deny_permission, ancestors=(*parent.ancestors, parent.trace)
        )
        emit(Nested(call_id=call_id, index=index, event=child.trace.started))
        for event in execute_strategy(child):
            emit(Nested(call_id=call_id, index=index, event=event))

    return run_jobs_concurrently([partial(run_nested_trace, index) for index in traces])


def run_subagents(run: RunContext, call_id: str, emit: EventEmitter, questions: Sequence[str]) -> list[Trace]:
    """Answer each question with a ReAct subagent that has no history, and return their traces.

    Args:
        run: The parent, whose model, tools, instructions and max_steps the subagents inherit.
        call_id: The tool call that starts the subagents.
        emit: The event callback, which receives each `Nested` event as it occurs.
        questions: One self-contained question for each subagent.

    Raises:
        ToolError: If there are no questions, or more than MAX_SUBAGENTS_PER_CALL.
    """
    if not 1 <= len(questions) <= limits.MAX_SUBAGENTS_PER_CALL:
        raise ToolError(f"Give between 1 and {limits.MAX_SUBAGENTS_PER_CALL} questions.")
    depth = run.trace.started.depth + 1
    is_at_max_depth = depth >= limits.MAX_SUBAGENT_DEPTH
    build_started = partial(
        Started,
        strategy="react",
        model=run.trace.model,
        max_steps=run.trace.started.max_steps,
        tools=tuple(
            name for name, tool in run.tools.items() if not (tool.runs_subagents and is_at_max_depth)
        ),
        depth=depth,
        instructions=run.trace.started.instructions,
        assistant=run.trace.started.assistant,
        assistant_key=run.trace.started.assistant_key,
        at=time.time(),
    )
    traces = [Trace([build_started(question=question)]) for question in questions]
    for event in run_nested_traces(run, call_id, dict(enumerate(traces))):
        emit(event)
    return traces
