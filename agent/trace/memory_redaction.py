"""Keep the text of memories out of stored and exported events, so that deleting one erases it.

A stored prompt holds a reference to each memory, which is resolved for each request.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from agent.events import Action, Asked, Event, Nested, Prompted, Started, Thought
from agent.values import Call

MEMORY_TOOL_NAME = "remember"
REFERENCE_PATTERN = re.compile(r"\[memory [\w.]+\]")
UNKNOWN_REFERENCE = "[memory deleted]"
MISSING_PLACEHOLDER = "(a memory that has since been deleted or edited)"
REDACTED_PLACEHOLDER = "[a memory]"
RECAP_LINE_PATTERN = re.compile(rf"\n{MEMORY_TOOL_NAME} \{{.*\}} gave: .*")  # Only in format 1 data.

References = Mapping[str, str]  # Each memory's text, by its reference.


def format_reference(key: str, revision: int) -> str:
    """Return the placeholder that stands for a memory in a stored prompt.

    Args:
        key: The key of the memory's record.
        revision: The fact's revision, which changes with each edit, so that an old prompt never resolves to
            the new text.
    """
    return f"[memory {key}.{revision}]"


def normalize_fact(text: str) -> str:
    """Return `text` in a form that ignores whitespace, case and trailing periods, for comparison."""
    return " ".join(text.split()).casefold().rstrip(".")


def get_memory_instructions(prompt: Prompted) -> str:
    """Return the memory tool's part of `prompt`, which lists the memories, or ""."""
    return next((tool.briefing for tool in prompt.tools if tool.name == MEMORY_TOOL_NAME), "")


def insert_references(prompt: Prompted, references: References) -> Prompted:
    """Replace the text of each memory with its reference.

    Args:
        prompt: A prompt that is about to be stored or exported.
        references: The current memories. Any other text becomes UNKNOWN_REFERENCE.
    """
    references_by_text = {text: reference for reference, text in references.items()}
    return _map_memories(
        prompt,
        lambda text: (
            text if REFERENCE_PATTERN.fullmatch(text) else references_by_text.get(text, UNKNOWN_REFERENCE)
        ),
    )


def resolve_references(prompt: Prompted, references: References) -> Prompted:
    """Replace each reference with the text of its memory.

    Args:
        prompt: A stored prompt that is about to be sent or displayed.
        references: The current memories. Any other reference becomes MISSING_PLACEHOLDER.
    """
    return _map_memories(prompt, lambda reference: references.get(reference, MISSING_PLACEHOLDER))


def redact_memories(event: Event, should_redact: Callable[[str], bool], references: References) -> Event:
    """Return `event` without the selected facts in the step that saved them, or any fact in a prompt.

    Args:
        event: Any event. One that holds no memory is returned unchanged.
        should_redact: The redaction predicate, which selects the facts to redact, given their text.
        references: The memories that a prompt may keep as references.
    """
    match event:
        case Nested():
            return replace(event, event=redact_memories(event.event, should_redact, references))
        case Started() if any(RECAP_LINE_PATTERN.search(exchange.answer) for exchange in event.history):
            history = tuple(
                replace(exchange, answer=redact_recap(exchange.answer)) for exchange in event.history
            )
            return replace(event, history=history)
        case Prompted():
            return insert_references(event, references)
        case Thought() if any(_redact_call(call, should_redact) is not call for call in event.calls):
            text = event.text
            for fact in (fact for call in event.calls for fact in _list_facts(call) if should_redact(fact)):
                text = text.replace(fact, REDACTED_PLACEHOLDER)
            calls = tuple(_redact_call(call, should_redact) for call in event.calls)
            return replace(event, text=text, raw=text, calls=calls, opaque=None)
        case Action():
            return replace(event, call=_redact_call(event.call, should_redact))
        case Asked(permission=permission) if permission.key == MEMORY_TOOL_NAME:
            if should_redact(permission.details):
                return replace(event, permission=replace(permission, details=REDACTED_PLACEHOLDER))
    return event


def redact_recap(recap: str) -> str:
    """Remove the `remember` calls from `recap`, the history entry of a run that has no answer."""
    return RECAP_LINE_PATTERN.sub("", recap)


def _list_facts(call: Call) -> list[str]:
    values = call.arguments.values() if call.name == MEMORY_TOOL_NAME else ()
    return [str(value) for value in values if str(value).strip()]


def _redact_call(call: Call, should_redact: Callable[[str], bool]) -> Call:
    if not any(map(should_redact, _list_facts(call))):
        return call
    return replace(call, arguments=dict.fromkeys(call.arguments, REDACTED_PLACEHOLDER))


def _map_memories(prompt: Prompted, convert: Callable[[str], str]) -> Prompted:
    """Apply `convert` to each "- " line of the memory instructions, also within the system prompt."""
    if not (instructions := get_memory_instructions(prompt)):
        return prompt
    converted = re.sub(r"(?m)(?<=^- ).+", lambda match: convert(match[0]), instructions)
    tools = tuple(
        replace(tool, briefing=converted) if tool.name == MEMORY_TOOL_NAME else tool for tool in prompt.tools
    )
    return replace(prompt, system=prompt.system.replace(instructions, converted), tools=tools)
