import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from agent.errors import NotFoundError
from agent.events import Observation, Thought
from agent.store import schema
from agent.trace import Trace
from agent.values import Call, Table
from tests.support.databases import execute_sql, make_answered_trace, make_started_trace

ANY_TEXT = st.text(st.sampled_from("\0\ud800'\"\\%_*:&|!()-^ aßİ東ก्😀") | st.characters(), max_size=20)


def create_answered_chat(store, question, answer, owner="ann", title="Untitled", listed=True):
    chat_id = store.create_chat(owner, title, listed)
    store.add_runs(owner, chat_id, 0, {0: make_answered_trace(question, answer)})
    return chat_id


def search_chat_ids(store, search_text):
    return [chat.id for chat in store.list_chats("ann", search_text)]


@pytest.fixture
def stored_run(store):
    """The row of one answered run, in a chat that "ann" owns."""
    [run_id] = store.add_runs("ann", store.create_chat("ann", "Title"), 0, {0: make_answered_trace()})
    return store.get_run("ann", run_id)


def test_create_chat_normalizes_whitespace_in_title(store):
    assert store.get_chat("ann", store.create_chat("ann", " A\n title ")).title == "A title"


def test_list_events_returns_stored_events_from_start_index(store):
    trace = make_answered_trace()
    [run_id] = store.add_runs("ann", store.create_chat("ann", "Title"), 0, {0: trace})
    assert store.list_events("ann", run_id) == trace.events
    assert store.list_events("ann", run_id, 5) == trace.events[5:]


def test_run_listings_return_row_with_status_and_recap(store, stored_run):
    assert store.list_runs("ann", stored_run.chat_id) == store.list_latest_runs("ann") == [stored_run]
    assert (stored_run.status, stored_run.recap) == ("done", "Because.")


def test_other_owner_cannot_read_chat(store, stored_run):
    assert store.get_chat("bob", stored_run.chat_id) is None
    assert store.get_run("bob", stored_run.id) is None
    assert store.list_events("bob", stored_run.id) == []
    assert store.list_runs("bob", stored_run.chat_id) == []
    assert store.list_latest_runs("bob") == []


def test_other_owner_cannot_modify_chat(store, stored_run):
    original_events = store.list_events("ann", stored_run.id)
    store.rename_chat("bob", stored_run.chat_id, "Renamed")
    store.delete_chat("bob", stored_run.chat_id)
    with pytest.raises(NotFoundError, match="no longer exists"):
        store.add_runs("bob", stored_run.chat_id, 1, {0: make_answered_trace()})

    assert store.get_chat("ann", stored_run.chat_id).title == "Title"
    assert store.list_runs("ann", stored_run.chat_id) == [stored_run]
    assert store.list_events("ann", stored_run.id) == original_events


def test_get_files_directory_rejects_path_traversal(store):
    with pytest.raises(NotFoundError, match="no longer exists"):
        store.get_files_directory("..")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=ANY_TEXT)
@example(text="a\0b\ud800c")
@example(text="x" * 5000)
def test_arbitrary_text_round_trips_and_is_searchable(store, workspace, text):
    call = Call("c", text, {text: text})
    observation = Observation(call_id="c", content=text, table=Table((text,), ((text, 1, 1.5, True, None),)))
    trace = Trace(
        [*make_started_trace(text).events, Thought(text=text, calls=(call,), answer=text), observation]
    )
    chat_id = store.create_chat("ann", text)
    [run_id] = store.add_runs("ann", chat_id, 0, {0: trace})
    workspace.get_records("memory")[text] = {text: text}

    assert store.list_events("ann", run_id) == trace.events
    assert workspace.get_records("memory")[text] == {text: text}
    assert store.get_chat("ann", text) is store.get_run("ann", text) is store.get_shared_chat(text) is None
    assert chat_id in search_chat_ids(store, text) or not any(map(str.isalnum, text))


def test_search_matches_word_prefixes_across_chat(store):
    rome_chat_id = create_answered_chat(store, "How many live in Rome?", "About 2,746,984.", title="Cities")
    store.add_runs("ann", rome_chat_id, 1, {0: make_answered_trace("And in São Paulo?", "東京より少ない")})
    romania_chat_id = create_answered_chat(store, "Where is Romania?", "In Europe.")
    create_answered_chat(store, "Rome", "Rome", owner="bob")
    create_answered_chat(store, "Rome", "Rome", listed=False)

    assert (
        search_chat_ids(store, "")
        == search_chat_ids(store, "r")
        == search_chat_ids(store, "ROM")
        == [romania_chat_id, rome_chat_id]
    )
    for search_text in ("rome", "cit", "sao rome", "2,746", "東京", "少", "より少"):
        assert search_chat_ids(store, search_text) == [rome_chat_id], search_text
    for search_text in ("rome europe", "ome", "%", "京東", "rome OR romania"):
        assert search_chat_ids(store, search_text) == [], search_text
    store.rename_chat("ann", rome_chat_id, "Towns")
    assert (search_chat_ids(store, "cities"), search_chat_ids(store, "town")) == ([], [rome_chat_id])


def test_only_owner_can_create_read_and_revoke_share_token(store):
    chat_id = store.create_chat("ann", "Shown")
    assert store.get_share_token("ann", chat_id) is None
    with pytest.raises(NotFoundError):
        store.share_chat("bob", chat_id)
    token = store.share_chat("ann", chat_id)
    store.unshare_chat("bob", chat_id)

    assert len(token) >= 32
    assert token == store.share_chat("ann", chat_id) == store.get_share_token("ann", chat_id)
    assert store.get_share_token("bob", chat_id) is None
    assert store.get_shared_chat(token) == ("ann", chat_id)
    store.unshare_chat("ann", chat_id)
    assert store.share_chat("ann", chat_id) != token
    assert store.get_shared_chat(token) is store.get_shared_chat("") is None


def test_delete_chat_erases_all_rows_and_files(store, home):
    retained_chat_id = create_answered_chat(store, "Kept?", "Yes.")
    original_rows = [
        execute_sql(store, f"SELECT * FROM {table_name}") for table_name in schema.metadata.tables
    ]
    chat_id = create_answered_chat(store, "zqxjkvbw?", "zqxjkvbw " * 2000, title="zqxjkvbw")
    store.share_chat("ann", chat_id)
    store.get_files_directory(chat_id).mkdir(parents=True)
    (store.get_files_directory(chat_id) / "notes.txt").write_text("zqxjkvbw")

    store.delete_chat("ann", chat_id)

    assert [
        execute_sql(store, f"SELECT * FROM {table_name}") for table_name in schema.metadata.tables
    ] == original_rows
    assert [path for path in home.rglob("*") if path.is_file() and b"qxjkvbw" in path.read_bytes()] == []
    assert search_chat_ids(store, "kept") == [retained_chat_id]
