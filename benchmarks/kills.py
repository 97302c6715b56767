"""Send SIGKILL at random times to a process that stores runs. Every event that it emitted must be durable.

python -m benchmarks.kills [--kills 100]
"""

import argparse
import multiprocessing
import random
import signal
import sqlite3
import sys
import tempfile
import threading
from collections import Counter
from contextlib import closing
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from agent import stream
from agent.events import Event, is_transient
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.store import DATABASE_FILE, close_stores
from agent.workspace import Workspace
from benchmarks.paced import build_model_settings, serve_paced_model

STEP_COUNT = 5
KILLS_PER_HOME = 5  # The first kill in each new home directory is timed to interrupt database creation.
# The fork server imports these once, so that SIGKILL interrupts a run and not an import.
PRELOADED_MODULES = [
    "benchmarks.paced",
    "agent.api",
    "agent.runtime.runner",
    "agent.store.versioning",
    "agent.store.sqlite",
    "openai.resources.chat",
]


def stream_runs_until_killed(overrides: dict[str, Any], question_prefix: str, sender: Connection) -> None:
    """Store runs in an infinite loop, and send each persistent event with its question to `sender`."""
    sender.send("ready")
    for index in count():
        question = f"{question_prefix}{index}"
        for event in stream(question, tools=["calculator"], store=True, **overrides):
            if not is_transient(event):
                sender.send((question, event))


def run_and_kill_worker(
    overrides: dict[str, Any], question_prefix: str, delay_seconds: float
) -> dict[str, list[Event]]:
    """Start a worker process, kill it after `delay_seconds`, and return its emitted events by question."""
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=stream_runs_until_killed, args=(overrides, question_prefix, sender))
    process.start()
    sender.close()
    receiver.recv()
    threading.Timer(delay_seconds, process.kill).start()
    emitted_events: dict[str, list[Event]] = {}
    try:
        while True:
            question, event = receiver.recv()
            emitted_events.setdefault(question, []).append(event)
    except EOFError, OSError:
        process.join()
    if process.exitcode != -signal.SIGKILL:
        sys.exit(f"The worker for {question_prefix!r} exited with status {process.exitcode} before SIGKILL.")
    return emitted_events


def verify_recovery(
    overrides: dict[str, Any], question_prefix: str, emitted_events: dict[str, list[Event]]
) -> Counter[str]:
    """Compare the store with `emitted_events`, resume interrupted runs, and return counts by label."""
    workspace = Workspace(load_settings(**overrides))
    store, owner, runner = workspace.store, workspace.owner, get_runner(workspace)
    counts: Counter[str] = Counter()
    runs_by_question = {
        run.question: run for run in store.list_latest_runs(owner) if run.question.startswith(question_prefix)
    }
    for question, events in emitted_events.items():
        run = runs_by_question.get(question)
        stored_events = store.list_events(owner, run.id) if run else []
        counts["events shown"] += len(events)
        counts["FAULT: runs that lost an event"] += stored_events[: len(events)] != events
    for run in runs_by_question.values():
        if run.status == "running":
            counts["runs cut short"] += 1
            status = runner.get_trace(owner, run.id).status
            counts["FAULT: not shown as interrupted"] += status != "interrupted"
            runner.resume_run(workspace, run.id)
        trace = runner.wait_for_trace(owner, run.id)
        observation_count = sum(len(step.observations) for step in trace.steps)
        is_complete = trace.status == "done" and observation_count == STEP_COUNT
        counts["FAULT: not resumed to a whole answer"] += not is_complete
    close_stores()
    with closing(sqlite3.connect(workspace.settings.home / DATABASE_FILE)) as connection:
        integrity_rows = connection.execute("PRAGMA integrity_check").fetchall()
    counts["FAULT: damaged databases"] += integrity_rows != [("ok",)]
    return counts


def main() -> None:
    """Print the counts over all kills, and exit with status 1 if there is a fault."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kill_count, rng = parser.parse_args().kills, random.Random(0)
    multiprocessing.set_forkserver_preload(PRELOADED_MODULES)
    counts: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as directory,
        serve_paced_model(f"--steps={STEP_COUNT}", "--words=3") as port,
    ):
        for index in range(kill_count):
            home = Path(directory, str(index // KILLS_PER_HOME))
            overrides = build_model_settings(port) | {"home": home, "database_url": ""}
            delay_seconds = rng.uniform(0, 0.6 if index % KILLS_PER_HOME else 0.05)
            question_prefix = f"Q{index}-"
            emitted_events = run_and_kill_worker(overrides, question_prefix, delay_seconds)
            counts.update(verify_recovery(overrides, question_prefix, emitted_events))
    print(f"{kill_count:6} kills")
    for label, total in sorted(counts.items()):
        print(f"{total:6} {label}")
    sys.exit(any(total for label, total in counts.items() if label.startswith("FAULT")))


if __name__ == "__main__":
    main()
