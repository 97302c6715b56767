"""The duration of `thoughtline eval` against the ideal for its concurrency, and the time to build its report.

python -m benchmarks.scoreboard [--questions 1000] [--steps 2] [--words 10] [--pace 0.02]

The ideal is the sum of a bare HTTP client's minimum latency for each request, divided by the concurrency.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from agent.evaluation.report import build_report
from agent.evaluation.scoreboard import list_scoreboards
from agent.models import connect
from agent.settings import load_settings
from agent.workspace import Workspace
from benchmarks.paced import build_model_environment, serve_paced_model

CALCULATOR_SPEC = {"function": {"name": "calculator", "parameters": {"properties": {"expression": {}}}}}


def measure_request_seconds(port: int, tool_specs: list[object]) -> float:
    """Return the minimum latency of one complete reply from the idle model server on `port`."""
    body = json.dumps({"messages": [{"role": "user", "content": "Q"}], "tools": tool_specs})
    durations = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for _ in range(5):
            start_time = time.perf_counter()
            connection.request("POST", "/v1/chat/completions", body)
            connection.getresponse().read()
            durations.append(time.perf_counter() - start_time)
    return min(durations)


def main() -> None:
    """Evaluate generated questions against the mock model, and print the timings."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"questions": 1000, "steps": 2, "words": 10, "pace": 0.02}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    server_options = [f"--steps={options.steps}", f"--words={options.words}", f"--pace={options.pace}"]
    with tempfile.TemporaryDirectory() as home, serve_paced_model(*server_options) as port:
        os.environ.update(build_model_environment(port), THOUGHTLINE_HOME=home)
        workspace = Workspace(load_settings())
        concurrency = connect(workspace.settings.resolve_model(), "", workspace.settings).concurrency
        step_seconds = measure_request_seconds(port, [CALCULATOR_SPEC])
        answer_seconds = measure_request_seconds(port, [])
        # Each question takes one request per step, one for the agent's answer and one for the baseline's.
        ideal_seconds = options.questions * (options.steps * step_seconds + 2 * answer_seconds) / concurrency

        dataset_path = Path(home, "questions.csv")
        rows = "".join(f"Q{index}?,{index}\n" for index in range(options.questions))
        dataset_path.write_text(f"question,answer\n{rows}")
        command = [sys.executable, "-m", "agent", "eval", str(dataset_path), f"--steps={options.steps + 1}"]
        start_time = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        evaluation_seconds, cpu_times = time.perf_counter() - start_time, os.times()

        [scoreboard] = list_scoreboards(workspace)
        start_time = time.perf_counter()
        report = build_report(workspace, scoreboard)
        report_seconds = time.perf_counter() - start_time
    answer_count = sum(score.answered_count for score in report.scores)
    print(f"{answer_count:,} answers, {concurrency} at once, in {evaluation_seconds:.1f} s")
    print(f"{evaluation_seconds / ideal_seconds:.2f} times the ideal of {ideal_seconds:.1f} s")
    print(f"CPU time: {cpu_times.children_user + cpu_times.children_system:.1f} s")
    print(f"Reading and scoring the stored scoreboard: {report_seconds * 1000:.0f} ms")


if __name__ == "__main__":
    main()
