"""The second half of a step: execute the tool calls, and record each result or error as an `Observation`."""

import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from agent import limits
from agent.engine.context import EventStream, RunContext
from agent.engine.parallel import EventEmitter, run_jobs_concurrently
from agent.engine.subruns import run_subagents
from agent.errors import ThoughtlineError, ToolError
from agent.events import Action, Asked, Event, Observation, Paused, is_action_with_effects
from agent.providers import get_profile
from agent.toolbox import approval
from agent.toolbox.observation import build_observation
from agent.toolbox.tool import ApprovalNeeded, Tool, ToolContext, ToolResult, call_tool
from agent.trace import Step
from agent.values import Call, Exposure, Permission

# The result lengths that tools aim for. A small model has slow prefill, and more text distracts it.
TARGET_RESULT_CHARACTERS = 4_000
SMALL_MODEL_RESULT_CHARACTERS = 900
SAME_RESULT_NOTE = "[You have already made this exact call. Use what you have, or try something different.]"
NEW_RESULT_NOTE = "[This repeats an earlier call.]"


def execute_tool_calls(run: RunContext) -> EventStream:
    """Execute the pending calls of the latest step of `run`, or return early to wait for the user."""
    step = run.trace.all_steps[-1]
    if step.reply.problem and not step.observations_by_call_id:
        yield Observation(call_id="", content=step.reply.problem, error=True)
    # A call that requires approval stays pending, and the next iteration executes it with the decision.
    while calls := step.pending_calls:
        if run.trace.started.step_by_step and not step.is_resumed:
            yield Paused()
            return
        for call in calls:
            has_effects = call.name in run.tools and run.tools[call.name].has_side_effects
            yield Action(call=call, has_effects=has_effects)
        approval_requests: dict[str, Asked] = {}
        for event in _dispatch_tool_calls(run, step, calls):
            if isinstance(event, Asked):
                approval_requests[event.call_id] = event
            else:
                yield event
        for request in (approval_requests[call.id] for call in calls if call.id in approval_requests):
            yield request
            if run.approve is None:
                return
            yield approval.record_decision(run.workspace, request, run.approve(request.permission))
    if any(observation.created_tool for observation in step.observations):
        run.reload_tools()


def _dispatch_tool_calls(run: RunContext, step: Step, calls: list[Call]) -> Iterable[Event]:
    """Use threads for several calls, or for subagents, whose events stream while the call runs."""
    jobs = [partial(_execute_tool_call, run, step, call) for call in calls]
    tool = run.tools.get(calls[0].name)
    if len(jobs) > 1 or (tool and tool.runs_subagents):
        return run_jobs_concurrently(jobs)
    events: list[Event] = []
    jobs[0](events.append)
    return events


def _execute_tool_call(run: RunContext, step: Step, call: Call, emit: EventEmitter) -> None:
    """Emit the call's `Observation`, or `Asked` if it requires approval."""
    start_time = time.time()
    context = _build_tool_context(run, step, call, emit)
    exposure: Exposure | None = "none"  # Until the tool runs, any result is the engine's own message.
    try:
        tool = _validate_call(run, step, call, context)
        exposure = None if tool.origin == "built in" else "private"
        result, is_error = call_tool(tool, call.arguments, context), False
    except ApprovalNeeded as interruption:
        emit(approval.build_approval_request(step, call, interruption.permission))
        return
    except ThoughtlineError as error:
        result, is_error = ToolResult(str(error)), True
    max_characters = min(limits.MAX_OBSERVATION_CHARACTERS, run.model.context_tokens)
    result = result.map_text(run.workspace.redact_secrets)
    observation = replace(
        build_observation(result, call.id, max_characters),
        exposure=exposure or result.exposure,
        error=is_error,
        at=start_time,
        seconds=time.time() - start_time,
    )
    emit(_annotate_repeated_call(run, call, observation))


def _build_tool_context(run: RunContext, step: Step, call: Call, emit: EventEmitter) -> ToolContext:
    if get_profile(run.trace.model).has_small_model:
        max_characters = SMALL_MODEL_RESULT_CHARACTERS
    else:
        max_characters = min(TARGET_RESULT_CHARACTERS, run.model.context_tokens // 2)
    return ToolContext(
        run.workspace,
        run.trace,
        max_characters=max_characters,
        stop=run.stop_event,
        is_allowed=partial(approval.is_allowed, run.workspace, step, call),
        run_subagents=partial(run_subagents, run, call.id, emit),
        ancestors=run.ancestors,
    )


def _validate_call(run: RunContext, step: Step, call: Call, context: ToolContext) -> Tool:
    """Return the tool of `call`, or raise `ToolError` or `ApprovalNeeded` if the call must not run."""
    tool = run.tools.get(call.name)
    if tool is None:
        raise ToolError(
            f"There is no tool named {call.name}. The tools are: {', '.join(run.tools) or 'none'}."
        )
    if call.problem:
        raise ToolError(call.problem)
    if call in step.actions[limits.MAX_CALLS_PER_STEP :]:
        raise ToolError(f"Only {limits.MAX_CALLS_PER_STEP} calls run in one step. Ask for this one again.")
    if any(call_id == call.id and decision == "deny" for (call_id, _), decision in step.decisions.items()):
        raise ToolError("This action was denied, so it was not carried out. Go on without it.")
    if call.id in step.interrupted_call_ids and (tool.origin == "yours" or _has_subagent_effects(step, call)):
        # A user-defined tool may not request approval, and subagents restart: both could repeat an effect.
        context.require(Permission(f"again:{call.name}", f"Run {call.name} again."))
    if run.stop_event.is_set():
        raise ToolError("The run was stopped.")
    return tool


def _has_subagent_effects(step: Step, call: Call) -> bool:
    return any(
        is_action_with_effects(event)
        for trace in step.subagents.get(call.id, {}).values()
        for event in trace.events
    )


def _annotate_repeated_call(run: RunContext, call: Call, observation: Observation) -> Observation:
    """Append a note if an earlier step made the same call, so that the model does not loop on it."""
    earlier_results = [
        step.observations_by_call_id[earlier_call.id].content
        for step in run.trace.all_steps[:-1]
        for earlier_call in step.actions
        if earlier_call.arguments == call.arguments
        and earlier_call.name == call.name
        and earlier_call.id in step.observations_by_call_id
    ]
    if not earlier_results:
        return observation
    is_same_result = any(
        content.removesuffix(f"\n{NEW_RESULT_NOTE}") == observation.content for content in earlier_results
    )
    note = SAME_RESULT_NOTE if is_same_result else NEW_RESULT_NOTE
    return replace(observation, content=f"{observation.content}\n{note}", repeated=is_same_result)
