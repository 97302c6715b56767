"""Where an indexed text came from."""

from dataclasses import dataclass

from agent.events import Observation
from agent.evidence.operands import OperandDependency
from agent.values import Call

CALCULATOR_TOOL_NAME = "calculator"


@dataclass(frozen=True, eq=False)
class EvidenceOrigin:
    """An observation, the pasted files, or a thought or action that the user edited.

    Attributes:
        step: The number of the step in the top-level run, or None for pasted files.
        call_id: The top-level call, or None for a thought or pasted files.
        text: The content that match offsets refer to.
        call: The call that produced or contains `text`, which may be a subagent's. None for a thought.
        observation: None for a thought or an action.
        in_subagent: Whether `call` belongs to a subagent.
        dependencies: The operands of a calculator result that have no source in this run.
    """

    step: int | None
    call_id: str | None
    text: str
    call: Call | None = None
    observation: Observation | None = None
    in_subagent: bool = False
    dependencies: tuple[OperandDependency, ...] = ()

    @property
    def is_edited(self) -> bool:
        """Whether the user typed `text` in a fork."""
        return self.observation.edited if self.observation else not self.is_pasted

    @property
    def is_pasted(self) -> bool:
        """Whether `text` is that of the files in the prompt."""
        return self.step is None

    @property
    def is_retrieved(self) -> bool:
        """Whether `text` is a result that cites a source."""
        return self.is_pasted or bool(self.observation and self.observation.sources)

    @property
    def is_calculated(self) -> bool:
        """Whether `text` is the result of a calculator call."""
        return bool(self.observation and self.call and self.call.name == CALCULATOR_TOOL_NAME)
