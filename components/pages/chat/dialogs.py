"""The dialogs for a run's timeline, its exact requests, and downloads."""

import json
from collections.abc import Callable
from functools import partial
from uuid import uuid4

import streamlit as st

from agent.engine.inspection import rebuild_step_request
from agent.models.base import Request
from agent.runlog import run_log
from agent.runtime import archive
from agent.store.store import ChatRow, RunRow
from agent.trace import Step, Trace
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.view_state import get_current_trace
from components.rendering import labels
from components.rendering.elements import render_style_scope
from components.rendering.model_request import render_request, render_request_size_chart
from components.rendering.timeline import render_timeline
from components.session import state


def schedule_dialog(dialog: Callable[..., None], *arguments: object) -> None:
    """Open a dialog after the page is rendered. For callbacks, which run before it.

    Args:
        dialog: A function decorated with `st.dialog`.
        *arguments: The positional arguments for `dialog`.
    """
    st.session_state.dialog = partial(dialog, *arguments)
    st.session_state.dialog_key = f"dialog-{uuid4().hex}"


def get_dialog_key() -> str:
    """Return a widget key that is new at each opening. During a run, a dismissed dialog keeps its state."""
    return str(st.session_state.dialog_key)


@st.dialog("Inside this run", width="large", on_dismiss="rerun")
@catch_and_render_errors()
def render_details_dialog(run_row: RunRow, step_number: int | None) -> None:
    """Show a run's timeline and the requests that the model received.

    Args:
        run_row: The run to inspect.
        step_number: The step whose request is shown first, or None to open on the timeline.
    """
    trace = get_current_trace(state.get_workspace(), run_row)
    tab_labels = ["Timeline", "What was sent to the model"]
    timeline_tab, requests_tab = st.tabs(
        tab_labels, default=tab_labels[step_number is not None], key=f"{get_dialog_key()}-tabs"
    )
    with timeline_tab:
        st.caption("Where the time and tokens went. Bars that overlap ran at the same time.")
        st.html(render_style_scope(render_timeline(trace)))
    with requests_tab:
        _render_requests(
            trace if trace.all_steps else trace.voters[0], step_number, f"{get_dialog_key()}-step"
        )


def _render_requests(trace: Trace, step_number: int | None, widget_key: str) -> None:
    steps_by_number = {step.number: step for step in trace.all_steps if not step.reply.scripted}
    if not steps_by_number:
        st.caption("Nothing has been sent to the model yet.")
        return
    st.caption("The model remembers nothing between steps, so each request repeats what it needs to know.")
    default_step_number = step_number or max(steps_by_number)
    step_number = (
        st.segmented_control(
            "Step", list(steps_by_number), default=default_step_number, required=True, key=widget_key
        )
        or default_step_number
    )
    previous_request = (
        _rebuild_request(trace, steps_by_number[step_number - 1])
        if step_number - 1 in steps_by_number
        else None
    )
    request_html = render_request(
        _rebuild_request(trace, steps_by_number[step_number]),
        previous_request,
        steps_by_number[step_number].reply.raw,
    )
    st.html(render_style_scope(render_request_size_chart(trace, step_number) + request_html))


def _rebuild_request(trace: Trace, step: Step) -> Request:
    return rebuild_step_request(state.get_workspace(), trace, step)


@st.dialog("Download", on_dismiss="rerun")
@catch_and_render_errors()
def render_run_export_dialog(run_row: RunRow) -> None:
    """Offer downloads of the turn that `run_row` belongs to, and of the log of each of its runs."""
    workspace = state.get_workspace()
    rows = [
        row for row in workspace.store.list_runs(workspace.owner, run_row.chat_id) if row.turn == run_row.turn
    ]
    _render_download_buttons(run_row.question, rows)

    def build_log(row: RunRow) -> str:
        return json.dumps(run_log(archive.build_archive(workspace, "", [row]).runs[0].trace), indent=2)

    titles = labels.format_run_titles([get_current_trace(workspace, row) for row in rows])
    for row, title in zip(rows, titles, strict=True):
        st.download_button(
            escape_markdown(f"Run log of {title} (JSON)"),
            partial(build_log, row),
            "thoughtline-run.json",
            "application/json",
            icon=":material/data_object:",
            on_click="ignore",
            key=f"log-{row.id}",
        )


@st.dialog("Export this chat", on_dismiss="rerun")
@catch_and_render_errors()
def render_chat_export_dialog(chat: ChatRow) -> None:
    """Offer downloads of `chat` as HTML, Markdown and JSON."""
    workspace = state.get_workspace()
    _render_download_buttons(chat.title, workspace.store.list_runs(workspace.owner, chat.id))


def _render_download_buttons(title: str, run_rows: list[RunRow]) -> None:
    from components.rendering.exports import render_html_document, render_markdown_document

    workspace = state.get_workspace()
    downloads = [
        ("A web page that works offline (HTML)", render_html_document, run_rows, "html", "text/html"),
        ("Text for a document (Markdown)", render_markdown_document, run_rows, "md", "text/markdown"),
    ]
    json_parts = archive.split_runs_for_export(workspace, run_rows)
    for part_number, part in enumerate(json_parts, 1):
        label, suffix = "A file to import again (JSON)", "json"
        if len(json_parts) > 1:
            label, suffix = f"{label}, part {part_number} of {len(json_parts)}", f"{part_number}.{suffix}"
        downloads.append((label, archive.serialize_archive, part, suffix, "application/json"))

    def build_file(serialize: Callable[[archive.Archive], str], rows: list[RunRow]) -> str:
        return serialize(archive.build_archive(workspace, title, rows))

    for label, serialize, part, suffix, media_type in downloads:
        st.download_button(
            label,
            partial(build_file, serialize, part),  # Called only when the button is clicked.
            f"thoughtline-chat.{suffix}",
            media_type,
            icon=":material/download:",
            on_click="ignore",
        )
