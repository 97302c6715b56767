"""The turns that a live view shows: those of a stored chat, or of a recording. No Streamlit calls."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Protocol

from cachetools import LRUCache
from markupsafe import Markup

from agent.errors import StoreError
from agent.events import Paused
from agent.runtime import chats
from agent.runtime.runner import get_runner
from agent.store.store import RunRow
from agent.trace import Trace
from agent.workspace import Workspace
from components.rendering.beats import ANSWERS_BEAT, Beat
from components.rendering.element_tree import Container
from components.rendering.elements import ViewOptions, render_button
from components.rendering.evidence import EarlierTurnsLoader
from components.rendering.markup import EMPTY_HTML, build_html, join_html
from components.rendering.turn import TurnRenderer

MAX_CACHED_TRACES = 400
MAX_CACHED_RENDERERS = 200


class Turns(Protocol):
    """A sequence of questions with their runs."""

    def count_turns(self) -> int:
        """Return the number of questions."""
        ...

    def load_traces(self, turn_index: int) -> list[Trace]:
        """Return the current traces of the question at `turn_index`."""
        ...

    def render_slide(self, turn_index: int, beat: Beat) -> Container:
        """Return the question at `turn_index`, with nothing that comes after `beat`."""
        ...

    def resume_paused_runs(self, turn_index: int) -> None:
        """Do what “Next step” does, for each paused run of the question at `turn_index`."""
        ...


class RecordedTurns:
    """The `Turns` of a replay or of an assistant's recordings, with no button that could ask a model.

    Args:
        traces_by_turn: The runs of each question.
        iterate_earlier_turns: Yields the runs of the questions before the first, newest first.
    """

    def __init__(
        self, traces_by_turn: list[list[Trace]], iterate_earlier_turns: EarlierTurnsLoader = tuple
    ) -> None:
        def iterate_turns_before(turn_index: int) -> Iterator[Sequence[Trace]]:
            return chain(reversed(traces_by_turn[:turn_index]), iterate_earlier_turns())

        self._traces_by_turn = traces_by_turn
        self._renderers = [
            TurnRenderer(partial(iterate_turns_before, index)) for index in range(len(traces_by_turn))
        ]

    def count_turns(self) -> int:
        return len(self._traces_by_turn)

    def load_traces(self, turn_index: int) -> list[Trace]:
        return self._traces_by_turn[turn_index]

    def render_slide(self, turn_index: int, beat: Beat) -> Container:
        traces = self._traces_by_turn[turn_index]
        views = [
            ViewOptions(f"recording-{turn_index}-{index}-{trace.started.at}", beat=beat)
            for index, trace in enumerate(traces)
        ]
        return self._renderers[turn_index].render(traces, views)

    def resume_paused_runs(self, turn_index: int) -> None:
        """A replay resumes nothing."""


class ChatTurns:
    """The `Turns` of a stored chat. A frame reads the database only after `invalidate`."""

    def __init__(self, workspace: Workspace, chat_id: str) -> None:
        self._workspace, self._chat_id, self._is_stale = workspace, chat_id, True
        self._rows_by_turn: list[list[RunRow]] = []
        self._traces: LRUCache[str, Trace] = LRUCache(MAX_CACHED_TRACES)
        self._renderers: LRUCache[str, TurnRenderer] = LRUCache(MAX_CACHED_RENDERERS)

    def invalidate(self, workspace: Workspace) -> None:
        """Reload the chat for the next frame, and use the API keys of `workspace` from now on."""
        self._workspace, self._is_stale = workspace, True

    def add_turn(self, ask_question: Callable[[str], object], question: str) -> None:
        """Call `ask_question` with `question`, and reload the chat for the next frame."""
        ask_question(question)
        self._is_stale = True

    def list_rows_by_turn(self) -> list[list[RunRow]]:
        """Return the runs of each question, oldest question first."""
        if self._is_stale:
            self._is_stale = False  # Cleared first, so that a concurrent `invalidate` is not lost.
            try:
                self._reload_rows()
            except StoreError:
                self._is_stale = True
                raise
        return self._rows_by_turn

    def count_turns(self) -> int:
        return len(self.list_rows_by_turn())

    def load_traces(self, turn_index: int) -> list[Trace]:
        return list(map(self._load_trace, self._rows_by_turn[turn_index]))

    def render_slide(self, turn_index: int, beat: Beat) -> Container:
        traces, views = self.load_traces(turn_index), self._build_views(turn_index, beat)
        return self._get_renderer(turn_index).render(traces, views, _render_actions(traces, views[0]))

    def resume_paused_runs(self, turn_index: int) -> None:
        for row, trace in zip(self._rows_by_turn[turn_index], self.load_traces(turn_index), strict=True):
            if isinstance(trace.waiting, Paused):
                chats.resume_run(self._workspace, row.id, expected_event_count=len(trace.events))
                self._is_stale = True

    def render_turn(self, turn_index: int) -> tuple[Container, bool]:
        """Return the whole question at `turn_index`, and whether it may change without a command."""
        traces, views = self.load_traces(turn_index), self._build_views(turn_index, ANSWERS_BEAT)
        # The status is read first, so that a run that ends during rendering gets another frame.
        is_running = any(trace.status == "running" for trace in traces)
        buttons = _render_turn_buttons(self._rows_by_turn[turn_index][0], views[0])
        renderer = self._get_renderer(turn_index)
        turn = renderer.render(
            traces, views, _render_actions(traces, views[0], buttons), may_defer_evidence=True
        )
        return turn, is_running or renderer.is_evidence_deferred

    def iterate_earlier_turns(self, turn_index: int) -> Iterator[list[Trace]]:
        """Yield the traces of each question before `turn_index`, newest first, loading them on demand."""
        return map(self.load_traces, reversed(range(turn_index)))

    def _build_views(self, turn_index: int, beat: Beat) -> list[ViewOptions]:
        show_base_url = not self._workspace.settings.shared
        return [
            ViewOptions(row.id, show_buttons=True, show_base_url=show_base_url, beat=beat)
            for row in self._rows_by_turn[turn_index]
        ]

    def _get_renderer(self, turn_index: int) -> TurnRenderer:
        run_id = self._rows_by_turn[turn_index][0].id
        if run_id not in self._renderers:
            self._renderers[run_id] = TurnRenderer(partial(self.iterate_earlier_turns, turn_index))
        return self._renderers[run_id]

    def _reload_rows(self) -> None:
        rows = self._workspace.store.list_runs(self._workspace.owner, self._chat_id)
        previous_ids = {row.id for turn_rows in self._rows_by_turn for row in turn_rows}
        self._rows_by_turn = chats.group_runs_by_turn(rows)
        if not previous_ids <= {row.id for row in rows}:
            # A turn was deleted or replaced, and the evidence of later turns may quote it.
            self._traces.clear()
            self._renderers.clear()
        for run_id in [run_id for run_id, trace in self._traces.items() if trace.status != "done"]:
            del self._traces[run_id]  # It may have been resumed.

    def _load_trace(self, row: RunRow) -> Trace:
        trace = self._traces.get(row.id)
        if trace is None or trace.status == "running":
            trace = self._traces[row.id] = get_runner(self._workspace).get_trace(
                self._workspace.owner, row.id
            )
        return trace


def _render_actions(traces: Sequence[Trace], view: ViewOptions, buttons: Markup = EMPTY_HTML) -> Markup:
    """Stop replaces `buttons` while any run is running or paused."""
    if not all(trace.ended for trace in traces):
        buttons = render_button(view, "stop", "Stop", primary=True)
    return build_html(t'<div class="tl-actions">{buttons}</div>')


def _render_turn_buttons(row: RunRow, view: ViewOptions) -> Markup:
    labels_by_command = {
        "edit": "Edit",
        "ask_again": "Ask again",
        "replay": "Replay",
        "export": "Download",
        "delete": "Delete",
    }
    buttons = join_html(render_button(view, command, label) for command, label in labels_by_command.items())
    if row.version_count == 1:
        return buttons
    previous_button, next_button = (
        render_button(
            view, "version", label, (row.version + offset) % row.version_count, accessible_name=name
        )
        for offset, label, name in ((-1, "‹", "Previous version"), (1, "›", "Next version"))
    )
    position = f"Version {row.version + 1} of {row.version_count}"
    return build_html(t'<span class="tl-versions">{previous_button}{position}{next_button}</span>{buttons}')
