import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from agent.engine.fork import StepEdit
from agent.engine.run_request import Column, Options, build_started_event
from agent.errors import QuotaError
from agent.runtime import chats, quota
from agent.runtime.manual_call import ManualCall
from agent.runtime.quota import get_remaining_quota
from agent.runtime.runner import Runner, get_runner
from agent.settings import load_settings
from agent.toolbox.builtin.web_search import web_search
from agent.trace import Trace
from agent.values import Usage
from agent.workspace import Workspace
from tests.models.providers import build_chunk, encode_sse_events
from tests.support.chatting import wait_for_run
from tests.support.databases import database, postgres_server  # noqa: F401
from tests.support.http import Response, serve_http
from tests.support.scripted import SSE_HEADERS, ScriptedReply, make_tool_reply, reply_by_step
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("database", "model")
CALCULATOR_REPLY = make_tool_reply("calculator", expression="1+1")
TOKENS_PER_REPLY = 110  # The usage that the scripted model reports for each reply.


def make_visitor(owner="ann", **settings):
    return Workspace(load_settings(**{"shared": True, "visitor_daily_tokens": 10_000} | settings), owner)


def start_run(workspace, strategy="react", runner=None, tools=("calculator",)):
    trace = Trace(
        [
            build_started_event(
                "Sum?", Column(strategy, workspace.settings.resolve_model()), Options(10, tools), []
            )
        ]
    )
    return (runner or get_runner(workspace)).start_runs(
        workspace, workspace.store.create_chat(workspace.owner, ""), 0, {0: trace}
    )[0]


def count_used_tokens(workspace):
    return workspace.settings.visitor_daily_tokens - get_remaining_quota(workspace).tokens


def test_concurrency_quotas_apply_per_visitor_and_in_total_across_runners(model):
    release_event = threading.Event()
    model.script = lambda _: release_event.wait() and "Done."
    visitor_workspace, other_workspace = (
        make_visitor(owner, visitor_runs=2, total_runs=3) for owner in ("ann", "bob")
    )

    def try_start_run(_):
        with suppress(QuotaError):
            return start_run(visitor_workspace, runner=Runner(visitor_workspace.store))

    try:
        with ThreadPoolExecutor(8) as pool:
            first_run_id, second_run_id = filter(None, pool.map(try_start_run, range(8)))
        assert (get_remaining_quota(visitor_workspace).runs, get_remaining_quota(other_workspace).runs) == (
            0,
            1,
        )
        with pytest.raises(QuotaError, match="your concurrent runs is 2"):
            start_run(visitor_workspace)
        get_runner(visitor_workspace).stop_run("ann", first_run_id)
        other_run_ids = [start_run(other_workspace), start_run(other_workspace)]
        with pytest.raises(QuotaError, match="total_runs"):
            get_runner(visitor_workspace).resume_run(visitor_workspace, first_run_id)
    finally:
        release_event.set()
    assert [wait_for_run(visitor_workspace, run_id).status for run_id in (first_run_id, second_run_id)] == [
        "stopped",
        "done",
    ]
    assert [wait_for_run(other_workspace, run_id).status for run_id in other_run_ids] == ["done", "done"]


def test_exhausted_daily_quota_blocks_only_that_visitor_until_next_day(model, monkeypatch):
    model.script, visitor_workspace = (
        reply_by_step(CALCULATOR_REPLY, CALCULATOR_REPLY, "Two."),
        make_visitor(visitor_daily_tokens=TOKENS_PER_REPLY + 1),
    )
    run_id = start_run(visitor_workspace)
    trace = wait_for_run(visitor_workspace, run_id)
    assert "111 tokens for today" in trace.error
    assert [len(step.observations) for step in trace.steps] == [1, 1]
    assert len(model.requests) == 2
    with pytest.raises(QuotaError):
        get_runner(visitor_workspace).resume_run(visitor_workspace, run_id)

    with monkeypatch.context() as date_patch:
        date_patch.setattr(quota, "get_utc_date", lambda: "2999-01-01")
        get_runner(visitor_workspace).resume_run(visitor_workspace, run_id)
        assert wait_for_run(visitor_workspace, run_id).answer == "Two."
    # Deleting the chat restores no quota.
    chats.delete_chat(visitor_workspace, visitor_workspace.store.get_run("ann", run_id).chat_id)
    with pytest.raises(QuotaError):
        start_run(visitor_workspace)
    assert get_remaining_quota(replace(visitor_workspace, owner="bob")).tokens == TOKENS_PER_REPLY + 1


