"""Display runs on standard error: a log of completed steps, and a transient status line for each run."""

import sys
import time
from collections.abc import Sequence
from contextlib import nullcontext

from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from agent.cli.approval import prompt_for_approval
from agent.cli.event_format import EventLine, format_event
from agent.cli.terminal import build_rich_text, capture_sigint, get_console, print_note
from agent.engine.inspection import preview_partial_reply
from agent.evaluation.job import format_wait_reason
from agent.events import Asked, Decided, Retrying
from agent.runtime.runner import get_runner
from agent.trace import Trace
from agent.workspace import Workspace

FRAME_INTERVAL_SECONDS = 0.06
LOG_INTERVAL_SECONDS = 5  # Between progress lines when standard error is not a terminal.
LABEL_WIDTH = len("Observation")
MIN_TEXT_WIDTH = 20
MAX_STATUS_LINES = 3


class LiveDisplay:
    """Prints the events of one question's runs as they arrive.

    Args:
        workspace: The workspace that owns the runs.
        labels: The label of each run, which prefixes its lines if there are several runs.
        verbose: Whether to include prompts, untruncated observations and request timings.
        quiet: Whether to omit the events and show only progress.
        should_prompt: Whether to prompt the user when a run waits for approval.
    """

    def __init__(
        self, workspace: Workspace, labels: Sequence[str], verbose: bool, quiet: bool, should_prompt: bool
    ) -> None:
        self._workspace, self._runner = workspace, get_runner(workspace)
        self._verbose, self._quiet, self._should_prompt = verbose, quiet, should_prompt
        prefix_width = max(map(len, labels))
        self._prefixes = [f"{label:{prefix_width}}  " if len(labels) > 1 else "" for label in labels]
        self._event_offsets = [0] * len(labels)  # The index of each run's next unprinted event.
        self._last_log_time = time.monotonic()
        self._spinner = Spinner("dots", style="dim")

    def follow_runs(self, run_ids: Sequence[str]) -> list[Trace]:
        """Return the traces of `run_ids` once all have ended. Ctrl-C stops the runs and keeps their steps."""
        owner = self._workspace.owner
        try:
            while waiting_run_id := self._poll_runs(run_ids):
                pending_request = self._runner.wait_for_trace(owner, waiting_run_id).waiting
                if isinstance(pending_request, Asked):
                    decision = prompt_for_approval(pending_request.permission)
                    self._runner.resume_run(self._workspace, waiting_run_id, decision=decision)
        except KeyboardInterrupt:
            for run_id in run_ids:
                self._runner.stop_run(owner, run_id)
        return [self._runner.wait_for_trace(owner, run_id) for run_id in run_ids]

    def _poll_runs(self, run_ids: Sequence[str]) -> str | None:
        """Render until a run waits for approval and return its ID, or return None once all have ended."""
        traces = [self._runner.get_trace(self._workspace.owner, run_id) for run_id in run_ids]
        live = Live(console=get_console(stderr=True), transient=True, auto_refresh=False)
        with capture_sigint() as is_interrupted, live if sys.stderr.isatty() else nullcontext():
            while not is_interrupted():
                statuses = [trace.status for trace in traces]
                self._print_new_events(traces)
                if self._should_prompt and "waiting" in statuses:
                    return run_ids[statuses.index("waiting")]
                if not {"running", "waiting"} & set(statuses):
                    return None
                self._show_progress(live, traces)
                self._runner.wait_for_runs(run_ids, FRAME_INTERVAL_SECONDS)
        raise KeyboardInterrupt

    def _print_new_events(self, traces: Sequence[Trace]) -> None:
        for column_index, trace in enumerate(traces):
            new_events = trace.events[self._event_offsets[column_index] :]
            self._event_offsets[column_index] += len(new_events)
            for event in new_events:
                if not (self._quiet or (self._should_prompt and isinstance(event, Asked | Decided))):
                    for line in format_event(event, trace.prompt.tools, self._verbose):
                        _print_event_line(self._prefixes[column_index], line)

    def _show_progress(self, live: Live, traces: Sequence[Trace]) -> None:
        active_runs = [
            (prefix, trace) for prefix, trace in zip(self._prefixes, traces, strict=True) if not trace.ended
        ]
        if live.is_started:
            status_lines = (self._render_status(prefix, trace) for prefix, trace in active_runs)
            live.update(Group(*status_lines), refresh=True)
        elif time.monotonic() - self._last_log_time > LOG_INTERVAL_SECONDS:
            self._last_log_time = time.monotonic()
            # A retry has already been printed as an event.
            unreported_traces = (trace for _, trace in active_runs if not isinstance(trace.notice, Retrying))
            if wait_reason := next(filter(None, map(format_wait_reason, unreported_traces)), ""):
                print_note(wait_reason)

    def _render_status(self, prefix: str, trace: Trace) -> RenderableType:
        thought, answer, unclassified = preview_partial_reply(trace)
        status_text = format_wait_reason(trace) or answer or unclassified or thought or "Thinking…"
        console_width = get_console(stderr=True).width
        character_budget = MAX_STATUS_LINES * max(MIN_TEXT_WIDTH, console_width - len(prefix) - 10)
        grid = Table.grid()
        grid.add_row(
            build_rich_text(prefix, "bold"),
            self._spinner,
            " ",
            build_rich_text(" ".join(status_text[-character_budget:].split()), "dim"),
        )
        # The terminal echoes ^C after the last line, which must not wrap.
        return Constrain(grid, console_width - 4)


def _print_event_line(prefix: str, line: EventLine) -> None:
    console = get_console(stderr=True)
    label = Text.assemble(
        build_rich_text(prefix, "bold"), build_rich_text(f"{line.label:{LABEL_WIDTH}}  ", line.style)
    )
    body = build_rich_text(line.text, "dim" if line.style == "dim" else "")
    if sys.stderr.isatty():
        body_lines = body.wrap(console, max(MIN_TEXT_WIDTH, console.width - len(label)))
    else:
        body_lines = body.split()
    # Continuation lines are indented, so that untrusted text cannot spoof a step's label.
    console.print(label + Text("\n" + " " * len(label)).join(body_lines), soft_wrap=True)
