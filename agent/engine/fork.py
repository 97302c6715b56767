"""Fork a run: copy the events before a step, apply the user's edit to that step, and drop the rest."""

from dataclasses import dataclass, field, replace
from typing import Literal

from agent.errors import InputError, NotFoundError
from agent.events import Event, Forked, Nested, Observation, Resumed, Thought
from agent.trace import Step, Trace
from agent.values import Call, ModelChoice


@dataclass(frozen=True)
class StepEdit:
    """The user's changes to one step. Everything that depends on a changed part is computed again.

    Attributes:
        step: The number of the step, from 1.
        thought: Replaces the model's reasoning, unless it is None.
        calls: Replaces the tool calls, unless it is None.
        observations: The replacement results, by call ID.
        tools_off: The names of the tools to disable in the fork.
    """

    step: int
    thought: str | None = None
    calls: tuple[Call, ...] | None = None
    observations: dict[str, str] = field(default_factory=dict)
    tools_off: tuple[str, ...] = ()


def fork_trace(original: Trace, edit: StepEdit, model: ModelChoice | None = None) -> Trace:
    """Return a new trace that ends at the edited step, ready for the engine to continue.

    Args:
        original: The run to copy, which is not modified.
        edit: The step and its changes.
        model: The model that continues the fork. None selects that of `original`.

    Raises:
        NotFoundError: If `original` has no step `edit.step`.
        InputError: If `edit` changes nothing.
    """
    if not 1 <= edit.step <= len(original.all_steps):
        raise NotFoundError(f"This run has no step {edit.step}.")
    if edit == StepEdit(edit.step):
        raise InputError("Nothing was changed. Edit a part of the step, or disable a tool.")
    step = original.all_steps[edit.step - 1]
    return Trace(
        [
            *original.events[: step.event_index],
            *_build_edited_events(original, step, edit),
            Forked(step=edit.step, tools_off=edit.tools_off),
            Resumed(model=model or original.model),
        ]
    )


def _build_edited_events(original: Trace, step: Step, edit: StepEdit) -> list[Event]:
    if edit.thought is None and edit.calls is None and not edit.observations:
        return []  # The edit only disables tools, so the model generates the whole step again.
    reply = _build_edited_reply(step, edit)
    unchanged_call_ids = {call.id for call in reply.calls if call in step.actions} - edit.observations.keys()
    is_last_step = step.number == len(original.all_steps)
    end_index = None if is_last_step else original.all_steps[step.number].event_index
    unchanged_events = [
        event
        for event in original.events[step.event_index : end_index]
        if isinstance(event, Observation | Nested) and event.call_id in unchanged_call_ids
    ]
    exposures = {call_id: result.exposure for call_id, result in step.observations_by_call_id.items()}
    edited_observations = [
        Observation(
            call_id=call_id,
            content=content,
            exposure=exposures.get(call_id),
            edited=True,
            at=reply.at + reply.seconds,
        )
        for call_id, content in edit.observations.items()
    ]
    return [reply, *unchanged_events, *edited_observations]


def _build_edited_reply(step: Step, edit: StepEdit) -> Thought:
    reply = step.reply
    if edit.thought is None and edit.calls is None:
        return reply
    edited_parts: list[Literal["thought", "action"]] = list(reply.edited)
    if edit.thought is not None:
        edited_parts.append("thought")
        # After a new thought the model chooses the action, unless the edit also sets a call or its result.
        reply = replace(reply, text=edit.thought, calls=reply.calls if edit.observations else ())
    if edit.calls is not None:
        edited_parts.append("action")
        reply = replace(reply, calls=edit.calls)
    return replace(
        reply,
        answer=None,
        problem="",
        raw="",
        opaque=None,
        last_call=False,
        edited=tuple(dict.fromkeys(edited_parts)),
    )
