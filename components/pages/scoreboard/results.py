"""One scoreboard: its progress, its toolbar, and the Summary and Answers tabs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from agent.engine.run_request import Column
from agent.errors import ThoughtlineError
from agent.evaluation.export import export_csv
from agent.evaluation.job import EvaluationJob, get_latest_job, start_evaluation
from agent.evaluation.report import Report, build_report
from agent.evaluation.scoreboard import Scoreboard, delete_scoreboard, update_base_urls
from agent.providers import get_custom_base_url
from agent.text.formatting import format_count
from agent.workspace import Workspace
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.pages.scoreboard.answers import render_answers
from components.pages.scoreboard.summary import render_summary
from components.rendering.labels import format_model_label
from components.session import sidebar_state

PROGRESS_POLL_INTERVAL_SECONDS = 0.5
MIN_REPORT_POLL_INTERVAL_SECONDS = 2
# A larger report takes longer to render, so its poll interval grows by 1 s for this many answers.
ANSWERS_PER_POLL_SECOND = 500
STOP_TIMEOUT_SECONDS = 1
STOP_BEFORE_DELETE_TIMEOUT_SECONDS = 2


def render_scoreboard(workspace: Workspace, scoreboard: Scoreboard) -> None:
    """Render a scoreboard's results, and poll for new ones only while its job is running.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation, which may be running, stopped or complete.
    """
    job = get_latest_job(scoreboard)
    running_job = job if job and not job.finished_event.is_set() else None
    _render_header(workspace, scoreboard)
    status_container = st.container()
    poll_interval_seconds = None
    if running_job:
        with status_container:
            _render_progress(running_job)
        poll_interval_seconds = (
            MIN_REPORT_POLL_INTERVAL_SECONDS + running_job.total_count / ANSWERS_PER_POLL_SECOND
        )
    report = st.fragment(_render_report, run_every=poll_interval_seconds)(workspace, scoreboard)
    if not running_job:
        with status_container:
            _render_errors(report, job.error_message if job else "")
            _render_resume_controls(workspace, report)


def _render_header(workspace: Workspace, scoreboard: Scoreboard) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header(escape_markdown(scoreboard.title), anchor=False)
        _render_toolbar(workspace, scoreboard)
    show_base_url = not workspace.settings.shared
    model_labels = dict.fromkeys(
        format_model_label(column.model, show_base_url) for column in scoreboard.columns
    )
    caption = f"{format_count(scoreboard.size, 'question')} · {', '.join(model_labels)}"
    assistant_names = dict.fromkeys(
        column.assistant.name for column in scoreboard.columns if column.assistant
    )
    if assistant_names:
        caption += f" · {', '.join(assistant_names)}"
    if answer_form := scoreboard.options.answer_form:
        caption += f" · Every strategy is told: “{answer_form}”"
    st.caption(escape_markdown(caption))


@st.fragment(run_every=PROGRESS_POLL_INTERVAL_SECONDS)
@catch_and_render_errors()
def _render_progress(job: EvaluationJob) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        status_text = job.wait_reason or "It goes on if you leave this page."
        st.progress(
            job.completed_count / job.total_count,
            escape_markdown(
                f"{job.completed_count:,} of {format_count(job.total_count, 'answer')}. {status_text}"
            ),
        )
        if st.button("Stop", icon=":material/stop:"):
            job.stop()
            job.finished_event.wait(STOP_TIMEOUT_SECONDS)
    if job.finished_event.is_set():
        st.rerun()


def _render_errors(report: Report, job_error_message: str) -> None:
    if job_error_message:
        render_error(job_error_message)
    elif errors := report.errors:
        message = f"Service errors: {len(errors):,}, left out of the scores. The first: {errors[0]}"
        st.warning(escape_markdown(message), icon=":material/cloud_off:")


def _render_resume_controls(workspace: Workspace, report: Report) -> None:
    """Render nothing unless a cell is pending or ended with a service error."""
    scoreboard, pending_count = report.scoreboard, report.pending_count
    remaining_count = pending_count + len(report.errors)
    if not remaining_count:
        return
    total_count = scoreboard.size * len(scoreboard.columns)
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Resume" if pending_count else "Retry the errors"
        should_resume = st.button(label, type="primary", icon=":material/play_arrow:")
        st.caption(
            f"{total_count - remaining_count:,} of {format_count(total_count, 'answer')} are in, and stay."
        )
    # A visitor cannot set a base URL.
    columns = scoreboard.columns if workspace.settings.shared else _render_base_url_checkbox(report)
    if should_resume:
        try:
            start_evaluation(workspace, update_base_urls(workspace, scoreboard, columns))
        except ThoughtlineError as error:
            render_error(error)
        else:
            st.rerun()


def _render_base_url_checkbox(report: Report) -> Sequence[Column]:
    """Return the columns to resume with. By default, unfinished columns use the sidebar's base URL."""
    scoreboard, updated_columns, new_urls = report.scoreboard, [], []
    for column, score in zip(scoreboard.columns, report.scores, strict=True):
        base_url = sidebar_state.get_model_choice(column.model.provider).base_url
        if score.answered_count < scoreboard.size and base_url not in ("", column.model.base_url):
            column = replace(column, model=replace(column.model, base_url=base_url))
            new_urls.append(get_custom_base_url(column.model) or base_url)
        updated_columns.append(column)
    label = escape_markdown(f"Ask the rest at the sidebar's base URL, {', '.join(dict.fromkeys(new_urls))}")
    if new_urls and st.checkbox(label, True, key=f"use-base-url-{scoreboard.id}"):
        return updated_columns
    return scoreboard.columns


def _render_report(workspace: Workspace, scoreboard: Scoreboard) -> Report:
    """Build the report, render its open tab and return it."""
    with st.spinner("Marking the answers…"):
        report = build_report(workspace, scoreboard)
    if not report.rows:  # The scoreboard was deleted since the page loaded, possibly by another session.
        st.rerun()
    summary_tab, answers_tab = st.tabs(["Summary", "Answers"], key=f"view-{scoreboard.id}", on_change="rerun")
    with answers_tab if answers_tab.open else summary_tab, catch_and_render_errors():
        if answers_tab.open:
            render_answers(workspace, report)
        else:
            render_summary(report)
    return report


def _render_toolbar(workspace: Workspace, scoreboard: Scoreboard) -> None:
    st.download_button(
        "Export CSV",
        lambda: export_csv(build_report(workspace, scoreboard)),
        f"{PurePath(scoreboard.title).stem} scores.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
    with st.popover("Delete", icon=":material/delete:", key=f"delete-board-{scoreboard.id}"):
        st.markdown("Delete this scoreboard, with all its answers?")
        # An `on_click` callback is not used, since its errors would bypass the page's handler.
        if st.button("Delete for good", type="primary", key=f"confirm-delete-board-{scoreboard.id}"):
            _stop_and_delete_scoreboard(workspace, scoreboard)


def _stop_and_delete_scoreboard(workspace: Workspace, scoreboard: Scoreboard) -> None:
    if job := get_latest_job(scoreboard):
        job.stop()
        job.finished_event.wait(STOP_BEFORE_DELETE_TIMEOUT_SECONDS)
    delete_scoreboard(workspace, scoreboard)
    st.query_params.clear()
    st.rerun()
