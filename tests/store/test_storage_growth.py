"""Storage and exports grow linearly with a chat, and every export imports."""

import json

import pytest

from agent import limits
from agent.engine.run_request import Column, Options, build_started_event
from agent.errors import FileError
from agent.events import Answer, Ended
from agent.runtime import archive
from agent.runtime.chats import build_column_history, group_runs_by_turn
from agent.runtime.runner import get_runner
from agent.store import DATABASE_FILE, close_stores
from agent.trace import Trace
from tests.support.chatting import ask_and_wait
from tests.support.databases import MODEL


def add_turns(workspace, chat_id, turns, repeat_count):
    """Store a two-column chat in Russian, and return the size of its text in bytes."""
    text_bytes = 0
    for turn in turns:
        earlier_turns = group_runs_by_turn(workspace.store.list_runs("local", chat_id))
        question, traces = f"Вопрос {turn}? " * repeat_count, {}
        for position, strategy in enumerate(("react", "direct")):
            answer = f"Ответ {turn} {strategy}. " * repeat_count
            started = build_started_event(
                question,
                Column(strategy, MODEL),
                Options(5),
                build_column_history(earlier_turns, Column(strategy, MODEL), position),
            )
            traces[position] = Trace([started, Answer(text=answer), Ended(outcome="done")])
            text_bytes += len((question + answer).encode())
        workspace.store.add_runs("local", chat_id, turn, traces)
    return text_bytes


def export_chat(workspace, chat_id):
    return archive.serialize_archive(
        archive.build_archive(workspace, "Chat", workspace.store.list_runs("local", chat_id))
    ).encode()


def read_chat_events(workspace, chat_id):
    return [
        get_runner(workspace).get_trace("local", row.id).events
        for row in workspace.store.list_runs("local", chat_id)
    ]


@pytest.mark.slow
def test_database_and_export_sizes_are_bounded_multiples_of_text_size(workspace, home):
    chat_id = workspace.store.create_chat("local", "Chat")
    text_bytes = add_turns(workspace, chat_id, range(100), repeat_count=60)
    exported = export_chat(workspace, chat_id)
    close_stores()
    assert (home / DATABASE_FILE).stat().st_size < 6 * text_bytes
    assert len(exported) < 3 * text_bytes


@pytest.mark.slow
def test_export_grows_linearly_and_round_trips(store, workspace):
    chat_id, export_sizes = store.create_chat("local", "Chat"), []
    for turns in (range(20), range(20, 80)):
        add_turns(workspace, chat_id, turns, repeat_count=1)
        export_sizes.append(len(export_chat(workspace, chat_id)))
    assert export_sizes[1] < 4.2 * export_sizes[0]
    imported_chat_id = archive.import_archive(
        workspace, archive.parse_archive(export_chat(workspace, chat_id))
    )
    assert read_chat_events(workspace, imported_chat_id) == read_chat_events(workspace, chat_id)
    assert len(read_chat_events(workspace, imported_chat_id)[-1][0].history) == 79


def test_voters_share_pooled_history_of_parent_run(store, model, workspace):
    chat_id = store.create_chat("local", "Chat")
    for question in ("Unique first question?", "Second?", "Third?"):
        [(run_id, trace)] = ask_and_wait(
            workspace, chat_id, question, "cot-sc" if question == "Third?" else "direct"
        ).items()
    assert store.list_events("local", run_id) == trace.events
    assert export_chat(workspace, chat_id).count(b"Unique first question?") == 3


@pytest.mark.slow
def test_chat_over_import_limit_exports_in_parts(store, workspace, monkeypatch):
    chat_id = store.create_chat("local", "Chat")
    add_turns(workspace, chat_id, range(30), repeat_count=20)
    monkeypatch.setattr(limits, "MAX_IMPORT_BYTES", len(export_chat(workspace, chat_id)) * 2 // 3)
    parts = archive.split_runs_for_export(workspace, store.list_runs("local", chat_id))
    files = [
        archive.serialize_archive(archive.build_archive(workspace, "Chat", part)).encode() for part in parts
    ]
    imported_chat_ids = [archive.import_archive(workspace, archive.parse_archive(file)) for file in files]
    assert [
        run_events
        for imported_chat_id in imported_chat_ids
        for run_events in read_chat_events(workspace, imported_chat_id)
    ] == read_chat_events(workspace, chat_id)


def test_export_of_chat_without_questions_imports(workspace):
    exported = export_chat(workspace, workspace.store.create_chat("local", "Chat"))
    imported_chat_id = archive.import_archive(workspace, archive.parse_archive(exported))
    assert workspace.store.get_chat("local", imported_chat_id).title == "Chat"


@pytest.mark.parametrize("pointer", [{"lane": 9}, {"count": 10**12}, {"start": "x"}, {"lane": []}])
def test_parse_archive_rejects_invalid_history_pointer(workspace, pointer):
    chat_id = workspace.store.create_chat("local", "Chat")
    add_turns(workspace, chat_id, range(3), repeat_count=1)
    content = json.loads(export_chat(workspace, chat_id))
    content["runs"][-1]["events"][0]["history"] |= pointer
    with pytest.raises(FileError, match="damaged"):
        archive.parse_archive(json.dumps(content).encode())


@pytest.mark.slow
def test_parse_archive_rejects_excessive_history_expansion(workspace):
    chat_id = workspace.store.create_chat("local", "Chat")
    add_turns(workspace, chat_id, range(3), repeat_count=1)
    content = json.loads(export_chat(workspace, chat_id))
    content["histories"]["0"]["0"]["answer"] = "x" * 2_000_000
    content["runs"] = [content["runs"][-2]] * 2_000
    with pytest.raises(FileError, match="damaged"):
        archive.parse_archive(json.dumps(content).encode())
