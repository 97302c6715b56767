"""A value in an answer, with the result of searching the sources for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from agent.events import Observation
from agent.evidence.index import Mention
from agent.evidence.named_entities import NamedEntity
from agent.evidence.numeric_entities import DateEntity
from agent.evidence.origins import EvidenceOrigin
from agent.evidence.quotes import Quote, build_quote, find_source_title

ClaimStatus = Literal[
    "found",
    "earlier_turn",
    "question",
    "instructions",
    "edited",
    "repeated",
    "unsourced_operand",
    "not_found",
]
FIXED_VERDICTS = {
    "question": "from your question",
    "instructions": "from your instructions",
    "repeated": "repeated from an earlier answer",
    "not_found": "not found in any source",
}


@dataclass(frozen=True)
class Claim:
    """A number, date or name in an answer.

    Attributes:
        text: The value as the answer writes it.
        mention: The parsed value.
        status: Where the value came from; docs/evidence.md defines each status.
        origin: The text that contains the value, if any.
        passage: The offsets of the value in `origin.text`, which is `observation.content` if there is one.
        turns_ago: 0 if `origin` belongs to this run, and otherwise its position in `earlier_traces`, from 1.
        rounded: Whether the passage has a number that rounds to this one.
        matches_question: Whether the user's questions contain the value, whatever its status.
        unsourced_operands: The invented operands that the matching calculator result depends on.
    """

    text: str
    mention: Mention = field(repr=False)
    status: ClaimStatus = "not_found"
    origin: EvidenceOrigin | None = field(default=None, repr=False, compare=False)
    passage: tuple[int, int] | None = None
    turns_ago: int = 0
    rounded: bool = False
    matches_question: bool = False
    unsourced_operands: tuple[str, ...] = ()

    @property
    def start(self) -> int:
        """The start offset of `text` in the answer."""
        return self.mention.start

    @property
    def end(self) -> int:
        """The end offset of `text` in the answer."""
        return self.mention.end

    @property
    def kind(self) -> Literal["number", "date", "name"]:
        """The type of the value. A time of day or a version is a number."""
        if isinstance(self.mention, NamedEntity):
            return "name"
        return "date" if isinstance(self.mention, DateEntity) else "number"

    @property
    def found(self) -> bool:
        """Whether a source of this turn or of an earlier one supports the value."""
        return self.status in ("found", "earlier_turn")

    @property
    def is_flagged(self) -> bool:
        """Whether the value, or an operand that it depends on, came only from the model."""
        return self.status in ("unsourced_operand", "not_found")

    @property
    def in_question(self) -> bool:
        """Whether only the user's questions gave the value."""
        return self.status == "question"

    @property
    def step(self) -> int | None:
        """The number of the step that contains the passage, in the run that `turns_ago` identifies."""
        return self.origin.step if self.origin else None

    @property
    def call_id(self) -> str | None:
        """The id of the call in `step` that contains the passage, or None for an edited thought."""
        return self.origin.call_id if self.origin else None

    @property
    def observation(self) -> Observation | None:
        """The observation that contains the passage, or None for an edited thought or action."""
        return self.origin.observation if self.origin else None

    @property
    def in_subagent(self) -> bool:
        """Whether `observation` belongs to a subagent that the call started."""
        return bool(self.origin and self.origin.in_subagent)

    @cached_property
    def quote(self) -> Quote | None:
        """The plain text around the passage, or None if there is no passage."""
        return build_quote(self.origin, *self.passage) if self.origin and self.passage else None

    @cached_property
    def source_title(self) -> str:
        """A short name for the source of the passage, or "" if there is no passage."""
        return find_source_title(self.origin, self.passage[0]) if self.origin and self.passage else ""

    @property
    def verdict(self) -> str:
        """The result of the check as text. It states provenance, not truth."""
        if self.status in FIXED_VERDICTS:
            return FIXED_VERDICTS[self.status]
        location = f"step {self.step}" if self.step else "the pasted files"
        location = "an earlier turn" if self.turns_ago else location
        if self.status == "unsourced_operand":
            return (
                f"calculated in {location} from {' and '.join(self.unsourced_operands)}, which no source gave"
            )
        verdict = f"from your edit in {location}" if self.status == "edited" else f"found in {location}"
        return verdict + (", rounded" if self.rounded else "")
