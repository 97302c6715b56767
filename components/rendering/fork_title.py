"""The title of a what-if branch, which names what the user changed."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from agent.text.truncation import truncate_to_line
from agent.trace import Step, Trace

MAX_EXCERPT_CHARACTERS = 36


def format_fork_title(trace: Trace, sibling_traces: Sequence[Trace]) -> str:
    """Return a title such as “What if step 2 saw “60” instead of “45””.

    Args:
        trace: A run with at least one fork, of which the last is described.
        sibling_traces: The earlier runs of the same question. Without the original among them, the title
            quotes the start of the edited text.
    """
    fork = trace.forks[-1]
    changes = [f"had no {' or '.join(fork.tools_off)}"] if fork.tools_off else []
    for step in trace.all_steps[fork.step - 1 : fork.step]:
        # A fork copies the reply, with its start time.
        original_steps = (
            other
            for sibling in sibling_traces
            for other in sibling.all_steps
            if other.reply.at == step.reply.at
        )
        changes += _describe_edits(step, next(original_steps, None))
    return f"What if step {fork.step} {' and '.join(changes) or 'ran again'}"


def _describe_edits(step: Step, original_step: Step | None) -> Iterator[str]:
    if "thought" in step.reply.edited:
        yield f"thought {_format_difference(step.thought, original_step.thought if original_step else '')}"
    if "action" in step.reply.edited:
        yield f"used {_format_difference(_join_calls(step), _join_calls(original_step))}"
    if observation := next((item for item in step.observations if item.edited), None):
        original = original_step and original_step.observations_by_call_id.get(observation.call_id)
        yield f"saw {_format_difference(observation.content, original.content if original else '')}"


def _join_calls(step: Step | None) -> str:
    calls = step.actions if step else ()
    return " ".join(str(part) for call in calls for part in (call.name, *call.arguments.values()))


def _format_difference(text: str, original_text: str) -> str:
    """Quote the words between the common prefix and suffix, and any short text that they replace."""
    words, original_words = text.split(), original_text.split()
    for _ in ("prefix", "suffix"):
        common_count = sum(takewhile(bool, map(str.__eq__, words, original_words, strict=False)))
        words, original_words = words[common_count:][::-1], original_words[common_count:][::-1]
    added, removed = " ".join(words).rstrip(".,"), " ".join(original_words).rstrip(".,")
    if not added:
        return f"no {_quote(removed)}" if removed else _quote(text)
    is_replacement = 0 < len(removed) <= MAX_EXCERPT_CHARACTERS
    return f"{_quote(added)} instead of {_quote(removed)}" if is_replacement else _quote(added)


def _quote(text: str) -> str:
    return f"“{truncate_to_line(text, MAX_EXCERPT_CHARACTERS, at_word=True)}”"
