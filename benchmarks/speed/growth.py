"""The cost of long runs and long chats, the display latency of a stream, and the CPU time of an idle page."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import Page, sync_playwright

from agent import run
from agent.settings import load_settings
from agent.trace import Trace
from agent.workspace import Workspace
from benchmarks.paced import build_model_environment, serve_paced_model
from benchmarks.speed.long_runs import build_long_answer
from benchmarks.speed.report import Comparison
from tests.support.app import AppProcess
from tests.support.http import Response
from tests.support.scripted import SSE_HEADERS, serve_scripted_model

ANSWER_WORD_COUNT, TIMED_WORD_COUNT = 3_000, 250
# Records the time of the last key press, and of the first frame that renders each match of `pattern`.
RECORD_TIMES_SCRIPT = """pattern => {
  window.renderTimes = {};
  addEventListener("keydown", () => window.keyPressTime = Date.now(), true);
  new MutationObserver(changes => {
    const text = changes.flatMap(change => [...change.addedNodes]).map(node => node.textContent).join(" ");
    for (const word of text.match(new RegExp(pattern, "g")) ?? [])
      requestAnimationFrame(() => window.renderTimes[word] ??= Date.now());
  }).observe(document.body, {childList: true, subtree: true});
}"""


def measure_step_cost() -> Iterator[Comparison]:
    """Compare the time per model request in a 100-step run with that in a 10-step run."""
    medians = {}
    for step_count in (10, 100):
        request_count = step_count + 1  # The last request returns the answer.
        with serve_paced_model(f"--steps={step_count}") as port:
            durations = []
            for _ in range(9):
                start_time = time.perf_counter()
                _run_agent(port, "react", max_steps=request_count)
                durations.append((time.perf_counter() - start_time) * 1000 / request_count)
        medians[step_count] = median(durations)
    yield Comparison("A step of a 100-step run", medians[100], {"in a 10-step run": medians[10]})


def measure_long_chat() -> Iterator[Comparison]:
    """Compare the answer latency in a long chat and a large store with that in a new installation."""
    with (
        TemporaryDirectory() as empty_home,
        TemporaryDirectory() as populated_home,
        serve_paced_model() as port,
    ):
        chat_id = _populate_store(Workspace(load_settings(home=populated_home)), port)
        medians = []
        for home, query_string in ((empty_home, ""), (populated_home, f"?chat={chat_id}")):
            with _open_page(home, build_model_environment(port), query_string) as (page, _):
                page.evaluate(RECORD_TIMES_SCRIPT, r"DONE-ask\d+x")
                latencies = [_measure_answer_milliseconds(page, f"ask{index}x") for index in range(8)]
                medians.append(median(latencies[1:]))  # The first question is a warm-up.
    yield Comparison(
        "Questions 201 to 207, with 10,000 stored runs", medians[1], {"questions 2 to 8": medians[0]}
    )


def measure_streaming_and_idle_cpu() -> Iterator[Comparison]:
    """Measure the latency from sending a word to rendering it, then the idle server's CPU time."""
    send_times: dict[str, float] = {}

    def format_event(text: str, finish_reason: str | None = None) -> str:
        choice = {"delta": {"content": text}, "finish_reason": finish_reason}
        return f"data: {json.dumps({'choices': [choice]})}\n\n"

    def generate_sse_events() -> Iterator[str]:
        for word in build_long_answer(ANSWER_WORD_COUNT - TIMED_WORD_COUNT).split(" "):
            time.sleep(0.002)
            yield format_event(f"{word} ")
        for index in range(TIMED_WORD_COUNT):
            time.sleep(0.02)
            send_times[f"word{index}x"] = time.time() * 1000
            yield format_event("\n\n" * (index % 50 == 0) + f"word{index}x ")
        yield format_event("DONE-paced", "stop")

    with (
        TemporaryDirectory() as home,
        serve_scripted_model() as model_server,
        _open_page(home, model_server.variables) as (page, app),
    ):
        model_server.script = lambda request: (
            Response(generate_sse_events(), 200, SSE_HEADERS) if "tools" in request else "Alone."
        )
        page.evaluate(RECORD_TIMES_SCRIPT, r"word\d+x|DONE-paced")
        _measure_answer_milliseconds(page, "paced")
        render_times = page.evaluate("window.renderTimes")
        latencies = [render_times[word] - send_time for word, send_time in send_times.items()]
        p95_latency = quantiles(latencies, n=20)[-1]
        metric_name = f"A word's arrival to its display, at the end of {ANSWER_WORD_COUNT:,} words"
        yield Comparison(f"{metric_name}, 95th percentile", p95_latency, {"limit": 100})
        yield Comparison(f"{metric_name}, last word", latencies[-1], {"limit": 100})
        time.sleep(3)
        app_process = psutil.Process(app.process.pid)
        start_cpu_seconds = sum(app_process.cpu_times()[:2])
        time.sleep(20)
        cpu_milliseconds = (sum(app_process.cpu_times()[:2]) - start_cpu_seconds) * 1000
        yield Comparison("Server CPU in 20 s with an idle page open", cpu_milliseconds, {"1% of a core": 200})


def _run_agent(port: int, strategy: str, max_steps: int) -> Trace:
    base_url = f"http://127.0.0.1:{port}/v1"
    return run("go", strategy, max_steps, ["calculator"], base_url=base_url, model="paced")


def _populate_store(workspace: Workspace, port: int) -> str:
    """Store 10,000 runs, and return the id of the last chat, which has 199 questions."""
    templates = [_run_agent(port, strategy, max_steps=10) for strategy in ("react", "direct")]
    for question_count in [10] * 480 + [1, 199]:
        chat_id = workspace.store.create_chat(workspace.owner, "An earlier chat")
        for question_index in range(question_count):
            traces = [
                Trace(
                    [
                        replace(template.started, question=f"old{question_index}", at=time.time()),
                        *template.events[1:],
                    ]
                )
                for template in templates
            ]
            workspace.store.add_runs(workspace.owner, chat_id, question_index, dict(enumerate(traces)))
    return chat_id


@contextmanager
def _open_page(
    home: str, variables: dict[str, str], query_string: str = ""
) -> Iterator[tuple[Page, AppProcess]]:
    app = AppProcess(Path(home) / "app.log")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        try:
            page = browser.new_page()
            page.goto(app.start(THOUGHTLINE_HOME=home, **variables).url + query_string)
            page.get_by_placeholder("Ask a question").wait_for()
            yield page, app
        finally:
            app.kill()


def _measure_answer_milliseconds(page: Page, tag: str) -> float:
    """Submit `tag` as a question, and return the time from Enter to the rendering of "DONE-" + `tag`."""
    time.sleep(1.5)
    page.get_by_placeholder("Ask a question").fill(tag)
    page.keyboard.press("Enter")
    page.wait_for_function("tag => window.renderTimes['DONE-' + tag]", arg=tag, polling=250)
    return float(page.evaluate("tag => window.renderTimes['DONE-' + tag] - window.keyPressTime", tag))
