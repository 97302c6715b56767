"""The tasks to time for each feature.

Each generator does its untimed setup between yields, so time a task before requesting the next one.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from agent import run
from agent.attachments import attach_file
from agent.engine.fork import StepEdit
from agent.evidence import check_answer
from agent.runtime.archive import build_archive, import_archive, parse_archive, serialize_archive
from agent.runtime.chats import fork_run
from agent.runtime.runner import get_runner
from agent.toolbox.generated import save_generated_tool
from agent.trace import Trace
from benchmarks.attachments import SALES_QUERY, generate_manual_markdown, generate_sales_csv
from benchmarks.datasets import KIWIX_ZIM_PATH, read_dataset
from benchmarks.evidence_cases import build_finished_trace
from benchmarks.features.context import BenchmarkContext, BenchmarkTask, require_successful_run
from benchmarks.features.zim_writer import write_zim_file
from benchmarks.history import COMMON_WORDS_QUERY, RARE_WORD, VOCABULARY, populate_store
from components.pages.chat.slideshow import SlideshowView, list_beats
from components.pages.chat.turns import RecordedTurns
from components.rendering.exports import render_html_document, render_markdown_document
from tests.support.mcp import CALCULATOR_SERVER, write_mcp_config
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step

type TaskGenerator = Callable[[BenchmarkContext], Iterator[BenchmarkTask]]

SLEEP_TOOL_SOURCE = "import time\ndef sleep(n: int) -> None:\n    time.sleep(1)"


def generate_history_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """List, open and search stored chats."""
    workspace, run_count = context.workspace, 1_000 * context.scale
    store, owner, size_label = workspace.store, workspace.owner, f"{run_count:,} runs"
    chat_id = populate_store(store, run_count)[0]
    yield BenchmarkTask("List history", size_label, lambda: store.list_latest_runs(owner, 20), ("history",))
    yield BenchmarkTask(
        "Open a chat", size_label, lambda: build_archive(workspace, "", store.list_runs(owner, chat_id))
    )
    yield BenchmarkTask(
        "Search history, common words", size_label, lambda: store.list_chats(owner, COMMON_WORDS_QUERY)
    )
    yield BenchmarkTask("Search history, a rare word", size_label, lambda: store.list_chats(owner, RARE_WORD))


def generate_replay_and_fork_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Replay a stored run, and fork it with an edited observation."""
    workspace, step_count = context.workspace, 9 * context.scale
    replies = [
        make_tool_reply("text", " ".join(VOCABULARY[index : index + 40]), text=f"Step {index}")
        for index in range(step_count)
    ]
    context.model_server.script = reply_by_step(*replies, "Done.")
    trace = run("Go.", max_steps=step_count + 1, tools=["text"], store=True)
    [stored_run] = workspace.store.list_latest_runs(workspace.owner)
    last_call_id = trace.all_steps[step_count - 1].actions[0].id
    edit = StepEdit(step_count, observations={last_call_id: "Something else."})

    def replay_all_steps() -> None:
        slideshow = SlideshowView(RecordedTurns([[trace]]))
        for _ in list_beats([trace]):
            slideshow.render_frame()
            slideshow.handle_command("next")

    def fork_last_step() -> None:
        fork_id = fork_run(workspace, stored_run.id, edit)
        require_successful_run(get_runner(workspace).wait_for_trace(workspace.owner, fork_id))

    yield BenchmarkTask("Replay, stepping to the end", f"{step_count} steps", replay_all_steps)
    yield BenchmarkTask("Fork at the last step, and answer", f"{step_count} steps", fork_last_step)


def generate_export_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Export a chat in each format, and import it."""
    workspace, question_count = context.workspace, 5 * context.scale
    [chat_id] = populate_store(workspace.store, 2 * question_count, questions_per_chat=question_count)
    load_archive = partial(
        build_archive, workspace, "A chat", workspace.store.list_runs(workspace.owner, chat_id)
    )
    size_label, archive_bytes = f"{question_count} questions", serialize_archive(load_archive()).encode()
    yield BenchmarkTask("Export as HTML", size_label, lambda: render_html_document(load_archive()))
    yield BenchmarkTask("Export as Markdown", size_label, lambda: render_markdown_document(load_archive()))
    yield BenchmarkTask(
        "Export as JSON (the command: `history --json`)",
        size_label,
        lambda: serialize_archive(load_archive()),
        ("history", "--json"),
    )
    yield BenchmarkTask("Import", size_label, lambda: import_archive(workspace, parse_archive(archive_bytes)))


def generate_evidence_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Check an answer that quotes every page of its trace."""
    rows = read_dataset("hotpotqa_pages.jsonl.gz")[-10 * context.scale :]
    pages = ["".join(row["sentences"]) for row in rows]
    trace = build_finished_trace("Tell me.", pages, " ".join(page[:100] for page in pages))
    start_times = count()

    def check_new_trace() -> None:
        # A new start time prevents the reuse of the cached index.
        check_answer(Trace([replace(trace.started, at=next(start_times)), *trace.events[1:]]))

    yield BenchmarkTask("Check the evidence", f"{len(pages)} pages", check_new_trace)


