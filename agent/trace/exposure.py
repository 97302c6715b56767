"""What a run has read besides the user's messages: nothing, public text, or private data.

Both kinds of text can hold a prompt injection. Private data must also be protected from exfiltration.
"""

from collections.abc import Iterable

from agent.events import Observation, Prompted, Started, Thought
from agent.values import Exposure

EXPOSURE_LEVELS: tuple[Exposure, ...] = ("none", "public", "private")
# The result of any other tool is private. What a subagent reads is counted from its own events.
BUILTIN_EXPOSURES: dict[str, Exposure] = {
    **dict.fromkeys(("calculator", "text", "create_tool", "remember", "send_message", "delegate"), "none"),
    **dict.fromkeys(("wikipedia_search", "wikipedia_lookup", "web_search", "read_page", "weather"), "public"),
}


def combine_exposures(exposures: Iterable[Exposure]) -> Exposure:
    """Return the most sensitive of `exposures`, or "none" if there are none."""
    return max(exposures, key=EXPOSURE_LEVELS.index, default="none")


def classify_observation(reply: Thought, observation: Observation) -> Exposure:
    """Return the exposure of a tool result.

    Args:
        reply: The model reply, which holds the call that produced `observation`.
        observation: The tool result. Its own `exposure`, if set, takes precedence over the default of its
            tool.
    """
    if observation.exposure:
        return observation.exposure
    names = (call.name for call in reply.calls if call.id == observation.call_id)
    return combine_exposures(BUILTIN_EXPOSURES.get(name, "private") for name in names)


def classify_start(started: Started) -> Exposure:
    """Return the exposure of the history in `started`, and of its assistant, whose author is untrusted."""
    exposures = [exchange.exposure for exchange in started.history]
    return combine_exposures([*exposures, "public" if started.assistant and started.instructions else "none"])


def classify_prompt(prompt: Prompted) -> Exposure:
    """Return "private" if `prompt` has pasted files, or instructions for `sql`, which quote table rows."""
    has_table_rows = any(tool.name == "sql" and tool.briefing for tool in prompt.tools)
    return "private" if has_table_rows or prompt.pasted_files else "none"
