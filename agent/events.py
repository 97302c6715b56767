"""A run is an append-only list of these events.

Everything else is a function of that list: the next request to the model, the page, a replay,
an export, a score. The fields are also the stored format, so a new field needs a default.
Each event's `type` field identifies its class in JSON.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from agent.values import (
    Call,
    Decision,
    Exchange,
    Exposure,
    Image,
    Json,
    ModelChoice,
    NotePrompt,
    Permission,
    Source,
    StrategyInfo,
    Table,
    ToolSpec,
    Usage,
)

Outcome = Literal["done", "stopped", "failed", "interrupted"]


@dataclass(frozen=True, kw_only=True)
class Started:
    """The first event, with everything that is needed to start or resume the run.

    Attributes:
        question: The user's message, or for a subagent the parent model's.
        strategy: The strategy's name, such as "react".
        model: The initial model, which `Resumed` may replace.
        max_steps: How many model replies may precede one final request for an answer.
        tools: The names of the tools to offer, or None for the enabled tools.
        history: The chat's earlier exchanges, oldest first.
        forgotten: How many older exchanges were dropped from `history` to limit its size.
        answer_form: An instruction on the format of the answer, such as "Answer in a few words."
        step_by_step: Whether the run pauses before the tool calls of each step.
        depth: The subagent nesting depth, which is 0 for a user's question.
        instructions: The user's own instructions to the model, including those of the assistant.
        assistant: The name of the assistant that was asked, if any.
        assistant_key: Identifies the index of that assistant's files. An export omits it.
        custom_strategy: Describes a strategy that is not built in, so that the run opens without its file.
        at: The Unix time at which the run was requested.
    """

    question: str
    strategy: str
    model: ModelChoice
    max_steps: int
    tools: tuple[str, ...] | None = None
    history: tuple[Exchange, ...] = ()
    forgotten: int = 0
    answer_form: str = ""
    step_by_step: bool = False
    depth: int = 0
    instructions: str = ""
    assistant: str = ""
    assistant_key: str = ""
    custom_strategy: StrategyInfo | None = None
    at: float = field(default_factory=time.time)
    type: Literal["started"] = "started"


@dataclass(frozen=True, kw_only=True)
class Prompted:
    """The system prompt and the tools of all later requests.

    Attributes:
        system: The system prompt. Memories appear as references, never as text.
        tools: The tools that the model may call.
        untrusted_file: The name of the untrusted settings file that set the base URL, if one did.
        pasted_files: The text of the attached files, if the strategy pastes them, or in an export excerpts.
    """

    system: str
    tools: tuple[ToolSpec, ...] = ()
    untrusted_file: str = ""
    pasted_files: str = ""
    type: Literal["prompted"] = "prompted"


@dataclass(frozen=True, kw_only=True)
class Trimmed:
    """The truncation that makes all later requests fit the model's context window.

    Attributes:
        exchanges: How many of the oldest exchanges are omitted.
        steps: The number of the last step whose observations are truncated.
        characters: The length to which those observations are truncated.
    """

    exchanges: int = 0
    steps: int = 0
    characters: int = 0
    type: Literal["trimmed"] = "trimmed"


@dataclass(slots=True)
class Delta:
    """A chunk of the reply that the model is streaming. It is displayed, but never stored.

    Attributes:
        text: The characters that follow the previous chunk.
        reasoning: Whether the chunk belongs to the model's reasoning, which precedes its visible text.
    """

    text: str
    reasoning: bool = False
    type: Literal["delta"] = "delta"


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The run is waiting, for example for a download. It is displayed, but never stored.

    Attributes:
        text: The status message for the user.
        fraction: The completed part, from 0 to 1, or None if it is unknown.
        queued: Whether the run waits for the answer to an earlier question of the chat.
    """

    text: str
    fraction: float | None = None
    queued: bool = False
    type: Literal["progress"] = "progress"


@dataclass(frozen=True, kw_only=True)
class Retrying:
    """A model request failed temporarily, and will be sent again.

    Attributes:
        reason: The error message, with secrets redacted.
        attempt: The number of the attempt that failed, from 1.
        wait: The backoff in seconds before the next attempt.
    """

    reason: str
    attempt: int
    wait: float
    type: Literal["retrying"] = "retrying"


