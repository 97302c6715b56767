"""Parse and validate the parameters of a run, and build its first event."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent import limits
from agent.engine.custom_strategies import get_source_digest, get_strategy
from agent.engine.strategies import STRATEGIES
from agent.errors import InputError, LimitError
from agent.events import Started
from agent.protocols.prompt_parts import join_paragraphs
from agent.providers import PROVIDERS
from agent.settings import Settings
from agent.text.formatting import format_slug
from agent.values import Exchange, ModelChoice, Provider, StrategyInfo


@dataclass(frozen=True)
class AssistantSnapshot:
    """What an assistant gives a run. It is copied, so that a later edit changes no run or scoreboard.

    Attributes:
        name: The assistant's display name.
        instructions: Its instructions, with secrets redacted.
        tools: Replaces `Options.tools`, unless it is None.
        max_steps: Replaces `Options.max_steps`, unless it is None.
        key: Identifies the index of its files.
        files_digest: Changes whenever the name or content of one of its files does.
    """

    name: str
    instructions: str = ""
    tools: tuple[str, ...] | None = None
    max_steps: int | None = None
    key: str = ""
    files_digest: str = ""


@dataclass(frozen=True)
class Column:
    """A strategy, a model and optionally an assistant: one column of a comparison."""

    strategy: str
    model: ModelChoice
    assistant: AssistantSnapshot | None = None
    custom_strategy: StrategyInfo | None = None  # Describes a strategy that is not built in.
    source_digest: str = ""  # Changes whenever the file of that strategy does.

    @property
    def strategy_info(self) -> StrategyInfo:
        """The description of the strategy, whose file may have been deleted."""
        return self.custom_strategy or STRATEGIES[self.strategy].info

    @property
    def assistant_name(self) -> str:
        """The name of the assistant, or "" if the column has none."""
        return self.assistant.name if self.assistant else ""

    @property
    def assistant_key(self) -> str:
        """The key of the assistant's files, or "" if the column has no assistant."""
        return self.assistant.key if self.assistant else ""


@dataclass(frozen=True)
class Options:
    """The run parameters that all columns of a comparison share. `Started` describes the first four."""

    max_steps: int
    tools: tuple[str, ...] | None = None
    answer_form: str = ""
    step_by_step: bool = False
    allow_queries: bool = False  # For a scoreboard, which has no user to approve a private query.
    instructions: str = ""  # They follow those of a column's assistant.


def build_column(strategy_name: str, model: ModelChoice, settings: Settings) -> Column:
    """Return a column without an assistant.

    Args:
        strategy_name: The name of a built-in strategy or of one in the user's files.
        model: The column's model.
        settings: The configuration, which supplies the directory of the strategy files.

    Raises:
        NotFoundError: If the strategy does not exist.
    """
    if strategy_name in STRATEGIES:
        return Column(strategy_name, model)
    info = get_strategy(strategy_name, settings).info
    return Column(strategy_name, model, None, info, get_source_digest(strategy_name, settings))


def parse_columns(text: str, settings: Settings, default_model: ModelChoice | None = None) -> list[Column]:
    """Parse a comma-separated list of `strategy` or `strategy@model` items.

    Args:
        text: A list such as "react,direct@gpt-6.2-sol,cot@ollama:qwen3:8b".
        settings: The configuration, which supplies the strategy files, and whatever a model's name omits.
        default_model: The model of an item that names none. None selects the configured one.

    Raises:
        InputError: If the list is empty.
        NotFoundError: If a strategy does not exist.
    """
    columns = []
    for item in filter(None, map(str.strip, text.split(","))):
        strategy, _, model = item.partition("@")
        if default_model and not model:
            choice = default_model
        else:
            choice = parse_model(model, settings, default_model.provider if default_model else None)
        columns.append(build_column(format_slug(strategy) or strategy, choice, settings))
    if not columns:
        raise InputError("The list of strategies is empty. Name at least one, such as react,direct.")
    return columns


def parse_model(text: str, settings: Settings, default_provider: Provider | None = None) -> ModelChoice:
    """Parse a model specification.

    Args:
        text: The model specification: "model", "provider" or "provider:model".
        settings: The configuration, which supplies whatever `text` omits, and the base URL.
        default_provider: The fallback provider's name, which takes precedence over the configured provider if
            `text` names none.
    """
    provider, model = split_model_name(text)
    return settings.resolve_model(provider or default_provider, model)


def split_model_name(text: str) -> tuple[Provider | None, str]:
    """Return the provider and the model in `text`, which is "model", "provider" or "provider:model"."""
    prefix, _, model = text.partition(":")
    provider = next((name for name in PROVIDERS if name == prefix.lower()), None)
    return provider, model if provider else text


def build_started_event(
    question: str, column: Column, options: Options, history: Sequence[Exchange] = ()
) -> Started:
    """Validate the parameters of a run, and return its first event.

    Args:
        question: The user's message. Surrounding whitespace is removed.
        column: The strategy, the model and the assistant.
        options: The step limit, the tools, the answer format and the instructions.
        history: The earlier exchanges, of which the oldest are dropped beyond MAX_HISTORY_CHARACTERS.

    Raises:
        InputError: If `question` is empty, or `options.max_steps` is out of range.
        LimitError: If `question` exceeds MAX_QUESTION_CHARACTERS, or the instructions
            MAX_INSTRUCTIONS_CHARACTERS.
    """
    question = question.strip()
    if not question:
        raise InputError("The question is empty. Type one.")
    if len(question) > limits.MAX_QUESTION_CHARACTERS:
        raise LimitError(
            f"The question has {len(question):,} characters, and the limit is "
            f"{limits.MAX_QUESTION_CHARACTERS:,}. Shorten it, or attach the text as a file."
        )
    if not 1 <= options.max_steps <= limits.MAX_STEPS:
        raise InputError(f"max_steps must be between 1 and {limits.MAX_STEPS}, got {options.max_steps}.")
    if len(options.instructions) > limits.MAX_INSTRUCTIONS_CHARACTERS:
        raise LimitError(
            f"The instructions have {len(options.instructions):,} characters, and the limit is "
            f"{limits.MAX_INSTRUCTIONS_CHARACTERS:,}. Shorten them, or attach the text as a file."
        )
    assistant = column.assistant or AssistantSnapshot("")
    dropped_count = count_dropped_exchanges(history)
    return Started(
        question=question,
        strategy=column.strategy,
        model=column.model,
        max_steps=assistant.max_steps or options.max_steps,
        tools=options.tools if assistant.tools is None else assistant.tools,
        history=tuple(history[dropped_count:]),
        forgotten=dropped_count,
        answer_form=options.answer_form,
        step_by_step=options.step_by_step,
        instructions=join_paragraphs(assistant.instructions, options.instructions),
        assistant=assistant.name,
        assistant_key=assistant.key,
        custom_strategy=column.custom_strategy,
    )


def count_dropped_exchanges(history: Sequence[Exchange]) -> int:
    """Return how many of the oldest exchanges of `history` exceed MAX_HISTORY_CHARACTERS.

    The latest exchange is exempt. The count is rounded up to a multiple of 10 to keep the cached prefix
    stable, unless that would leave 10 exchanges or fewer.
    """
    remaining_characters = limits.MAX_HISTORY_CHARACTERS
    for index in reversed(range(len(history) - 1)):
        remaining_characters -= len(history[index].question) + len(history[index].answer)
        if remaining_characters < 0:
            rounded_count = (index + 10) // 10 * 10
            return rounded_count if rounded_count < len(history) - 10 else index + 1
    return 0
