"""Each feature's median time from Python and the command line, at a typical size and at ten times that size.

python -m benchmarks.features [--cpu] [FEATURE ...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent.store import close_stores
from agent.toolbox.mcp.pool import close_servers
from benchmarks.attachments import get_cpu_seconds
from benchmarks.datasets import require_data_directory
from benchmarks.features.context import BenchmarkContext, BenchmarkTask
from benchmarks.features.tasks import TASK_GENERATORS, TaskGenerator
from tests.support.scripted import serve_scripted_model

type Clock = Callable[[], float]

ROOT = Path(__file__).parents[2]
MIN_REPEATS = 3  # With three samples or more, the median excludes the first, which includes imports.
MAX_REPEATS = 25
MIN_TOTAL_SECONDS = 0.2


class TaskTiming(NamedTuple):
    """A task's median times. None means that the task has no function, or no command."""

    size_label: str = ""
    function_seconds: float | None = None
    command_seconds: float | None = None


def measure_median_seconds(function: Callable[[], object], clock: Clock) -> float:
    """Return the median duration of `function`, repeated until MIN_TOTAL_SECONDS or MAX_REPEATS."""
    durations: list[float] = []
    while len(durations) < MIN_REPEATS or (
        len(durations) < MAX_REPEATS and sum(durations) < MIN_TOTAL_SECONDS
    ):
        start_time = clock()
        function()
        durations.append(clock() - start_time)
    return statistics.median(durations)


def run_command(arguments: tuple[str, ...]) -> None:
    """Run `thoughtline` with `arguments` in a new process, and exit if it fails."""
    result = subprocess.run([sys.executable, "-m", "agent", *arguments], input=b"", capture_output=True)
    if result.returncode:
        sys.exit(
            f"thoughtline {arguments[0]} exited with status {result.returncode}: {result.stderr.decode()}"
        )


def measure_task(task: BenchmarkTask, clock: Clock) -> TaskTiming:
    """Time the function and the command of `task`."""
    run_task_command = partial(run_command, task.command_arguments)
    return TaskTiming(
        task.size_label,
        measure_median_seconds(task.function, clock) if task.function else None,
        measure_median_seconds(run_task_command, clock) if task.command_arguments else None,
    )


def measure_feature(generate_tasks: TaskGenerator, scale: int, clock: Clock) -> dict[str, TaskTiming]:
    """Time a feature's tasks at `scale` times the typical size, and return the timings by task name."""
    with tempfile.TemporaryDirectory() as home, serve_scripted_model() as model_server:
        os.environ.update(model_server.variables, THOUGHTLINE_HOME=home, PYTHONPATH=str(ROOT))
        os.chdir(home)  # So that the developer's .env and thoughtline.toml are not loaded.
        try:
            tasks = generate_tasks(BenchmarkContext(scale, Path(home), model_server))
            return {task.name: measure_task(task, clock) for task in tasks}
        finally:
            close_servers()
            close_stores()
            os.chdir(ROOT)


def format_timing_cells(base_seconds: float | None, scaled_seconds: float | None) -> list[str]:
    """Return table cells for both durations in milliseconds, and for their ratio."""
    cells = [
        "" if seconds is None else f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f}"
        for seconds in (base_seconds, scaled_seconds)
    ]
    return [*cells, f"{scaled_seconds / base_seconds:.1f}×" if base_seconds and scaled_seconds else ""]


def main() -> None:
    """Print one table row for each task of the selected features."""
    feature_names = ", ".join(TASK_GENERATORS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"any of {feature_names}; all by default")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, which varies less under load")
    options = parser.parse_args()
    if unknown_names := set(options.features) - TASK_GENERATORS.keys():
        parser.error(f"features must be among {feature_names}, got {unknown_names.pop()!r}")
    require_data_directory()
    for variable in [name for name in os.environ if name.startswith("THOUGHTLINE_")]:
        del os.environ[variable]
    clock = get_cpu_seconds if options.cpu else time.perf_counter
    print("| Feature | Usual size | Python, ms | At 10× | Growth | Command, ms | At 10× | Growth |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for feature_name in options.features or TASK_GENERATORS:
        base_timings = measure_feature(TASK_GENERATORS[feature_name], 1, clock)
        scaled_timings = measure_feature(TASK_GENERATORS[feature_name], 10, clock)
        for task_name, base_timing in base_timings.items():
            scaled_timing = scaled_timings.get(task_name, TaskTiming())
            cells = [
                task_name,
                base_timing.size_label,
                *format_timing_cells(base_timing.function_seconds, scaled_timing.function_seconds),
                *format_timing_cells(base_timing.command_seconds, scaled_timing.command_seconds),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
