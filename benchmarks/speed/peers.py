"""Install peer libraries in a separate virtual environment, and time them and Thoughtline with one probe."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from benchmarks.paced import PROBES_DIRECTORY, ROOT, build_model_environment, serve_paced_model
from benchmarks.speed.long_runs import serve_long_runs
from benchmarks.speed.report import Comparison
from tests.support.app import find_free_port

THOUGHTLINE = "thoughtline"
PEER_PACKAGES = (
    "streamlit chainlit gradio agno openai openai-agents langchain langchain-openai pydantic-ai-slim[openai] "
    "opentelemetry-sdk<1.46"  # Chainlit 2.11 fails to import with a later one.
)
PROBE_TIMEOUT_SECONDS = 1200  # A probe waits forever for a peer that fails to start.
PEER_ENGINES = ("agno", "openai-agents", "langgraph", "pydantic-ai")
PEER_PAGE_COMMANDS = {
    "Streamlit": "-m streamlit run {pages}/plain_streamlit.py {flags}",
    "Chainlit": "-m chainlit run {pages}/chainlit_app.py --headless --host=127.0.0.1 --port={port}",
    "Gradio": "{pages}/gradio_app.py",
}
STREAMLIT_FLAGS = (
    "--server.port={} --server.headless=true --server.address=127.0.0.1 --browser.gatherUsageStats=false"
)
ENGINE_RUN_COUNT = 21
QUESTION_COUNT = 20
# The other peers slow down as a chat grows, to minutes per round, so they answer only the early questions.
FAST_PAGES, SLOW_PAGE_QUESTION_COUNT = (THOUGHTLINE, "Streamlit"), 4
FIRST_THOUGHT_INDEX, FULL_ANSWER_INDEX = 0, 1  # In each pair of latencies that time_page.py reports.


@cache
def install_peers() -> Path:
    """Install PEER_PACKAGES in a cached virtual environment if necessary, and return its interpreter."""
    venv_directory = user_cache_path("thoughtline") / "benchmark-peers"
    interpreter, stamp_path = venv_directory / "bin" / "python", venv_directory / "installed"
    if not stamp_path.exists():
        venv.create(venv_directory, with_pip=True)
        subprocess.run([interpreter, "-m", "pip", "install", "--quiet", *PEER_PACKAGES.split()], check=True)
        stamp_path.touch()
    return interpreter


def compare_engines(round_count: int) -> Iterator[Comparison]:
    """Compare the agent loop's latency with that of PEER_ENGINES, as medians of `round_count` rounds."""
    interpreters = {THOUGHTLINE: Path(sys.executable)} | dict.fromkeys(PEER_ENGINES, install_peers())
    samples_by_engine: dict[str, list[Any]] = {name: [] for name in interpreters}
    probe_path = PROBES_DIRECTORY / "time_engine.py"
    with serve_paced_model() as port:
        for _ in range(round_count):
            for name, interpreter in interpreters.items():
                sample = _run_probe([interpreter, probe_path, name, str(port), str(ENGINE_RUN_COUNT)])
                samples_by_engine[name].append(sample)
    for metric_name, key in (
        ("A streamed 10-step run", "run_ms"),
        ("Python's start to first answer", "first_ms"),
    ):
        medians = {
            name: median(sample[key] for sample in samples) for name, samples in samples_by_engine.items()
        }
        yield Comparison(metric_name, medians.pop(THOUGHTLINE), medians)


def compare_pages(round_count: int) -> Iterator[Comparison]:
    """Compare the page's latency with that of the peers' pages, as medians of `round_count` rounds."""
    yield from _compare_page_workload(round_count, "10 short steps")
    with serve_long_runs() as model_url:
        yield from _compare_page_workload(round_count, "long Markdown", model_url)


def _compare_page_workload(round_count: int, workload: str, model_url: str = "") -> Iterator[Comparison]:
    samples_by_page: dict[str, list[Any]] = {name: [] for name in (THOUGHTLINE, *PEER_PAGE_COMMANDS)}
    for round_index in range(round_count):
        for name in list(samples_by_page) if round_index == 0 else FAST_PAGES:
            try:
                samples_by_page[name].append(_measure_page(name, model_url))
            except subprocess.SubprocessError:
                if name in FAST_PAGES:
                    raise
                print(f"{name} failed its probe, and is omitted from the comparison.", file=sys.stderr)
                del samples_by_page[name]
    for metric_name, key, index in (
        ("Enter to full answer, question 1", "turn_1", FULL_ANSWER_INDEX),
        ("Enter to full answer, questions 18 to 20", "last_3", FULL_ANSWER_INDEX),
        ("Enter to first thought, questions 18 to 20", "last_3", FIRST_THOUGHT_INDEX),
        ("Enter to full answer, questions 2 to 4", "turns_2_4", FULL_ANSWER_INDEX),
        ("Enter to first thought, questions 2 to 4", "turns_2_4", FIRST_THOUGHT_INDEX),
    ):
        medians = {
            name: median(sample[key][index] for sample in samples)
            for name, samples in samples_by_page.items()
            if name in FAST_PAGES or key != "last_3"
        }
        yield Comparison(f"{metric_name} ({workload})", medians.pop(THOUGHTLINE), medians)
    medians = {name: median(sample["ready"] for sample in samples_by_page[name]) for name in FAST_PAGES}
    yield Comparison(f"Command to usable page ({workload})", medians.pop(THOUGHTLINE), medians)


def _measure_page(name: str, model_url: str = "") -> Any:
    """Without `model_url`, the page uses the mock model that the probe starts."""
    port = find_free_port()
    flags = STREAMLIT_FLAGS.format(port)
    if name == THOUGHTLINE:
        server_command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), *flags.split()]
    else:
        arguments = PEER_PAGE_COMMANDS[name].format(pages=PROBES_DIRECTORY / "pages", flags=flags, port=port)
        server_command = [str(install_peers()), *arguments.split()]
    if model_url:
        server_command[:0] = ["env", f"MODEL_URL={model_url}", f"THOUGHTLINE_BASE_URL={model_url}"]
    probe_path = str(PROBES_DIRECTORY / "time_page.py")
    question_count = QUESTION_COUNT if name in FAST_PAGES else SLOW_PAGE_QUESTION_COUNT
    probe_command = [sys.executable, probe_path, name, str(question_count), str(port), *server_command]
    # The probe starts the mock model on port + 1.
    return _run_probe(probe_command, build_model_environment(port + 1) | {"PORT": str(port)})


def _run_probe(command: Sequence[str | Path], variables: dict[str, str] | None = None) -> Any:
    """Run `command` in an empty home directory, and return the JSON on its last line of output."""
    with TemporaryDirectory() as home:
        environment = os.environ | {"THOUGHTLINE_HOME": home, "PYTHONPATH": str(ROOT)} | (variables or {})
        result = subprocess.run(
            command,
            cwd=home,
            env=environment,
            stdout=subprocess.PIPE,
            check=True,
            timeout=PROBE_TIMEOUT_SECONDS,
        )
    return json.loads(result.stdout.splitlines()[-1])