def generate_wikipedia_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Index and search offline Wikipedia files."""
    pages = read_dataset("hotpotqa_pages.jsonl.gz")[: 500 * context.scale]
    size_label, query = f"{len(pages):,} pages", f"When did {pages[0]['title']} begin?"
    jsonl_path, zim_path, copy_counter = context.home / "pages.jsonl", context.home / "pages.zim", count()
    jsonl_path.write_text("\n".join(map(json.dumps, pages)), encoding="utf-8")
    write_zim_file(zim_path, pages)

    def build_search_caller(source_path: Path, search_query: str = query) -> Callable[[], object]:
        os.environ["THOUGHTLINE_WIKIPEDIA"] = str(source_path)
        return context.build_tool_caller("wikipedia_search", query=search_query)

    def search_unindexed_copy() -> None:
        copy_path = jsonl_path.with_stem(f"copy{next(copy_counter)}")
        shutil.copy(jsonl_path, copy_path)
        build_search_caller(copy_path)()

    yield BenchmarkTask("Wikipedia, index a .jsonl", size_label, search_unindexed_copy)
    for path in (jsonl_path, zim_path):
        yield BenchmarkTask(
            f"Wikipedia, search a {path.suffix}",
            size_label,
            build_search_caller(path),
            ("tool", "wikipedia_search", query),
        )
    if context.scale == 1:
        search_kiwix_file = build_search_caller(KIWIX_ZIM_PATH, "Ray Charles birthplace")
        yield BenchmarkTask("Wikipedia, search Kiwix's own .zim", "85 articles", search_kiwix_file)


def generate_attachment_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Attach and query a document and a table."""
    section_count, row_count, chat_counter = 40 * context.scale, 5_000 * context.scale, count()

    def attach_to_new_chat(path: Path) -> None:
        attach_file(context.home / f"chat{next(chat_counter)}", path.name, path)

    for tool_name, file_name, size_label, content, query in (
        (
            "documents",
            "manual.md",
            f"{section_count} parts",
            generate_manual_markdown(section_count),
            "What does rule 17 say?",
        ),
        ("sql", "sales.csv", f"{row_count:,} rows", generate_sales_csv(row_count), SALES_QUERY),
    ):
        path = context.home / file_name
        path.write_text("".join(content), encoding="utf-8")
        attach_file(context.home / "chat", file_name, path)
        yield BenchmarkTask(
            f"Attach {file_name} (the command also queries it)",
            size_label,
            partial(attach_to_new_chat, path),
            ("tool", tool_name, query, "--attach", str(path)),
        )
        yield BenchmarkTask(
            f"Query it with `{tool_name}`", size_label, context.build_tool_caller(tool_name, query=query)
        )


def generate_sandbox_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Call one of many saved generated tools in the sandbox."""
    tool_count = 10 * context.scale
    for index in range(tool_count):
        source_code = f"def reverse{index}(text: str) -> str:\n    return text[::-1]"
        save_generated_tool(context.workspace, f"reverse{index}", "Reverse a text.", source_code)
    yield BenchmarkTask(
        "Call a generated tool",
        f"{tool_count} saved",
        context.build_tool_caller("reverse0", text="abc"),
        ("tool", "reverse0", "abc"),
    )


def generate_mcp_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Run the agent with a tool from a stdio MCP server."""
    write_mcp_config(context.home, calculator=CALCULATOR_SERVER)
    replies = [make_tool_reply("multiply", a=number, b=7) for number in range(3 * context.scale)]
    yield context.build_run_task("A run that uses an MCP server", f"{len(replies)} calls", replies)


def generate_fixed_size_tasks(context: BenchmarkContext) -> Iterator[BenchmarkTask]:
    """Make parallel tool calls, and start the command. Neither has an input size to scale."""
    if context.scale == 1:
        (context.home / "tools").mkdir()
        (context.home / "tools" / "sleep.py").write_text(SLEEP_TOOL_SOURCE)
        reply = ScriptedReply("All at once.", tuple(("sleep", {"n": index}) for index in range(3)))
        yield context.build_run_task("A run with three one-second tools in a turn", "", [reply])
        yield BenchmarkTask("`thoughtline --help`", "", None, ("--help",))


# The keys are the feature names on the command line.
TASK_GENERATORS: dict[str, TaskGenerator] = {
    "history": generate_history_tasks,
    "what_if": generate_replay_and_fork_tasks,
    "export": generate_export_tasks,
    "evidence": generate_evidence_tasks,
    "wikipedia": generate_wikipedia_tasks,
    "files": generate_attachment_tasks,
    "written": generate_sandbox_tasks,
    "mcp": generate_mcp_tasks,
    "fixed": generate_fixed_size_tasks,
}
