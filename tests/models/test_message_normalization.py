"""The invariants of a normalized conversation."""

from hypothesis import given
from hypothesis import strategies as st

from agent.models.base import Message
from agent.models.message_normalization import normalize_messages
from agent.values import Call

TEXTS, CALL_IDS = st.sampled_from(["", " ", "word"]), st.sampled_from("abc")
CALLS = st.lists(CALL_IDS, unique=True).map(lambda ids: tuple(Call(call_id, "add") for call_id in ids))
MESSAGES = st.one_of(
    st.builds(Message, st.just("user"), TEXTS),
    st.builds(Message, st.just("assistant"), TEXTS, CALLS),
    st.builds(Message, st.just("tool"), TEXTS, call_id=CALL_IDS),
)


def count_words(messages):
    return sum(message.text.count("word") for message in messages)


@given(st.lists(MESSAGES, max_size=8))
def test_normalize_messages_returns_valid_conversation(history):
    normalized, pending_call_ids, last_role = normalize_messages(history), set(), ""
    for message in normalized:
        assert message.text.strip() or message.calls
        if message.role == "tool":
            pending_call_ids.remove(message.call_id)
        else:
            assert not pending_call_ids
            assert message.role != last_role
            pending_call_ids = {call.id for call in message.calls}
        last_role = message.role
    assert not pending_call_ids
    assert normalized[0].role == "user"
    assert last_role != "assistant"


@given(st.lists(MESSAGES, max_size=8))
def test_normalize_messages_preserves_text(history):
    assert count_words(normalize_messages(history)) == count_words(history)
