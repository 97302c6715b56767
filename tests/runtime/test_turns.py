"""Edit, Ask again and Delete: the versions of a turn, and the erasure of a deleted one."""

import json
import threading

import pytest

from agent import limits
from agent.engine.fork import StepEdit
from agent.engine.inspection import rebuild_step_request
from agent.engine.run_request import Options, parse_columns
from agent.errors import InputError, NotFoundError, QuotaError, StateError
from agent.runtime import archive, chats, turns
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.store.turn_deletion import DELETED_ANSWER_PLACEHOLDER, DELETED_QUESTION_PLACEHOLDER
from agent.workspace import Workspace
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.databases import database, execute_sql, postgres_server  # noqa: F401
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step
from tests.support.waiting import wait_until


@pytest.fixture
def release_event(model):
    """The model echoes each question. One that starts with "Slow" blocks until this event is set."""
    release_event = threading.Event()

    def generate_reply(request):
        question = request["messages"][-1]["content"]
        if question.startswith("Slow"):
            release_event.wait(60)
        return f"Re {question}"

    model.script = generate_reply
    yield release_event
    release_event.set()


@pytest.fixture
def chat_id(database, release_event, workspace):  # noqa: F811
    return workspace.store.create_chat("local", "Chat")


def start_question(workspace, chat_id, question):
    columns = parse_columns("react", workspace.settings)
    return chats.ask_question(workspace, chat_id, question, columns, Options(5))[0]


def ask_questions(workspace, chat_id, *questions):
    return [wait_for_run(workspace, start_question(workspace, chat_id, question)) for question in questions]


def start_revision(workspace, chat_id, turn, question, columns="react"):
    columns = parse_columns(columns, workspace.settings)
    return turns.revise_turn(workspace, chat_id, turn, question, columns, Options(5))[0]


def revise_and_wait(workspace, chat_id, turn, question):
    return wait_for_run(workspace, start_revision(workspace, chat_id, turn, question))


def list_last_messages(model):
    return [message["content"] for message in model.requests[-1]["messages"][1:]]


def list_versions(workspace, chat_id, **options):
    rows = workspace.store.list_runs("local", chat_id, **options)
    return [(row.question, row.version, row.version_count) for row in rows]


def export_chat(workspace, chat_id):
    [rows] = archive.split_runs_for_export(workspace, workspace.store.list_runs("local", chat_id))
    return archive.serialize_archive(archive.build_archive(workspace, "Chat", rows))


def test_revision_receives_only_earlier_turns_and_keeps_old_version(model, workspace, chat_id):
    ask_questions(workspace, chat_id, "A", "B", "C")
    revise_and_wait(workspace, chat_id, 1, "B2")
    assert list_last_messages(model) == ["A", "Re A", "B2"]
    assert list_versions(workspace, chat_id) == [("A", 0, 1), ("B2", 1, 2), ("C", 0, 1)]
    assert list_versions(workspace, chat_id, all_versions=True)[1:3] == [("B", 0, 2), ("B2", 1, 2)]


def test_new_question_receives_selected_versions(model, workspace, chat_id):
    ask_questions(workspace, chat_id, "A", "B")
    revise_and_wait(workspace, chat_id, 0, "A2")
    ask_questions(workspace, chat_id, "C")
    assert list_last_messages(model)[::2] == ["A2", "B", "C"]
    turns.select_turn_version(workspace, chat_id, 0, 0)
    ask_questions(workspace, chat_id, "D")
    assert list_last_messages(model)[::2] == ["A", "B", "C", "D"]


def test_revision_stops_replaced_run_and_queued_question_receives_new_answer(model, workspace, chat_id):
    replaced_run_id, queued_run_id = (start_question(workspace, chat_id, text) for text in ("Slow", "B"))
    wait_until(lambda: model.requests)
    start_revision(workspace, chat_id, 0, "A")
    assert wait_for_run(workspace, queued_run_id).answer == "Re B"
    assert list_last_messages(model) == ["A", "Re A", "B"]
    assert wait_for_run(workspace, replaced_run_id).status == "stopped"


def test_rejected_revision_leaves_running_version_unchanged(chat_id):
    workspace = Workspace(load_settings(shared=True, visitor_runs=1))
    start_question(workspace, chat_id, "Slow")
    rows = workspace.store.list_runs("local", chat_id, all_versions=True)
    with pytest.raises(QuotaError):
        start_revision(workspace, chat_id, 0, "A", "react,direct")
    with pytest.raises(InputError):
        start_revision(workspace, chat_id, 0, " ")
    assert workspace.store.list_runs("local", chat_id, all_versions=True) == rows


def test_replaced_run_does_not_count_against_concurrency_quota(chat_id):
    workspace = Workspace(load_settings(shared=True, visitor_runs=1))
    start_question(workspace, chat_id, "Slow")
    assert revise_and_wait(workspace, chat_id, 0, "A").answer == "Re A"