@dataclass(frozen=True, kw_only=True)
class Thought:
    """One parsed model reply, which starts a step.

    It holds tool calls, an answer or a problem. With none of them, the model is asked to continue.

    Attributes:
        text: The model's reasoning, which may be empty.
        calls: The tool calls that the model requested.
        answer: The answer to the question, or None if the reply has none.
        problem: Why the reply is unusable, worded for the model so that it can correct itself.
        raw: The text of the reply before parsing.
        stop_reason: Why generation ended, in the provider's terms, such as "tool_calls".
        cut_off: Whether the reply was truncated at the token limit.
        usage: The tokens and the cost of this request.
        opaque: Provider data, such as signed reasoning, that later requests must include unchanged.
        last_call: Whether the request required a final answer, with no further tool call.
        scripted: Whether the strategy generated this event without a model request.
        note_prompt: The strategy's request, if `text` is a note such as a plan.
        edited: The parts that the user replaced in a fork.
        at: The Unix time at which the request started.
        seconds: The duration of the request, including retries.
    """

    text: str
    calls: tuple[Call, ...] = ()
    answer: str | None = None
    problem: str = ""
    raw: str = ""
    stop_reason: str = ""
    cut_off: bool = False
    usage: Usage = field(default_factory=Usage)
    opaque: Json | None = None
    last_call: bool = False
    scripted: bool = False
    note_prompt: NotePrompt | None = None
    edited: tuple[Literal["thought", "action"], ...] = ()
    at: float = field(default_factory=time.time)
    seconds: float = 0
    type: Literal["thought"] = "thought"


@dataclass(frozen=True, kw_only=True)
class Action:
    """A tool call is about to run. If no `Observation` follows, it may or may not have run.

    Attributes:
        call: One of the `calls` of the latest `Thought`.
        has_effects: Whether the tool may have side effects, so that this event is flushed to disk first.
    """

    call: Call
    has_effects: bool = False
    type: Literal["action"] = "action"


@dataclass(frozen=True, kw_only=True)
class Observation:
    """The result of a tool call, or the feedback on an unusable reply.

    Attributes:
        call_id: The `Call.id` of the tool call, or "" for an unusable reply.
        content: The text that the model receives, with secrets redacted.
        error: Whether `content` is an error message.
        repeated: Whether an identical call in an earlier step returned the same result.
        omitted: How many characters were truncated from the end of the result.
        sources: The articles, pages or files that the result came from.
        table: The result as rows, for display.
        images: The images that the tool returned.
        created_tool: The name of the tool that this call generated, if any.
        exposure: Whether the result is public or private text. With None, the tool's name determines it.
        edited: Whether the user wrote `content` in a fork.
        at: The Unix time at which the call started.
        seconds: The duration of the call.
    """

    call_id: str
    content: str
    error: bool = False
    repeated: bool = False
    omitted: int = 0
    sources: tuple[Source, ...] = ()
    table: Table | None = None
    images: tuple[Image, ...] = ()
    created_tool: str = ""
    exposure: Exposure | None = None
    edited: bool = False
    at: float = field(default_factory=time.time)
    seconds: float = 0
    type: Literal["observation"] = "observation"


@dataclass(frozen=True, kw_only=True)
class Asked:
    """A tool call requires the user's approval.

    Attributes:
        call_id: The `Call.id` of the suspended call.
        permission: What the call would do.
    """

    call_id: str
    permission: Permission
    type: Literal["asked"] = "asked"


@dataclass(frozen=True, kw_only=True)
class Decided:
    """The user's response to an `Asked` event.

    Attributes:
        call_id: The `Call.id` of the suspended call.
        key: The `Permission.key` that was requested.
        decision: Whether it is granted for this call, granted permanently, or denied.
    """

    call_id: str
    key: str
    decision: Decision
    type: Literal["decided"] = "decided"


@dataclass(frozen=True, kw_only=True)
class Paused:
    """A step-by-step run waits for "Next step" before it executes the pending tool calls."""

    type: Literal["paused"] = "paused"


