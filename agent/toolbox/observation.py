"""Turn a tool's result into an observation, for a run and for a manual call alike."""

from agent.events import Observation
from agent.toolbox.tool import ToolResult


def build_observation(result: ToolResult, call_id: str, max_characters: int) -> Observation:
    """Return the event for a result.

    Args:
        result: The result, with secrets already redacted, since truncation could split one.
        call_id: The id of the call in its step, or "" for a manual call.
        max_characters: The length limit. Longer text is truncated, with a note.
    """
    text = result.text or "(The result is empty.)"
    omitted_count = max(0, len(text) - max_characters)
    return Observation(
        call_id=call_id,
        content=f"{text[:max_characters]}\n[The rest is cut to fit the context.]" if omitted_count else text,
        omitted=omitted_count,
        sources=result.sources,
        table=result.table,
        images=result.images,
        created_tool=result.created_tool,
    )