def test_deselected_run_is_stopped_and_resumes_only_when_selected(workspace, chat_id, release_event):
    ask_questions(workspace, chat_id, "A")
    run_id = start_revision(workspace, chat_id, 0, "Slow")
    turns.select_turn_version(workspace, chat_id, 0, 0)
    assert wait_for_run(workspace, run_id).status == "stopped"
    with pytest.raises(StateError, match="Another version"):
        chats.resume_run(workspace, run_id)
    release_event.set()
    turns.select_turn_version(workspace, chat_id, 0, 1)
    chats.resume_run(workspace, run_id)
    assert wait_for_run(workspace, run_id).answer == "Re Slow"


def test_fork_belongs_to_version_of_original(model, workspace, chat_id):
    model.script = reply_by_step(make_tool_reply("calculator", expression="1+1"), "Two.")
    first_run_id = start_question(workspace, chat_id, "A")
    wait_for_run(workspace, first_run_id)
    run_id, edit = start_revision(workspace, chat_id, 0, "A2"), StepEdit(1, thought="Guess.")
    wait_for_run(workspace, run_id)
    wait_for_run(workspace, chats.fork_run(workspace, run_id, edit))
    assert list_versions(workspace, chat_id) == [("A2", 1, 2)] * 2
    with pytest.raises(StateError, match="Another version"):
        chats.fork_run(workspace, first_run_id, edit)
    turns.select_turn_version(workspace, chat_id, 0, 0)
    assert list_versions(workspace, chat_id) == [("A", 0, 2)]


def test_missing_turn_version_or_other_owner_changes_nothing(workspace, chat_id):
    ask_questions(workspace, chat_id, "A")
    other_workspace = Workspace(workspace.settings, "other")
    for user_workspace, turn, version in ((workspace, 1, 0), (workspace, 0, 1), (other_workspace, 0, 0)):
        with pytest.raises(NotFoundError):
            turns.select_turn_version(user_workspace, chat_id, turn, version)
    for user_workspace, turn in ((workspace, 1), (other_workspace, 0)):
        with pytest.raises(NotFoundError):
            start_revision(user_workspace, chat_id, turn, "B")
        user_workspace.store.delete_turn(user_workspace.owner, chat_id, turn)
    assert list_versions(workspace, chat_id, all_versions=True) == [("A", 0, 1)]


def test_export_keeps_versions_and_selection(workspace, chat_id):
    ask_questions(workspace, chat_id, "A", "B")
    for question in ("A2", "A3"):
        revise_and_wait(workspace, chat_id, 0, question)
    turns.select_turn_version(workspace, chat_id, 0, 1)
    parsed_archive = archive.parse_archive(export_chat(workspace, chat_id).encode())
    imported_chat_id = archive.import_archive(workspace, parsed_archive)
    assert [trace.answer for [trace] in parsed_archive.comparisons] == ["Re A2", "Re B"]
    for all_versions in (False, True):
        expected = list_versions(workspace, chat_id, all_versions=all_versions)
        assert list_versions(workspace, imported_chat_id, all_versions=all_versions) == expected


def test_diverging_histories_add_a_constant_number_of_exchanges(workspace, chat_id):
    traces = ask_questions(workspace, chat_id, *"ABCDEFGH")
    for turn in range(6):
        traces.append(revise_and_wait(workspace, chat_id, turn, f"Edit {turn}"))
        traces += ask_questions(workspace, chat_id, f"Next {turn}")
    assert execute_sql(workspace.store, "SELECT count(*) FROM exchanges")[0][0] <= len(traces)
    runs = archive.parse_archive(export_chat(workspace, chat_id).encode()).runs
    expected = {trace.started.question: trace.started.history for trace in traces}
    assert {run.trace.started.question: run.trace.started.history for run in runs} == expected


@pytest.mark.parametrize("secret_turn", [0, 1])
def test_deleted_turn_is_erased_everywhere(model, workspace, chat_id, home, secret_turn):
    store = workspace.store
    store.rename_chat("local", chat_id, "zebrafish")
    ask_questions(workspace, chat_id, *["Earlier"][:secret_turn], "zebrafish")
    ask_and_wait(workspace, chat_id, "Voting", "cot-sc")
    revise_and_wait(workspace, chat_id, secret_turn, "zebrafish again")
    ask_questions(workspace, chat_id, "Later")

    turns.delete_turn(workspace, chat_id, secret_turn)

    assert "zebrafish" not in export_chat(workspace, chat_id)
    assert not any(b"zebrafish" in path.read_bytes() for path in home.iterdir() if path.is_file())
    assert store.list_chats("local", "zebrafish") == []
    assert [chat.title for chat in store.list_chats("local", "re later")] == [
        ["Voting", "Earlier"][secret_turn]
    ]
    ask_questions(workspace, chat_id, "New")
    assert list_last_messages(model)[::2] == [*["Earlier"][:secret_turn], "Voting", "Later", "New"]


