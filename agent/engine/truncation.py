"""Decide what to truncate when a request exceeds the model's context window."""

from dataclasses import replace

from agent.events import Trimmed
from agent.models.base import Request
from agent.text.token_count import estimate_token_count
from agent.trace import Trace

CHARACTERS_PER_TOKEN = 3  # Conservative for English. If it is too high, an overflow error causes a retry.
DEFAULT_REPLY_TOKENS = 8_000
TRUNCATED_OBSERVATION_CHARACTERS = 400
MIN_OBSERVATION_CHARACTERS = 50


def compute_token_budget(context_tokens: int, max_tokens: int | None) -> int:
    """Return how many tokens a request may have, after reserving tokens for the reply.

    Args:
        context_tokens: The size of the context window, of which at most a quarter is reserved.
        max_tokens: The limit on the reply, or None to assume DEFAULT_REPLY_TOKENS.
    """
    return context_tokens - min(max_tokens or DEFAULT_REPLY_TOKENS, context_tokens // 4)


def compute_character_budget(trace: Trace, context_tokens: int) -> int:
    """Return how many characters a request may have.

    Args:
        trace: The run, which supplies the limit on the reply, and any pasted files.
        context_tokens: The size of the context window.
    """
    # Tables take far more tokens a character than prose does, so pasted files are counted apart.
    pasted_files = trace.prompt.pasted_files
    token_budget = compute_token_budget(context_tokens, trace.model.max_tokens)
    return (token_budget - estimate_token_count(pasted_files)) * CHARACTERS_PER_TOKEN + len(pasted_files)


def count_request_characters(request: Request) -> int:
    """Return the total length of the system prompt, tool definitions and messages of `request`."""
    tool_characters = sum(len(tool.description) + len(str(tool.parameters)) for tool in request.tools)
    return len(request.system) + tool_characters + sum(len(message.text) for message in request.messages)


def plan_next_truncation(trace: Trace, character_count: int, character_budget: int) -> Trimmed | None:
    """Return the next truncation, or None if the request fits or nothing more can be truncated.

    Old exchanges are dropped first. Then earlier observations are truncated, then the latest, and
    then their length is halved.

    Args:
        trace: The run, whose `trimmed` is the truncation so far.
        character_count: The length of the request under that truncation.
        character_budget: The length that the request must not exceed.
    """
    if character_count <= character_budget:
        return None
    current, history, step_count = trace.trimmed, trace.started.history, len(trace.all_steps)
    if current.exchanges < len(history):
        # Dropping down to 75% of the budget keeps the cached prefix stable for the next requests.
        excess_characters = character_count - character_budget * 3 // 4
        dropped_count = current.exchanges
        while excess_characters > 0 and dropped_count < len(history):
            excess_characters -= len(history[dropped_count].question) + len(history[dropped_count].answer)
            dropped_count += 1
        return replace(current, exchanges=dropped_count)
    if current.steps < step_count - 1:
        max_characters = current.characters or TRUNCATED_OBSERVATION_CHARACTERS
        return replace(current, steps=step_count - 1, characters=max_characters)
    if current.steps < step_count:
        max_characters = current.characters or max(character_budget // 4, TRUNCATED_OBSERVATION_CHARACTERS)
        return replace(current, steps=step_count, characters=max_characters)
    if current.characters > MIN_OBSERVATION_CHARACTERS:
        return replace(current, characters=current.characters // 2)
    return None
