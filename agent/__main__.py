"""`python -m agent` is the `thoughtline` command."""

from agent.cli import run_process

run_process()