def test_later_run_shows_placeholders_in_its_request(workspace, chat_id):
    ask_questions(workspace, chat_id, "A", "B", "C")
    turns.delete_turn(workspace, chat_id, 0)
    trace = get_runner(workspace).get_trace("local", workspace.store.list_runs("local", chat_id)[-1].id)
    request = repr(rebuild_step_request(workspace, trace, trace.all_steps[0]))
    assert DELETED_QUESTION_PLACEHOLDER in request
    assert DELETED_ANSWER_PLACEHOLDER in request
    assert "Re B" in request


@pytest.mark.parametrize("max_history_characters", [1_000, 1])
def test_retry_after_deletion_receives_current_history(
    model, workspace, chat_id, monkeypatch, max_history_characters
):
    monkeypatch.setattr(limits, "MAX_HISTORY_CHARACTERS", max_history_characters)
    ask_questions(workspace, chat_id, "A", "B")
    script, model.script = model.script, lambda request: Response({}, 401)
    [run_id] = ask_and_wait(workspace, chat_id, "C", "react")
    model.script = script
    turns.delete_turn(workspace, chat_id, 1)
    chats.resume_run(workspace, run_id)
    wait_for_run(workspace, run_id)
    assert list_last_messages(model) == ["A", "Re A", "C"]


def test_deleting_running_turn_starts_queued_question_without_it(model, workspace, chat_id):
    _, queued_run_id = (start_question(workspace, chat_id, question) for question in ("Slow", "B"))
    wait_until(lambda: model.requests)
    turns.delete_turn(workspace, chat_id, 0)
    assert wait_for_run(workspace, queued_run_id).answer == "Re B"
    assert list_last_messages(model) == ["B"]


def test_later_running_runs_continue_without_deleted_turn(model, chat_id, release_event):
    workspace = Workspace(load_settings(shared=True, visitor_runs=1))
    ask_questions(workspace, chat_id, "zebrafish")
    run_ids = [start_question(workspace, chat_id, question) for question in ("Slow", "C")]
    wait_until(lambda: len(model.requests) == 2)
    turns.delete_turn(workspace, chat_id, 0)
    assert "zebrafish" not in export_chat(workspace, chat_id)
    release_event.set()
    assert [wait_for_run(workspace, run_id).answer for run_id in run_ids] == ["Re Slow", "Re C"]
    assert "zebrafish" not in json.dumps(model.requests[2:])


def test_deleting_only_turn_keeps_chat_and_files(workspace, chat_id):
    store = workspace.store
    store.get_files_directory(chat_id).mkdir(parents=True)
    store.rename_chat("local", chat_id, "A")
    ask_questions(workspace, chat_id, "A")
    turns.delete_turn(workspace, chat_id, 0)
    assert (store.get_chat("local", chat_id).title, store.list_runs("local", chat_id)) == ("Untitled", [])
    assert store.get_files_directory(chat_id).exists()
    ask_questions(workspace, chat_id, "B")
    assert store.get_chat("local", chat_id).title == "B"


def test_deleting_turn_keeps_title_that_user_chose(workspace, chat_id):
    ask_questions(workspace, chat_id, "A", "B")
    turns.delete_turn(workspace, chat_id, 0)
    assert workspace.store.get_chat("local", chat_id).title == "Chat"


@pytest.mark.parametrize(("turn", "expected"), [(0, ["running"] * 2), (1, ["stopped"] * 2)])
def test_stop_turn_stops_only_the_questions_queued_behind_it(model, workspace, chat_id, turn, expected):
    ask_questions(workspace, chat_id, "One")
    run_ids = [start_question(workspace, chat_id, question) for question in ("Slow two", "Three")]
    wait_until(lambda: len(model.requests) == 2)
    start_revision(workspace, chat_id, 0, "Slow one")
    turns.stop_turn(workspace, chat_id, turn)
    assert [workspace.store.get_run("local", run_id).status for run_id in run_ids] == expected


def test_deleting_turn_keeps_an_unanswered_turn_with_the_same_question(model, workspace, chat_id):
    model.script = reply_by_step("With tools.", without_tools="Without tools.")
    for columns in ("react", "direct"):  # The last run sees no answer that used tools.
        ask_and_wait(workspace, chat_id, "Go on", columns)
    [run_id] = ask_and_wait(workspace, chat_id, "Last", "direct")
    turns.delete_turn(workspace, chat_id, 1)
    history = wait_for_run(workspace, run_id).started.history
    assert [exchange.question for exchange in history] == ["Go on", DELETED_QUESTION_PLACEHOLDER]
