"""Output to a terminal or a pipe. Results go to standard output, and diagnostics to standard error."""

import json
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache

from rich import box
from rich.console import Console
from rich.progress import Progress, ProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from agent.text.formatting import escape_control_characters

PIPE_WIDTH = 1_000  # Wide enough that a table row in a pipe does not wrap.
INTERRUPTED_EXIT_STATUS = 130  # 128 + SIGINT, the shell's exit status for Ctrl-C.


def build_rich_text(content: str, style: str = "") -> Text:
    """Return text that Rich renders literally, with no markup or control characters.

    Args:
        content: Any text, including untrusted model or tool output.
        style: A Rich style such as "bold yellow".
    """
    return Text(escape_control_characters(content), style)


@cache
def get_console(stderr: bool = False) -> Console:
    """Return the shared console for standard output, or if `stderr` is set, for standard error."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_result(content: str) -> None:
    """Print `content` to standard output, with its control characters escaped."""
    print(escape_control_characters(content), flush=True)


def print_json(value: object) -> None:
    """Print `value` to standard output as indented ASCII JSON."""
    print(json.dumps(value, indent=2), flush=True)


def print_note(content: str, style: str = "dim") -> None:
    """Print a diagnostic message to standard error.

    Args:
        content: The message, which is rendered literally.
        style: A Rich style, or "" for the terminal's default.
    """
    get_console(stderr=True).print(build_rich_text(content, style), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], align_right: bool = False) -> None:
    """Print a table to standard output. In a pipe, each row stays on one line.

    Args:
        header: The column titles.
        rows: The cells of each row, which are rendered literally.
        align_right: Whether to right-align every column but the first.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column_index, title in enumerate(header):
        table.add_column(title, justify="right" if align_right and column_index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(build_rich_text, row))
    console = get_console() if sys.stdout.isatty() else Console(width=PIPE_WIDTH)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(map(str.rstrip, capture.get().splitlines())), flush=True)


def create_progress_bar(*columns: ProgressColumn) -> Progress:
    """Return a transient progress bar of `columns` and the task description, disabled outside a terminal."""
    description_column = TextColumn("{task.description}", markup=False)
    return Progress(
        *columns,
        description_column,
        console=get_console(stderr=True),
        transient=True,
        refresh_per_second=4,
        disable=not sys.stderr.isatty(),
    )


@contextmanager
def redirect_stdout_to_stderr() -> Iterator[None]:
    """Send the output of user-defined tools to standard error, where it cannot corrupt an answer or JSON."""
    with redirect_stdout(sys.stderr):
        yield


def can_prompt() -> bool:
    """Return whether standard input and standard error are both terminals."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def capture_sigint() -> Iterator[Callable[[], bool]]:
    """Defer SIGINT, and yield a predicate that returns whether it was received.

    A `KeyboardInterrupt` raised at an arbitrary point could leave a lock acquired.
    """
    received_signals: list[int] = []
    previous_handler = signal.signal(
        signal.SIGINT, lambda signal_number, _: received_signals.append(signal_number)
    )
    try:
        yield lambda: bool(received_signals)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
