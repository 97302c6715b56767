"""The first half of a step: request a reply from the model, with retries, and record it as a `Thought`."""

import random
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from agent.backends import memory
from agent.engine import pasting, truncation
from agent.engine.context import EventStream, RunContext
from agent.errors import ContextOverflowError, ModelError, TemporaryModelError
from agent.events import Delta, Event, Progress, Prompted, Retrying, Thought
from agent.models.base import Reply, Request
from agent.protocols import build_next_request, select_protocol
from agent.values import NotePrompt

MAX_RETRIES = 4
INITIAL_BACKOFF_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 120


def request_thought(run: RunContext, last_call: bool = False) -> EventStream:
    """Request the model's next reply, and yield its `Delta` events and then the parsed `Thought`.

    Args:
        run: The run whose trace determines the request.
        last_call: Whether the model must answer now, without another tool call.

    Raises:
        ModelError: If the request fails after all retries, or a required answer is missing.
    """
    trace = run.trace
    yield from _update_prompt(run)
    start_time = time.time()
    reply = yield from _stream_reply_with_retries(run, last_call)
    thought = select_protocol(trace.model, run.prompt).parse_reply(reply, trace, last_call)
    thought = replace(
        _add_reply_metadata(thought, reply, start_time), opaque=reply.opaque, last_call=last_call
    )
    yield thought

    if thought.answer is None and reply.cut_off and (last_call or not (reply.text or reply.calls)):
        max_tokens = trace.model.max_tokens
        token_limit = f"max_tokens={max_tokens}" if max_tokens else "the default max_tokens"
        raise ModelError(
            f"The reply reached {token_limit} before an answer. Increase max_tokens, then retry."
        )
    if thought.answer is None and last_call:
        raise ModelError("The model's final reply contains no answer. Retry, or try another model.")


def request_note(run: RunContext, title: str, instructions: str) -> EventStream:
    """Take a step in which the model writes a note, such as a plan, that later steps see as a thought.

    Args:
        run: The run, whose question, tools and steps so far the model reads. It can call no tool.
        title: The step's title on the page, such as "Made a plan".
        instructions: What the note must say.

    Raises:
        ModelError: If the request fails after all retries.
    """
    yield from _update_prompt(run)
    start_time, note_prompt = time.time(), NotePrompt(title, instructions)
    reply = yield from _stream_reply_with_retries(run, False, note_prompt)
    yield _add_reply_metadata(Thought(text=reply.text.strip(), note_prompt=note_prompt), reply, start_time)


def _update_prompt(run: RunContext) -> EventStream:
    """Yield `Prompted` if the system prompt, the tools or the pasted files have changed."""
    tools = tuple(tool.spec for tool in run.tools.values()) if run.prompt.can_call_tools else ()
    prompt = Prompted(
        system=select_protocol(run.trace.model, run.prompt).build_system_prompt(run.trace, tools),
        tools=tools,
        untrusted_file=run.untrusted_file,
        pasted_files=pasting.paste_files(run) if run.prompt.pastes_files else "",
    )
    prompt = memory.insert_memory_references(run.workspace, prompt)
    if prompt != run.trace.prompt:
        yield prompt


def _add_reply_metadata(thought: Thought, reply: Reply, start_time: float) -> Thought:
    return replace(
        thought,
        raw=reply.text,
        stop_reason=reply.stop_reason,
        cut_off=reply.cut_off,
        usage=reply.usage,
        at=start_time,
        seconds=time.time() - start_time,
    )


def _stream_reply_with_retries(
    run: RunContext, last_call: bool, note_prompt: NotePrompt | None = None
) -> Generator[Event, None, Reply]:
    """Retry a context overflow with a shorter request, and a temporary error with exponential backoff."""
    budget = truncation.compute_character_budget(run.trace, run.model.context_tokens)
    attempt = 0
    while True:
        attempt += 1
        request = yield from _build_request_within_budget(run, last_call, note_prompt, budget)
        try:
            stream = run.model.stream(request)
            return (yield from _mark_as_reasoning(stream) if note_prompt else stream)
        except ContextOverflowError:
            # The estimate of the context window was too high, so aim for 60% of this request.
            character_count = truncation.count_request_characters(request)
            budget = character_count * 6 // 10
            if attempt > MAX_RETRIES or not truncation.plan_next_truncation(
                run.trace, character_count, budget
            ):
                if run.trace.prompt.pasted_files:
                    raise pasting.build_overflow_error(run.trace.model) from None
                raise
        except TemporaryModelError as error:
            backoff_seconds = INITIAL_BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(0.8, 1.2)
            delay_seconds = backoff_seconds if error.retry_after is None else error.retry_after
            if attempt > MAX_RETRIES or delay_seconds > MAX_BACKOFF_SECONDS:
                raise
            yield Retrying(
                reason=run.workspace.redact_secrets(str(error)), attempt=attempt, wait=delay_seconds
            )
            if run.stop_event.wait(delay_seconds):
                raise


def _build_request_within_budget(
    run: RunContext, last_call: bool, note_prompt: NotePrompt | None, character_budget: int
) -> Generator[Event, None, Request]:
    """Yield `Trimmed` events until the request fits or nothing more can be truncated, then return it."""
    while True:
        trace = memory.resolve_memory_references(run.workspace, run.trace)
        request = build_next_request(trace, run.prompt, last_call, run.workspace.owner, note_prompt)
        character_count = truncation.count_request_characters(request)
        trimmed = truncation.plan_next_truncation(run.trace, character_count, character_budget)
        if not trimmed:
            return request
        yield trimmed


def _mark_as_reasoning(stream: Generator[Delta | Progress, None, Reply]) -> Generator[Event, None, Reply]:
    """Forward `stream` with every `Delta` marked as reasoning, so that it is never shown as an answer."""
    with closing(stream):
        while True:
            try:
                event = next(stream)
            except StopIteration as stop:
                reply: Reply = stop.value
                return reply
            yield Delta(event.text, reasoning=True) if isinstance(event, Delta) else event
