"""The immutable value types that events contain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any, Literal

Json = dict[str, Any]
Provider = Literal["anthropic", "openai", "gemini", "openrouter", "ollama", "compatible", "builtin"]
ProtocolName = Literal["native", "text"]
Decision = Literal["once", "always", "deny"]
# Which external text a model has read; see agent/trace/exposure.py.
Exposure = Literal["none", "public", "private"]

NO_ANSWER_PLACEHOLDER = "(I did not answer this.)"  # The answer of an `Exchange` that has none.


@dataclass(frozen=True)
class ModelChoice:
    """A model and its request parameters. It is stored with every run, so it never holds an API key."""

    provider: Provider
    model: str
    base_url: str = ""
    protocol: ProtocolName = "native"
    max_tokens: int | None = None
    temperature: float | None = None

    @property
    def name(self) -> str:
        """The display name. For a GGUF file it omits the directory, which may be private."""
        return PureWindowsPath(self.model).name if self.model.lower().endswith(".gguf") else self.model


@dataclass(frozen=True)
class Usage:
    """Token counts, and the cost in US dollars or None if unknown. `input_tokens` includes cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None

    @property
    def tokens(self) -> int:
        """The sum of input and output tokens."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            sum(costs) if costs else None,
        )


@dataclass(frozen=True)
class Exchange:
    """An earlier question of the chat, with its answer."""

    question: str
    answer: str
    exposure: Exposure = "none"  # The exposure of the run that wrote the answer.


@dataclass(frozen=True)
class PromptSpec:
    """What a strategy asks of the model. A protocol adds the tools and the format of a reply.

    Attributes:
        instructions: The start of the system prompt.
        tool_use: Who chooses the tool calls: the "model", the strategy's function ("scripted"), or "none".
        has_thoughts: Whether the model writes a Thought before each tool call.
        has_answer_label: Whether a reply without tools is reasoning, then "Answer:" and the answer.
        text_instructions: Replaces `instructions` in the text protocol.
        pastes_files: Whether the prompt holds the whole text of the attached files.
    """

    instructions: str
    tool_use: Literal["model", "scripted", "none"] = "none"
    has_thoughts: bool = True
    has_answer_label: bool = False
    text_instructions: str = ""
    pastes_files: bool = False

    @property
    def can_call_tools(self) -> bool:
        """Whether the model is offered tools."""
        return self.tool_use == "model"


@dataclass(frozen=True)
class StrategyInfo:
    """The fields of a `Strategy` except its function: all that is needed to display one of its runs."""

    title: str
    description: str
    prompt: PromptSpec
    is_baseline: bool = False
    votes_first: bool = False

    @property
    def has_tools(self) -> bool:
        """Whether tools are called, by the model or by the strategy's function."""
        return self.prompt.tool_use != "none"

    @property
    def has_sources(self) -> bool:
        """Whether the model reads anything but the chat: tool results or pasted files."""
        return self.has_tools or self.prompt.pastes_files


@dataclass(frozen=True)
class NotePrompt:
    """A strategy's request for a note, such as a plan, which later requests include as a thought.

    Attributes:
        title: The step's title on the page.
        instructions: What the model is asked to write.
    """

    title: str
    instructions: str


@dataclass(frozen=True)
class ToolSpec:
    """A tool definition, as it is sent to the model."""

    name: str
    description: str
    parameters: Json  # A JSON Schema of the arguments.
    briefing: str = ""  # Instructions for the system prompt, such as a table's columns.

    @property
    def main_parameter(self) -> str | None:
        """The first parameter, which receives the input of an action written as Name[input]."""
        return next(iter(self.parameters.get("properties", {})), None)


@dataclass(frozen=True)
class Call:
    """A tool call. If `problem` is set, for example for malformed arguments, it is never executed."""

    id: str
    name: str
    arguments: Json = field(default_factory=dict)
    problem: str = ""


@dataclass(frozen=True)
class Source:
    """Where an observation came from: an article, a web page, or a file and page."""

    title: str
    url: str = ""


@dataclass(frozen=True)
class Table:
    """A tabular tool result: column names, and rows of JSON scalars."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float | bool | None, ...], ...]

    def map_text(self, transform: Callable[[str], str]) -> Table:
        """Return a copy with `transform` applied to each column name and each string cell."""
        rows = (
            tuple(transform(cell) if isinstance(cell, str) else cell for cell in row) for row in self.rows
        )
        return Table(tuple(map(transform, self.columns)), tuple(rows))


@dataclass(frozen=True)
class Image:
    """A base64-encoded image in a tool result."""

    media_type: str
    base64: str


@dataclass(frozen=True)
class Permission:
    """A side effect that requires the user's approval.

    Attributes:
        key: Identifies the scope of the decision "always".
        description: What the tool would do, worded for the user.
        details: The exact content that would be sent or stored.
        may_be_remembered: Whether the decision "always" is available.
        per_chat: Whether "always" applies to the current chat only.
        tool_id: Set by the engine, so that the approval is deleted with its tool.
    """

    key: str
    description: str
    details: str = ""
    may_be_remembered: bool = True
    per_chat: bool = False
    tool_id: str = ""

    @property
    def always_label(self) -> str:
        """The label of the decision "always" in an approval prompt."""
        return "Allow for this chat" if self.per_chat else "Always allow"
