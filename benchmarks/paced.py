"""The mock model server in ../shared/bench, which gives every client the same workload at a set rate."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.app import find_free_port, wait_for_port

ROOT = Path(__file__).parents[1]
PROBES_DIRECTORY = ROOT.parent / "shared" / "bench"


@contextmanager
def serve_paced_model(*options: str) -> Iterator[int]:
    """Start the server with command-line `options` such as "--steps=100", and yield its port."""
    if not PROBES_DIRECTORY.exists():
        sys.exit(f"This benchmark needs the mock model in {PROBES_DIRECTORY}. See docs/benchmarks.md.")
    port = find_free_port()
    command = [sys.executable, str(PROBES_DIRECTORY / "paced_model.py"), f"--port={port}", *options]
    with subprocess.Popen(command) as process:
        try:
            wait_for_port(port, process)
            yield port
        finally:
            process.kill()


def build_model_settings(port: int) -> dict[str, str]:
    """Return the setting overrides that select the server on `port`."""
    return {"provider": "compatible", "model": "paced", "base_url": f"http://127.0.0.1:{port}/v1"}


def build_model_environment(port: int) -> dict[str, str]:
    """Return the environment variables that select the server on `port`."""
    return {"THOUGHTLINE_BASE_URL": f"http://127.0.0.1:{port}/v1", "THOUGHTLINE_MODEL": "paced"}
