"""A run in progress, and the definition of a strategy."""

import threading
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from agent import limits
from agent.engine.prompts import REACT_PROMPT, UNTRUSTED_RESULT_RULE
from agent.errors import InputError
from agent.events import Event
from agent.models import connect
from agent.models.base import Model
from agent.toolbox.registry import resolve_run_tools
from agent.toolbox.tool import Tool
from agent.trace import Trace
from agent.values import Decision, Permission, PromptSpec, StrategyInfo
from agent.workspace import Workspace

EventStream = Generator[Event]
Approver = Callable[[Permission], Decision]


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """A method of answering a question. Everything that differs between strategies is a field here.

    Attributes:
        title: The name on the page.
        function: Yields the run's events. It must be able to continue a partial trace.
        prompt: What the model is instructed to do. A string is the instructions of a model that has tools.
        description: One sentence for the user on what the strategy does.
        is_baseline: Whether this is the model alone, which the other columns are compared with.
        votes_first: Whether the vote precedes the steps.

    Raises:
        InputError: If `title` is blank, or `function` or `prompt` has the wrong type.
    """

    title: str
    function: StrategyFunction
    prompt: str | PromptSpec = REACT_PROMPT
    description: str = ""
    is_baseline: bool = False
    votes_first: bool = False

    def __post_init__(self) -> None:
        has_text = isinstance(self.title, str) and self.title.strip() and isinstance(self.description, str)
        if not (has_text and callable(self.function) and isinstance(self.prompt, str | PromptSpec)):
            raise InputError(
                "A Strategy needs a title, a function that takes the run, and a prompt that is a str or a "
                f"PromptSpec, got title={self.title!r}, function={type(self.function).__name__} and "
                f"prompt={type(self.prompt).__name__}"
            )

    @cached_property
    def info(self) -> StrategyInfo:
        """The fields that a run stores."""
        prompt = self.prompt
        if isinstance(prompt, str):
            prompt = PromptSpec(f"{prompt.strip()} {UNTRUSTED_RESULT_RULE}", tool_use="model")
        return StrategyInfo(self.title, self.description, prompt, self.is_baseline, self.votes_first)


@dataclass
class RunContext:
    """A run's trace, and the engine state that is required to continue the run.

    Attributes:
        trace: The events so far, which are the run's whole state.
        workspace: The owner's settings, API keys and stored data.
        strategies: This run's strategy and those of its nested runs, by name.
        approve: Decides on a permission. With None, the events stop at `Asked` until the run is resumed.
        custom_tools: The tools that the caller of the Python API supplied.
        stop_event: Set from any thread to stop the run and its nested runs.
        subagent_steps: The step budget that all subagents of the outermost run share.
        ancestors: The runs that this one is nested in, outermost first.
        untrusted_file: The name of the untrusted settings file that set the base URL, if one did.
    """

    trace: Trace
    workspace: Workspace
    strategies: Mapping[str, Strategy]
    approve: Approver | None = None
    custom_tools: tuple[Tool, ...] = ()
    stop_event: threading.Event = field(default_factory=threading.Event)
    subagent_steps: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(limits.MAX_SUBAGENT_STEPS)
    )
    ancestors: tuple[Trace, ...] = ()
    untrusted_file: str = field(init=False)

    def __post_init__(self) -> None:
        self.workspace = self.workspace.bind_assistant(self.trace.started.assistant_key)
        settings, model = self.workspace.settings, self.trace.model
        settings_file = settings.find_untrusted_file(model)
        # Resuming from another directory must not make the base URL trusted.
        is_configured = model.base_url == settings.resolve_model(model.provider).base_url
        recorded_name = "" if is_configured else self.trace.prompt.untrusted_file
        self.untrusted_file = settings_file.path.name if settings_file else recorded_name
        if self.untrusted_file:
            self.workspace = replace(self.workspace, has_untrusted_model=True)

    @property
    def strategy(self) -> Strategy:
        """The strategy that the run was started with."""
        return self.strategies[self.trace.started.strategy]

    @property
    def prompt(self) -> PromptSpec:
        """The strategy's prompt, as it was when the run started."""
        return (self.trace.started.custom_strategy or self.strategy.info).prompt

    @cached_property
    def model(self) -> Model:
        """The client for the trace's model, created on first use."""
        choice = self.trace.model
        return connect(choice, self.workspace.get_api_key(choice), self.workspace.settings)

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """The run's tools by name, resolved on first use."""
        return resolve_run_tools(self.workspace, self.trace, self.custom_tools)

    def reload_tools(self) -> None:
        """Invalidate the cached `tools`, so that a newly generated tool is included."""
        vars(self).pop("tools", None)


StrategyFunction = Callable[[RunContext], EventStream]
