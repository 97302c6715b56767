"""Per-visitor and total quotas of a shared host. Personal mode has no quotas."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from agent.engine import truncation
from agent.engine.strategies import get_trace_strategy
from agent.errors import QuotaError
from agent.events import Event, FellBack, Nested, Observation, Retrying, Started, Thought
from agent.models.pricing import compute_usage
from agent.protocols import build_next_request
from agent.trace import Trace
from agent.values import Usage
from agent.workspace import Workspace

if TYPE_CHECKING:
    from agent.store.run_writer import AdmissionCheck

CHARACTERS_PER_TOKEN = 4
MANUAL_CALL_TOKENS = 1_000  # The approximate size of a tool result in a run.
DAILY_QUOTA_ADVICE = "Retry after midnight UTC, or ask the host to raise the limit."


class RemainingQuota(NamedTuple):
    """The number of runs that may start now, and the tokens and US dollars remaining today."""

    runs: int
    tokens: int
    cost: float


def get_remaining_quota(workspace: Workspace) -> RemainingQuota:
    """Return the lesser of the per-visitor and total remainder of each quota, for the `workspace` owner."""
    settings, store = workspace.settings, workspace.store
    visitor_usage, total_usage = store.get_daily_usage(workspace.owner, get_utc_date())
    visitor_run_count, total_run_count = store.writer.count_active_runs(workspace.owner)
    return RemainingQuota(
        max(0, min(settings.visitor_runs - visitor_run_count, settings.total_runs - total_run_count)),
        max(
            0,
            min(
                settings.visitor_daily_tokens - visitor_usage.tokens,
                settings.total_daily_tokens - total_usage.tokens,
            ),
        ),
        max(
            0,
            min(
                settings.visitor_daily_cost - visitor_usage.cost, settings.total_daily_cost - total_usage.cost
            ),
        ),
    )


def build_admission_check(
    workspace: Workspace, new_run_count: int, exclusive_run_count: int = 0
) -> AdmissionCheck | None:
    """Check the daily quotas, and return the concurrency check for the store to call under its lock.

    Args:
        workspace: The user's workspace, which supplies the quotas. In personal mode the result is None.
        new_run_count: The number of runs about to start.
        exclusive_run_count: Leased runs that never execute concurrently with the new ones, as in a queue.

    Raises:
        QuotaError: If a daily quota is exhausted.
    """
    settings = workspace.settings
    if not settings.shared:
        return None
    check_daily_quotas(workspace)

    def check_concurrency(visitor_run_count: int, total_run_count: int) -> None:
        added_run_count = new_run_count - exclusive_run_count
        if visitor_run_count + added_run_count > settings.visitor_runs:
            has_too_many_columns = new_run_count > settings.visitor_runs
            advice = "Compare fewer columns" if has_too_many_columns else "Wait for a run to end, or stop one"
            raise QuotaError(
                f"The limit on your concurrent runs is {settings.visitor_runs} (visitor_runs). {advice}."
            )
        if total_run_count + added_run_count > settings.total_runs:
            raise QuotaError(
                f"This site is at its limit of concurrent runs (total_runs={settings.total_runs}). "
                "Retry in a moment."
            )

    return check_concurrency


def charge_event(workspace: Workspace, trace: Trace, event: Event) -> None:
    """Charge the model usage of a new event. Forked and imported events are never passed here.

    Args:
        workspace: The user's workspace. Its owner is charged, in shared mode only.
        trace: The run before `event` is added, from which unreported usage is estimated.
        event: The run event. Only a model reply or the retry of a partial one is charged, also in a nested
            run.
    """
    if not workspace.settings.shared:
        return
    match event:
        case Nested() if not isinstance(event.event, Started):
            charge_event(workspace, trace.get_nested_traces(event.call_id)[event.index], event.event)
        case Thought(scripted=False):
            reply_characters = max(_count_draft_characters(trace), len(event.raw))
            reply_characters += sum(len(str(call.arguments)) for call in event.calls)
            _charge_usage(workspace, _estimate_usage(trace, reply_characters, event.usage))
        case Retrying() if reply_characters := _count_draft_characters(trace):
            _charge_usage(workspace, _estimate_usage(trace, reply_characters, Usage()))


def charge_manual_call(workspace: Workspace) -> None:
    """Charge the `workspace` owner for a manual tool call, which can use the host's API keys.

    Raises:
        QuotaError: If a daily quota is exhausted.
    """
    check_daily_quotas(workspace)
    _charge_usage(workspace, Usage(MANUAL_CALL_TOKENS))


def charge_unfinished_reply(workspace: Workspace, trace: Trace) -> None:
    """Charge an estimate for an aborted reply. It reports no usage, so Stop would bypass the quota.

    Args:
        workspace: The user's workspace. Its owner is charged, in shared mode only.
        trace: The run before its final event. Its nested runs are charged too.
    """
    if not workspace.settings.shared or trace.status != "running":
        return
    for nested_trace in trace.nested_traces:
        charge_unfinished_reply(workspace, nested_trace)
    last_step = trace.all_steps[-1] if trace.all_steps else None
    if trace.prompt.system and not (
        last_step and (last_step.pending_calls or last_step.reply.answer is not None)
    ):
        _charge_usage(workspace, _estimate_usage(trace, _count_draft_characters(trace), Usage()))


def check_next_step(workspace: Workspace, trace: Trace, event: Event) -> None:
    """Check the daily quotas if another model request would follow an event.

    Args:
        workspace: The user's workspace, which supplies the owner and the quotas.
        trace: The run after `event` was added.
        event: The latest event, which may belong to a nested run.

    Raises:
        QuotaError: If a daily quota is exhausted.
    """
    if workspace.settings.shared and _is_end_of_step(event, trace):
        check_daily_quotas(workspace)


def check_daily_quotas(workspace: Workspace) -> None:
    """Check today's token and cost quotas, for the `workspace` owner and in total.

    Raises:
        QuotaError: If a daily quota is exhausted.
    """
    settings = workspace.settings
    if not settings.shared:
        return
    visitor_usage, total_usage = workspace.store.get_daily_usage(workspace.owner, get_utc_date())
    if visitor_usage.tokens >= settings.visitor_daily_tokens:
        raise QuotaError(
            f"You have used your {settings.visitor_daily_tokens:,} tokens for today. {DAILY_QUOTA_ADVICE}"
        )
    # A cost quota of 0 still permits a free model.
    if visitor_usage.cost and visitor_usage.cost >= settings.visitor_daily_cost:
        raise QuotaError(
            f"You have used your ${settings.visitor_daily_cost:,.2f} for today. {DAILY_QUOTA_ADVICE}"
        )
    if total_usage.tokens >= settings.total_daily_tokens or 0 < total_usage.cost >= settings.total_daily_cost:
        raise QuotaError(f"This site has used today's quota for all its visitors. {DAILY_QUOTA_ADVICE}")


def get_utc_date() -> str:
    """Return the current quota period: the UTC date, as YYYY-MM-DD."""
    return time.strftime("%Y-%m-%d", time.gmtime())


def _is_end_of_step(event: Event, trace: Trace) -> bool:
    match event:
        case Nested():
            return _is_end_of_step(event.event, trace.get_nested_traces(event.call_id)[event.index])
        case Thought():
            return event.answer is None and not event.calls and not event.problem
        case Observation():
            return not trace.all_steps[-1].pending_calls
    return isinstance(event, FellBack)


def _estimate_usage(trace: Trace, reply_characters: int, reported_usage: Usage) -> Usage:
    """Estimate the token counts that `reported_usage` lacks, for a reply to the trace's next request."""
    if reported_usage.input_tokens and reported_usage.output_tokens:
        return reported_usage
    input_tokens = reported_usage.input_tokens or _estimate_input_tokens(trace)
    output_tokens = reported_usage.output_tokens or reply_characters // CHARACTERS_PER_TOKEN
    estimate = compute_usage(trace.model, input_tokens, output_tokens)
    return estimate if reported_usage.cost is None else replace(estimate, cost=reported_usage.cost)


def _estimate_input_tokens(trace: Trace) -> int:
    request = build_next_request(trace, get_trace_strategy(trace).prompt, last_call=False)
    return truncation.count_request_characters(request) // CHARACTERS_PER_TOKEN


def _count_draft_characters(trace: Trace) -> int:
    return len(trace.draft) + len(trace.draft_reasoning)


def _charge_usage(workspace: Workspace, usage: Usage) -> None:
    if workspace.settings.shared and (usage.tokens or usage.cost):
        workspace.store.record_usage(workspace.owner, get_utc_date(), usage)
