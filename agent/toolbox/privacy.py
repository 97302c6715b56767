"""Guard against data exfiltration and memory poisoning by prompt injection.

Once a run has read private or untrusted data, text that the model sends out or saves may need approval.
"""

import string
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from agent.backends import memory
from agent.text.tokenization import extract_stems
from agent.toolbox.tool import ToolContext
from agent.trace import Trace
from agent.trace.exposure import classify_observation, combine_exposures
from agent.trace.memory_redaction import MEMORY_TOOL_NAME
from agent.values import Permission

PRIVATE_QUERIES_KEY = "private_queries"  # The `Permission.key` of an outbound query.
PUNCTUATION = frozenset(string.punctuation + "‘’“”–—…")


def check_outbound_query(context: ToolContext, service: str, query: str) -> None:
    """Require the user's approval for a query that may contain private data.

    Args:
        context: The tool call's context. Its traces show what the model has read.
        service: The recipient, as the approval request names it.
        query: The text to send. Terms from the user's messages or from public results are safe.

    Raises:
        ApprovalNeeded: `query` has a term that may come from private data.
    """
    traces = _list_traces(context)
    if not traces or "action" in traces[-1].all_steps[-1].reply.edited:  # The user typed this query.
        return
    # Results of the same step arrived after the query was generated, so it cannot contain them.
    exposure = combine_exposures(trace.all_steps[-1].exposure for trace in traces)
    memories, file_names = _read_private_prompt_data(context, traces)
    private_terms = _extract_terms("\n".join([*memories, *file_names]))
    unsourced_terms = _extract_terms(query)
    if exposure != "private" and not (memories and exposure == "public"):
        # Only a prompt injection could have told the model to obfuscate a memory.
        unsourced_terms &= private_terms
    for text in _iterate_safe_texts(traces):
        if not unsourced_terms:
            return
        unsourced_terms -= _extract_terms(text)
    for exchange in traces[0].started.history:
        if exchange.exposure == "public":  # The history keeps the answer, but not its public results.
            unsourced_terms -= _extract_terms(exchange.answer) - private_terms
    if unsourced_terms:
        description = (
            f"The agent has seen private data, and wants to send this query to {service}. It has words "
            "that are in neither your messages nor a public result, so check that it holds nothing private."
        )
        context.require(Permission(PRIVATE_QUERIES_KEY, description, query, per_chat=True))


def check_new_memory(context: ToolContext, fact: str) -> None:
    """Require the user's approval for a new memory that may result from a prompt injection.

    Args:
        context: The tool call's context. Its traces show what the model has read.
        fact: The text to save for later chats.

    Raises:
        ApprovalNeeded: Untrusted text may have influenced `fact`.
    """
    traces = _list_traces(context)
    if all(trace.all_steps[-1].exposure == "none" for trace in traces):
        return
    # Text that only an earlier run read can reach this run only through that run's answer.
    has_read_untrusted_text = any(
        classify_observation(step.reply, observation) != "none" or step.subagents
        for trace in traces
        for step in trace.all_steps[:-1]
        for observation in step.observations
    )
    question_terms = _extract_terms(f"user {traces[0].started.question}")
    if has_read_untrusted_text or not _extract_terms(fact) <= question_terms:
        description = (
            "The agent wants to save this for later chats. It has read a page, file or tool result, "
            "so check that the fact comes from you."
        )
        context.require(Permission(MEMORY_TOOL_NAME, description, fact, may_be_remembered=False))


def _list_traces(context: ToolContext) -> list[Trace]:
    """Return the top-level run first and the calling one last, or nothing for a manual call."""
    return [*context.ancestors, context.trace] if context.trace and context.trace.all_steps else []


def _read_private_prompt_data(context: ToolContext, traces: Sequence[Trace]) -> tuple[list[str], list[str]]:
    """Return the memories and the attached documents' names, if the prompts contain them."""
    from agent.attachments import list_attachments

    prompt_tool_names = {tool.name for trace in traces for tool in trace.prompt.tools if tool.briefing}
    memories = memory.load_facts(context.workspace).values() if MEMORY_TOOL_NAME in prompt_tool_names else ()
    files = list_attachments(*context.workspace.file_directories) if "documents" in prompt_tool_names else ()
    return list(memories), [PurePath(file.name).stem for file in files]


def _iterate_safe_texts(traces: Sequence[Trace]) -> Iterator[str]:
    """Yield the user's messages and the public results. A subagent's question is neither."""
    yield traces[0].started.question
    yield from (exchange.question for exchange in traces[0].started.history)
    for trace in traces:
        yield from _iterate_public_results(trace, len(trace.all_steps) - 1)


def _iterate_public_results(trace: Trace, step_count: int) -> Iterator[str]:
    for step in trace.all_steps[:step_count]:
        for observation in step.observations:
            if not observation.error and classify_observation(step.reply, observation) == "public":
                yield observation.content
        for subagents in step.subagents.values():
            for subagent in subagents.values():
                yield from _iterate_public_results(subagent, len(subagent.all_steps))


def _extract_terms(text: str) -> set[str]:
    """Return word stems, and symbols such as emoji, which can encode data too."""
    characters = set(text) - PUNCTUATION
    symbols = {character for character in characters if not (character.isalnum() or character.isspace())}
    return {*extract_stems(text), *symbols}
