import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.events import Nested, Started
from agent.store import event_codec
from agent.store.history_pool import InMemoryHistoryPool, LaneBase
from agent.values import Exchange
from tests.support.databases import MODEL

EXCHANGES = st.builds(Exchange, st.sampled_from(["a", "я\0\ud800"]), st.sampled_from("xy"))


@given(st.lists(st.tuples(st.integers(0, 3), st.lists(EXCHANGES, max_size=8), st.booleans()), max_size=20))
def test_pack_and_unpack_round_trip_any_histories(histories):
    pool, events = InMemoryHistoryPool(), []
    for dropped_count, exchanges, is_nested in histories:
        event = Started(
            question="?",
            strategy="cot",
            model=MODEL,
            max_steps=1,
            history=tuple(exchanges),
            forgotten=dropped_count,
        )
        events.append(Nested(call_id="", index=0, event=event) if is_nested else event)
    event_bodies = [event_codec.encode_json(pool.pack_event(event)).encode() for event in events]
    assert [pool.unpack_event(json.loads(body)) for body in event_bodies] == events


def make_started_event(history):
    return Started(question="?", strategy="cot", model=MODEL, max_steps=1, history=tuple(history))


def test_revisions_beyond_max_inheritance_depth_round_trip_in_linear_space():
    pool, history = InMemoryHistoryPool(), [Exchange(str(index), "Original.") for index in range(100)]
    events = []
    for index in range(100):
        history[index] = Exchange(str(index), "Revised.")
        events.append(make_started_event(history))
    event_bodies = [event_codec.encode_json(pool.pack_event(event)) for event in events]
    assert [pool.unpack_event(json.loads(body)) for body in event_bodies] == events
    assert sum(map(len, pool.lanes.values())) <= 500


def test_cyclic_inheritance_is_rejected():
    pool = InMemoryHistoryPool()
    body = event_codec.encode_json(pool.pack_event(make_started_event([Exchange("a", "x")] * 2)))
    del pool.lanes[0][1]
    pool.bases = {0: LaneBase(0, 2)}
    with pytest.raises(LookupError, match="no exchange at position 1"):
        pool.unpack_event(json.loads(body))