def test_nested_runs_are_charged_but_forked_and_imported_events_are_not(model):
    model.script, visitor_workspace = (
        reply_by_step(CALCULATOR_REPLY, CALCULATOR_REPLY, "Two."),
        make_visitor(),
    )
    run_id = start_run(visitor_workspace)
    original_trace = wait_for_run(visitor_workspace, run_id)
    visitor_workspace.store.add_runs(
        "ann", visitor_workspace.store.create_chat("ann", "Imported"), 0, {0: original_trace}
    )
    wait_for_run(
        visitor_workspace,
        chats.fork_run(
            visitor_workspace, run_id, StepEdit(2, observations={original_trace.steps[1].actions[0].id: "3"})
        ),
    )
    assert count_used_tokens(visitor_workspace) == 4 * TOKENS_PER_REPLY
    wait_for_run(visitor_workspace, start_run(visitor_workspace, "cot-sc"))
    assert count_used_tokens(visitor_workspace) == 9 * TOKENS_PER_REPLY


def test_subagent_stops_when_daily_quota_is_exhausted(model):
    parent_script, subagent_script = (
        reply_by_step(make_tool_reply("delegate", questions=["Add."]), "Done."),
        reply_by_step(CALCULATOR_REPLY),
    )
    model.script = lambda request: (subagent_script if len(model.requests) > 1 else parent_script)(request)
    visitor_workspace = make_visitor(visitor_daily_tokens=2 * TOKENS_PER_REPLY)
    trace = wait_for_run(visitor_workspace, start_run(visitor_workspace, tools=("calculator", "delegate")))
    assert "tokens for today" in trace.error
    assert [len(subagent_trace.all_steps) for subagent_trace in trace.nested_traces] == [1]


def test_reply_stopped_mid_stream_is_charged_an_estimate(model):
    model.script, visitor_workspace = (
        lambda _: ScriptedReply(" ".join(["x" * 400] * 500), word_delay_seconds=0.01),
        make_visitor(),
    )
    run_id = start_run(visitor_workspace, "direct")
    wait_until(lambda: len(get_runner(visitor_workspace).get_trace("ann", run_id).draft) >= 2000)
    get_runner(visitor_workspace).stop_run("ann", run_id)
    assert count_used_tokens(visitor_workspace) >= 500


def test_rejected_request_is_not_charged(model):
    model.script, visitor_workspace = lambda _: Response({"error": {"message": "No"}}, 401), make_visitor()
    assert wait_for_run(visitor_workspace, start_run(visitor_workspace, "direct")).status == "failed"
    assert count_used_tokens(visitor_workspace) == 0


def test_reply_that_fails_mid_stream_is_charged_an_estimate(model):
    body = "".join(encode_sse_events(build_chunk(content="x" * 2000), build_chunk("content_filter")))
    model.script, visitor_workspace = lambda _: Response(body, 200, SSE_HEADERS), make_visitor()
    assert wait_for_run(visitor_workspace, start_run(visitor_workspace, "direct")).status == "failed"
    assert count_used_tokens(visitor_workspace) >= 500


@pytest.mark.parametrize(
    ("charged_owner", "usage", "expected_message"),
    [
        ("ann", Usage(cost=1), r"your \$1\.00"),
        ("bob", Usage(cost=20), "all its visitors"),
        ("bob", Usage(10_000_000), "all its visitors"),
    ],
)
def test_cost_and_total_quotas_reject_run_only_in_shared_mode(charged_owner, usage, expected_message):
    visitor_workspace, personal_workspace = make_visitor(), make_visitor(shared=False)
    visitor_workspace.store.record_usage(charged_owner, quota.get_utc_date(), usage)
    with pytest.raises(QuotaError, match=expected_message):
        start_run(visitor_workspace)
    assert 0 in get_remaining_quota(visitor_workspace)
    assert wait_for_run(personal_workspace, start_run(personal_workspace)).status == "done"
    assert visitor_workspace.store.get_daily_usage("ann", quota.get_utc_date())[1].tokens == usage.tokens


@pytest.mark.parametrize("strategy", ["react", "cot-sc"])
def test_reply_without_usage_is_charged_an_estimate(model, strategy):
    reply = "".join(encode_sse_events(build_chunk(content="x" * 4000), build_chunk("stop")))
    model.script, visitor_workspace = (
        lambda _: Response(reply, 200, SSE_HEADERS),
        make_visitor(visitor_daily_tokens=1_000),
    )
    assert wait_for_run(visitor_workspace, start_run(visitor_workspace, strategy)).usage.tokens == 0
    with pytest.raises(QuotaError, match="tokens for today"):
        start_run(visitor_workspace)


def test_manual_tool_call_is_charged_to_daily_quota(monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-test-key")
    with serve_http(lambda _: Response({"results": []})) as tavily:
        visitor_workspace = make_visitor(visitor_daily_tokens=1_000, tavily_url=tavily.url)
        ManualCall(web_search, {"query": "otters"}).execute(visitor_workspace)
        with pytest.raises(QuotaError, match="tokens for today"):
            ManualCall(web_search, {"query": "otters"}).execute(visitor_workspace)
    assert len(tavily.received) == 1
