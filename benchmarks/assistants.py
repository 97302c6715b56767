"""Time new chats with assistants of several sizes, and pasting files: python -m benchmarks.assistants"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from agent import run
from agent.evidence import check_answer
from agent.runtime.assistants import editing, zip_file
from agent.runtime.assistants.definition import validate_definition
from agent.runtime.assistants.directory import Assistant
from agent.settings import load_settings
from agent.text.token_count import estimate_token_count
from agent.workspace import Workspace
from benchmarks.attachments import generate_manual_markdown, generate_sales_csv
from tests.support.app import AppProcess
from tests.support.scripted import serve_scripted_model

ROUND_COUNT = 25
ROWS_PER_MEGABYTE, SECTIONS_PER_MEGABYTE = 9_350, 420
# Clicks a button, and resolves with the milliseconds until the frame after a selector matches.
CLICK_SCRIPT = """(button, selector) => new Promise((resolve) => {
  const start = performance.now();
  const check = () => (document.querySelector(selector) ? resolve(performance.now() - start) : poll());
  const poll = () => requestAnimationFrame(check);
  button.click();
  poll();
})"""


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the duration of one call of `function`."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def format_quartiles(milliseconds: Sequence[float]) -> str:
    """Return the median of `milliseconds`, with the lower and upper quartiles."""
    lower, median, upper = statistics.quantiles(milliseconds)
    return f"{median:,.0f} ms ({lower:,.0f}–{upper:,.0f})"


def create_assistant(workspace: Workspace, megabytes: float) -> Assistant:
    """Save, in `workspace`, an assistant with `megabytes` of files: nine tenths table, one tenth manual."""
    sources = {
        "sales.csv": "".join(generate_sales_csv(round(0.9 * megabytes * ROWS_PER_MEGABYTE))).encode(),
        "manual.md": "".join(
            generate_manual_markdown(round(0.1 * megabytes * SECTIONS_PER_MEGABYTE))
        ).encode(),
    }
    fields = {
        "name": f"{megabytes} MB",
        "instructions": "Help.",
        "files": list(sources),
        "questions": ["What is new?"],
    }
    return editing.create_assistant(workspace, validate_definition(fields), sources)


def measure_new_chat(page: Page) -> tuple[float, float]:
    """Return the milliseconds to an answer in the empty chat on `page`, and then to the next empty chat."""
    answer_milliseconds = page.get_by_role("button", name="What is").first.evaluate(
        CLICK_SCRIPT, ".tl-answer"
    )
    page.get_by_role("button", name="Rename").wait_for()
    page.locator(".tl-turn:not(.tl-live)").wait_for()
    page.wait_for_timeout(300)
    # The last element of either welcome view.
    selector = ".st-key-welcome :is(.stExpander, [data-testid=stCaptionContainer])"
    open_milliseconds = page.get_by_role("button", name="New chat").evaluate(CLICK_SCRIPT, selector)
    page.wait_for_timeout(300)
    return answer_milliseconds, open_milliseconds


def print_chat_table(home: Path, assistants: list[Assistant]) -> None:
    """Print the median times with each of `assistants` and with none, in alternating order, under `home`."""
    names = ["", *(assistant.id for assistant in assistants)]
    samples: dict[str, list[tuple[float, ...]]] = {name: [] for name in names}
    app = AppProcess(home / "app.log").start()
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            pages = {name: browser.new_context().new_page() for name in names}
            for name, page in pages.items():
                page.goto(f"{app.url}/?assistant={name}")
            for _ in range(ROUND_COUNT + 1):
                for name, page in pages.items():
                    answer_milliseconds, open_milliseconds = measure_new_chat(page)
                    command = [
                        sys.executable,
                        "-m",
                        "agent",
                        "ask",
                        "Why?",
                        *([f"--assistant={name}"] * bool(name)),
                    ]
                    command_seconds = measure_seconds(
                        partial(subprocess.run, command, check=True, capture_output=True)
                    )
                    run_seconds = measure_seconds(partial(run, "Why?", assistant=name))
                    samples[name].append(
                        (open_milliseconds, answer_milliseconds, 1000 * command_seconds, 1000 * run_seconds)
                    )
    finally:
        app.kill()
    print("| Assistant | New chat | Its first answer | `thoughtline ask` | `run` |\n|---|--:|--:|--:|--:|")
    for label, rows in zip(
        ["None", *(assistant.name for assistant in assistants)], samples.values(), strict=True
    ):
        medians = map(format_quartiles, zip(*rows[1:], strict=True))
        print(f"| {label} | {' | '.join(medians)} |", flush=True)


def print_file_table(workspace: Workspace, assistants: list[Assistant]) -> None:
    """Print the time to export each of `assistants`, and to import and index it in `workspace`."""
    print("\n| Assistant | Export | Import and index |\n|---|--:|--:|")
    for assistant in assistants:
        start_time = time.perf_counter()
        data = zip_file.export_assistant(workspace, assistant)
        export_seconds = time.perf_counter() - start_time
        import_seconds = measure_seconds(partial(zip_file.import_assistant, workspace, data))
        print(f"| {assistant.name} | {export_seconds:.1f} s | {import_seconds:.1f} s |", flush=True)


def print_pasting_table(workspace: Workspace) -> None:
    """Print the time of a `full-context` run and of its evidence check, for new assistants in `workspace`."""
    print("\n| Pasted tokens | First run | Its check | Next run | Its check |\n|--:|--:|--:|--:|--:|")
    for megabytes in (0.1, 1):
        assistant, durations = create_assistant(workspace, megabytes), []
        for _ in range(2):
            trace = run("Why?", "full-context", assistant=assistant.id)
            durations += [trace.seconds, measure_seconds(partial(check_answer, trace))]
        cells = " | ".join(f"{seconds:.2f} s" for seconds in durations)
        print(f"| {estimate_token_count(trace.prompt.pasted_files):,} | {cells} |", flush=True)


def main() -> None:
    """Print the three tables. The model is scripted, and answers at once."""
    with tempfile.TemporaryDirectory() as home, serve_scripted_model() as model:
        model.script = lambda _: "Region 7 sold 1,204.50 on 3 March."
        os.environ.update(model.variables, THOUGHTLINE_HOME=home, THOUGHTLINE_CONTEXT_TOKENS="1000000")
        workspace = Workspace(load_settings())
        assistants = [create_assistant(workspace, megabytes) for megabytes in (10, 100)]
        print_chat_table(Path(home), assistants)
        print_file_table(workspace, assistants)
        print_pasting_table(workspace)


if __name__ == "__main__":
    main()