@dataclass(frozen=True, kw_only=True)
class Resumed:
    """The run continues after a queue, pause, stop, failure or crash.

    Attributes:
        model: The model of all later requests, which may differ from the previous one.
        history: Replaces `Started.history` if earlier answers have changed, and is otherwise None.
        forgotten: Replaces `Started.forgotten` if `history` is set.
        at: The Unix time at which the run resumed.
    """

    model: ModelChoice
    history: tuple[Exchange, ...] | None = None
    forgotten: int = 0
    at: float = field(default_factory=time.time)
    type: Literal["resumed"] = "resumed"


@dataclass(frozen=True, kw_only=True)
class Forked:
    """The preceding events were copied from another run, of which the user edited one step.

    Attributes:
        step: The number of the edited step, from 1.
        tools_off: The names of the tools that are disabled in the fork.
    """

    step: int
    tools_off: tuple[str, ...] = ()
    type: Literal["forked"] = "forked"


@dataclass(frozen=True, kw_only=True)
class Nested:
    """An event of a nested run: a subagent, or a voter (one self-consistency sample).

    Attributes:
        call_id: The `Call.id` of the call that started the subagent, or "" for a voter.
        index: Identifies the run among that call's subagents, or among the voters.
        event: The nested run's event, which may itself be `Nested`.
    """

    call_id: str
    index: int
    event: Event
    type: Literal["nested"] = "nested"


@dataclass(frozen=True, kw_only=True)
class Voted:
    """The result of a self-consistency vote.

    Attributes:
        tally: Each distinct answer with its vote count, most frequent first.
        voters: How many answers were requested, including any that failed.
    """

    tally: tuple[tuple[str, int], ...]
    voters: int
    type: Literal["voted"] = "voted"


@dataclass(frozen=True, kw_only=True)
class FellBack:
    """A combined strategy switched to its fallback.

    Attributes:
        strategy: The name of the fallback strategy.
        reason: Why the first strategy was not sufficient, worded for the user.
    """

    strategy: str
    reason: str
    type: Literal["fell_back"] = "fell_back"


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The run's final answer.

    Attributes:
        text: The answer as the user sees it.
        finished: False if the step limit forced the answer, or the token limit truncated it.
    """

    text: str
    finished: bool = True
    type: Literal["answer"] = "answer"


@dataclass(frozen=True, kw_only=True)
class Ended:
    """The last event, unless the run is resumed.

    Attributes:
        outcome: "done", "stopped" by the user, "failed" with an error, or "interrupted" by a crash.
        error: The message for the user, with secrets redacted, if the run did not succeed.
        at: The Unix time at which the run ended.
    """

    outcome: Outcome
    error: str = ""
    at: float = field(default_factory=time.time)
    type: Literal["ended"] = "ended"


Event = (
    Started
    | Prompted
    | Trimmed
    | Delta
    | Progress
    | Retrying
    | Thought
    | Action
    | Observation
    | Asked
    | Decided
    | Paused
    | Resumed
    | Forked
    | Nested
    | Voted
    | FellBack
    | Answer
    | Ended
)


def unwrap_event(event: Event) -> Event:
    """Return the innermost event if `event` is `Nested`, and otherwise `event` itself."""
    return unwrap_event(event.event) if isinstance(event, Nested) else event


def is_transient(event: Event) -> bool:
    """Return whether `event` is only displayed, and never stored."""
    return isinstance(unwrap_event(event), Delta | Progress)


def is_action_with_effects(event: Event) -> bool:
    """Return whether `event`, at any nesting depth, announces a tool call with side effects."""
    inner_event = unwrap_event(event)
    return isinstance(inner_event, Action) and inner_event.has_effects


def get_history(event: Event) -> tuple[Exchange, ...]:
    """Return the chat history that `event` holds, or () if it has none."""
    inner_event = unwrap_event(event)
    return (inner_event.history or ()) if isinstance(inner_event, Started | Resumed) else ()


def map_history(event: Event, transform: Callable[[Exchange], Exchange]) -> Event:
    """Return `event` with each exchange of its chat history replaced.

    Args:
        event: An event at any nesting depth. One without a history is returned as is.
        transform: The function that returns the replacement for an exchange.
    """
    if isinstance(event, Nested):
        return replace(event, event=map_history(event.event, transform))
    if isinstance(event, Started | Resumed) and event.history:
        return replace(event, history=tuple(map(transform, event.history)))
    return event
