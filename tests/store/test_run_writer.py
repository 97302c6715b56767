from concurrent.futures import ThreadPoolExecutor

from agent.events import Thought
from agent.store import run_writer
from agent.store.leases import create_lease
from tests.support.databases import execute_sql, make_answered_trace, make_started_trace


def test_add_runs_allocates_distinct_turns_to_concurrent_questions(store):
    chat_id = store.create_chat("ann", "Tabs")

    def add_question(question):
        store.add_runs("ann", chat_id, 0, {position: make_started_trace(question) for position in (0, 1)})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_question, "abcdefgh"))
    rows = store.list_runs("ann", chat_id)
    assert [(row.turn, row.position) for row in rows] == [
        (turn, position) for turn in range(8) for position in (0, 1)
    ]
    assert [row.question for row in rows[::2]] == [row.question for row in rows[1::2]]


def test_lost_lease_cannot_write_or_be_renewed(store, monkeypatch):
    writer, lost_lease, current_lease, trace = (
        store.writer,
        create_lease(),
        create_lease(),
        make_started_trace(),
    )
    [run_id] = writer.add_runs("ann", store.create_chat("ann", ""), 0, {0: trace}, lease=lost_lease)
    assert not writer.acquire_lease("ann", run_id, current_lease, trace, 1)
    execute_sql(store, "UPDATE runs SET lease_until = 1")
    monkeypatch.setattr(run_writer, "LEASE_DURATION_SECONDS", -1)
    assert not writer.acquire_lease("ann", run_id, current_lease, trace, 0)
    assert writer.acquire_lease("ann", run_id, current_lease, trace, 1)
    monkeypatch.setattr(run_writer, "LEASE_DURATION_SECONDS", 60)

    writer.renew_leases({run_id: lost_lease})
    assert writer.count_active_runs("ann") == (0, 0)
    assert not writer.append_event(run_id, lost_lease, 1, Thought(text="Late"))
    assert not writer.save_and_release_run(run_id, lost_lease, make_answered_trace())
    writer.renew_leases({run_id: current_lease})
    assert writer.count_active_runs("ann") == (1, 1)
    assert writer.append_event(run_id, current_lease, 1, Thought(text="Mine"))
    assert [event.text for event in store.list_events("ann", run_id, 1)] == ["Mine"]
