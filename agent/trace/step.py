"""One step of a run: a Thought, its Actions and their Observations."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent.events import Observation, Thought
from agent.values import Call, Decision, Exposure, ModelChoice

if TYPE_CHECKING:
    from agent.trace import Trace


@dataclass
class Step:
    """One model reply, and the results of its tool calls. Most callers need only the properties.

    Attributes:
        number: The position in `Trace.all_steps`, from 1.
        reply: The event that started the step.
        event_index: The index of `reply` in `Trace.events`.
        model: The model that generated `reply`.
        exposure: Which external text the model had read when it generated `reply`.
        observations_by_call_id: The results so far. The feedback on an unusable reply has the ID "".
        subagents: The traces of subagents, by call ID and then by index.
        decisions: The user's approvals and denials, by call ID and permission key.
        running_call_ids: The calls that have started and have no result yet.
        interrupted_call_ids: The calls that were running when the run was stopped or crashed.
        is_resumed: Whether the run was resumed at this step, which lets a step-by-step run execute it.
        is_draft: Whether `reply` has an answer that the strategy did not accept at once, as in Reflexion.
    """

    number: int
    reply: Thought
    event_index: int
    model: ModelChoice
    exposure: Exposure
    observations_by_call_id: dict[str, Observation] = field(default_factory=dict)
    subagents: dict[str, dict[int, Trace]] = field(default_factory=dict)
    decisions: dict[tuple[str, str], Decision] = field(default_factory=dict)
    running_call_ids: set[str] = field(default_factory=set)
    interrupted_call_ids: set[str] = field(default_factory=set)
    is_resumed: bool = False
    is_draft: bool = False

    @property
    def thought(self) -> str:
        """The model's reasoning, which may be empty. It includes a draft answer."""
        if self.is_draft:
            return f"{self.reply.text}\n\nDraft answer: {self.reply.answer}".lstrip()
        return self.reply.text

    @property
    def is_thought_input(self) -> bool:
        """Whether later requests need `thought`: the user edited it, or it is a note or a draft answer."""
        return "thought" in self.reply.edited or bool(self.reply.note_prompt) or self.is_draft

    @property
    def actions(self) -> tuple[Call, ...]:
        """The tool calls that the model requested, each with a `name` and `arguments`."""
        return self.reply.calls

    @property
    def observations(self) -> list[Observation]:
        """The results so far, in the order of `actions` and not in the order of completion."""
        call_ids = [call.id for call in self.reply.calls] or [""]
        return [
            self.observations_by_call_id[call_id]
            for call_id in call_ids
            if call_id in self.observations_by_call_id
        ]

    @property
    def pending_calls(self) -> list[Call]:
        """The tool calls that have no result yet."""
        return [call for call in self.reply.calls if call.id not in self.observations_by_call_id]
