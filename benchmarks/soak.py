"""A soak test: many runs in one process, some stopped and resumed, must not leak memory, threads or files.

python -m benchmarks.soak [--runs 1000]
"""

import argparse
import gc
import sys
import tempfile
import time
from typing import NamedTuple

import psutil

from agent.engine.run_request import Column, Options
from agent.runtime.chats import ask_question
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.store import close_stores
from agent.workspace import Workspace
from benchmarks.paced import build_model_settings, serve_paced_model

STRATEGIES = ("react", "direct")
QUESTIONS_PER_CHAT = 10
RUNS_PER_CHAT = len(STRATEGIES) * QUESTIONS_PER_CHAT
SAMPLE_COUNT = 5


class ResourceUsage(NamedTuple):
    """The resident memory, threads and file descriptors of this process."""

    megabytes: int
    thread_count: int
    open_files: int


# The connection pools and the database's page cache may still be filling after the first sample.
MAX_GROWTH = ResourceUsage(megabytes=15, thread_count=0, open_files=8)


def run_chat(workspace: Workspace) -> None:
    """Ask QUESTIONS_PER_CHAT questions in a new chat, stopping and resuming the first run."""
    owner, runner = workspace.owner, get_runner(workspace)
    columns = [Column(strategy, workspace.settings.resolve_model()) for strategy in STRATEGIES]
    chat_id = workspace.store.create_chat(owner, "Soak")
    for question_index in range(QUESTIONS_PER_CHAT):
        run_ids = ask_question(
            workspace, chat_id, f"Q{question_index}", columns, Options(10, ("calculator",))
        )
        if question_index == 0:
            runner.stop_run(owner, run_ids[0])
            runner.resume_run(workspace, run_ids[0])
        for run_id in run_ids:
            if (trace := runner.wait_for_trace(owner, run_id)).status != "done":
                sys.exit(f"Expected run status 'done', got {trace.status!r}. {trace.error}")


def measure_resource_usage() -> ResourceUsage:
    """Return the usage after idle threads have exited and garbage has been collected."""
    time.sleep(0.5)
    gc.collect()
    process = psutil.Process()
    return ResourceUsage(process.memory_info().rss // 10**6, process.num_threads(), process.num_fds())


def main() -> None:
    """Print SAMPLE_COUNT samples of resource usage, and exit with status 1 if it grows beyond MAX_GROWTH."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    chats_per_sample = parser.parse_args().runs // (RUNS_PER_CHAT * SAMPLE_COUNT)
    samples = []
    with tempfile.TemporaryDirectory() as home, serve_paced_model("--steps=3", "--words=10") as port:
        workspace = Workspace(load_settings(home=home, database_url="", **build_model_settings(port)))
        for sample_number in range(1, SAMPLE_COUNT + 1):
            for _ in range(chats_per_sample):
                run_chat(workspace)
            samples.append(measure_resource_usage())
            print(f"After {sample_number * chats_per_sample * RUNS_PER_CHAT:,} runs: {samples[-1]}")
        close_stores()
    growth = ResourceUsage(*(last - first for first, last in zip(samples[0], samples[-1], strict=True)))
    if any(actual > limit for actual, limit in zip(growth, MAX_GROWTH, strict=True)):
        sys.exit(f"Resource usage grew by {growth}, which exceeds MAX_GROWTH={MAX_GROWTH}.")


if __name__ == "__main__":
    main()
