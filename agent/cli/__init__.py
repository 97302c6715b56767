"""The `thoughtline` command."""

import atexit
import os
import sys
import threading

from agent.errors import ThoughtlineError

EXIT_TIMEOUT_SECONDS = 1


def run_process() -> None:
    """Run `main` and exit, even if a hung tool has left a non-daemon thread that Python would join."""
    try:
        main()
    except SystemExit as system_exit:
        timer = threading.Timer(EXIT_TIMEOUT_SECONDS, _force_exit, [system_exit.code or 0])
        timer.daemon = True
        timer.start()
        atexit.register(timer.cancel)  # Exit handlers run after every non-daemon thread has been joined.
        raise


def _force_exit(exit_status: int) -> None:
    sys.stdout.flush()
    os._exit(exit_status)


def main() -> None:
    """Run the command in `sys.argv`.

    Raises:
        SystemExit: On completion, with status 1 after a `ThoughtlineError` has been reported.
    """
    from agent.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="thoughtline")
    except ThoughtlineError as error:
        from agent.cli.errors import report_error

        report_error(error)
        sys.exit(1)
