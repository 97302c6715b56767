"""The strategy full-context."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent import RunFailedError, run
from agent.attachments import attach_file
from agent.engine.pasting import can_paste_files
from agent.evidence import check_answer
from agent.runtime import archive
from agent.settings import load_settings
from agent.text.token_count import estimate_token_count
from agent.workspace import Workspace
from components.rendering.turn import render_static_turns
from tests.support.assistants import FILES, get_system_prompt
from tests.support.chatting import ask_and_wait
from tests.support.files import build_pdf
from tests.support.http import Response

LONG_TABLE = "id,note\n" + "".join(f"row-{index},text\n" for index in range(3_000))


def write_files(contents):
    for name, text in contents.items():
        Path(name).write_text(text, "utf-8")
    return list(contents)


@pytest.fixture
def chat_id(workspace):
    chat_id = workspace.store.create_chat(workspace.owner, "Files")
    for name, text in FILES.items():
        attach_file(workspace.store.get_files_directory(chat_id), name, text.encode())
    return chat_id


def test_prompt_has_every_page_row_and_cell_and_no_tools(model):
    long_cell = "word " * 1_000 + "end"
    paths = write_files({"long.csv": LONG_TABLE + f"last,{long_cell}\n"})
    Path("guide.pdf").write_bytes(build_pdf("First page.", "Second page."))
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            'CREATE TABLE "Order Items" (sku, n); INSERT INTO "Order Items" VALUES (\'x|y\', 2)'
        )
    trace = run("Why?", "full-context", attach=[*paths, "guide.pdf", "shop.db"])
    [request] = model.requests
    system_prompt = get_system_prompt(request)
    assert "tools" not in request and trace.steps == []
    assert f"[long.csv]\n{LONG_TABLE.replace(',', '|')}last|{long_cell}" in system_prompt
    assert "[guide.pdf, page 2]\nSecond page." in system_prompt and 'sku|n\n"x|y"|2' in system_prompt


@pytest.mark.parametrize("name", ["long.csv", "long.txt"])
def test_files_that_do_not_fit_are_refused_without_request(model, name):
    with pytest.raises(
        RunFailedError, match=r"do not fit in the context of scripted: they take about \d\d,\d+"
    ):
        run("Why?", "full-context", attach=write_files({name: LONG_TABLE}), context_tokens=4_096)
    assert model.requests == []


def test_provider_overflow_is_reported_and_files_are_not_cut(model):
    error = {
        "message": "This model's maximum context length is 100 tokens.",
        "code": "context_length_exceeded",
    }
    model.script = lambda _: Response({"error": error}, 400)
    with pytest.raises(RunFailedError, match="files do not fit"):
        run("Why?", "full-context", attach=write_files(FILES), history=[("Hi?", "Hello.")])
    assert {"A-2|Wei|120" in get_system_prompt(request) for request in model.requests} == {True}


def test_history_is_dropped_to_make_room_for_table(model):
    paths = write_files({"ids.csv": "id,n\n" + "".join(f"k{index},{index}\n" for index in range(300))})
    trace = run(
        "Why?", "full-context", attach=paths, context_tokens=4_096, history=[("Hi?", "word " * 600)] * 2
    )
    text = " ".join(message["content"] for message in model.requests[0]["messages"])
    assert trace.trimmed.exchanges == 2 and estimate_token_count(text) < 4_096 * 3 // 4


def test_run_without_files_names_next_step(model):
    with pytest.raises(RunFailedError, match=r"no file to paste in\. Attach one"):
        run("Why?", "full-context")


def test_pasted_key_is_redacted(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-long-private-key")
    run("Why?", "full-context", attach=write_files({"notes.txt": "The key is sk-a-long-private-key."}))
    assert "The key is" in str(model.requests) and "sk-a-long" not in str(model.requests)


def test_answer_is_checked_against_files_and_instructions(model):
    model.script = lambda _: "It costs 649.50 with 19% tax, returnable for 45 days or 730 days."
    trace = run("Why?", "full-context", attach=write_files(FILES), instructions="Tax is 19%.")
    assert [(claim.text, claim.verdict, claim.source_title) for claim in check_answer(trace)] == [
        ("649.50", "found in the pasted files", "orders.csv"),
        ("19%", "from your instructions", ""),
        ("45", "found in the pasted files", "handbook.md, Returns"),
        ("730", "not found in any source", ""),
    ]


def test_pasted_text_reaches_neither_model_alone_nor_export(model, workspace, chat_id):
    model.script = lambda request: "Maria paid." if "Maria" in get_system_prompt(request) else "No idea."
    ask_and_wait(workspace, chat_id, "Who paid?", "full-context")
    [baseline] = ask_and_wait(workspace, chat_id, "Who?", "direct").values()
    assert "Maria" not in baseline.started.history[0].answer
    [pasting] = ask_and_wait(workspace, chat_id, "Who?", "full-context").values()
    assert (pasting.started.history[0].answer, pasting.exposure) == ("Maria paid.", "private")
    exported = archive.build_archive(workspace, "", workspace.store.list_runs(workspace.owner, chat_id))
    assert "Wei" not in archive.serialize_archive(exported)


def test_turn_compares_tokens_of_pasting_and_agent(model, workspace, chat_id):
    traces = ask_and_wait(workspace, chat_id, "Why?", "react,direct,full-context").values()
    [html] = render_static_turns([list(traces)], "run")
    assert "Files pasted in used <b>110 tokens</b>; Agent (ReAct) used <b>110 tokens</b>." in html


@pytest.mark.parametrize("name", ["long.csv", "long.txt"])
def test_pasting_is_suggested_only_for_files_that_fit(model, tmp_path, name):
    def is_suggested(context_tokens, instructions=""):
        workspace = Workspace(
            load_settings(context_tokens=context_tokens), files_directory=tmp_path / "files"
        )
        return can_paste_files(workspace, workspace.settings.resolve_model(), instructions)

    assert not is_suggested(100_000)
    attach_file(tmp_path / "files", name, LONG_TABLE.encode())
    assert is_suggested(100_000) and not is_suggested(16_000)
    assert not is_suggested(100_000, "word " * 80_000)


def test_export_keeps_only_cited_lines_and_the_same_marks(model, workspace, chat_id):
    model.script = lambda _: "Maria paid 649.50, and has 45 days, not 730."
    [trace] = ask_and_wait(workspace, chat_id, "Why?", "full-context").values()
    exported = archive.build_archive(workspace, "", workspace.store.list_runs(workspace.owner, chat_id))
    marks, exported_marks = (
        [(claim.text, claim.verdict, claim.source_title) for claim in check_answer(run_trace)]
        for run_trace in (trace, exported.runs[0].trace)
    )
    assert exported_marks == marks and ("45", "found in the pasted files", "handbook.md, Returns") in marks
    assert "Wei" not in archive.serialize_archive(exported)
