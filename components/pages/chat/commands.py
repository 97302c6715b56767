"""Dispatch the commands of the HTML buttons in a card, which bridge.js reports."""

from collections.abc import Mapping

import streamlit as st

from agent.runtime import archive, chats, turns
from agent.runtime.runner import get_runner
from agent.store.store import RunRow
from agent.values import Decision
from components.pages.chat import dialogs, turn_dialogs
from components.pages.chat.chat_input import submit_question
from components.pages.chat.model_selection import get_sidebar_model
from components.pages.chat.recordings import load_recordings
from components.pages.chat.view_selection import start_replay
from components.pages.chat.view_state import catch_and_defer_errors, open_chat
from components.pages.chat.what_if import render_what_if_dialog
from components.session import state

DECISIONS: dict[str, Decision] = {"once": "once", "always": "always"}


@catch_and_defer_errors()
def handle_command(button_data: Mapping[str, str]) -> None:
    """Execute a click. `button_data` has the button's untrusted "command", "run" and "value"."""
    workspace, run_id, value = state.get_workspace(), button_data.get("run", ""), button_data.get("value", "")
    match command := button_data.get("command", ""):
        case "present":
            st.query_params["present"], st.session_state.first_slide_run_id = "1", run_id
        case "leave_presenter":
            st.query_params.pop("present", None)
        case "close_replay":
            st.query_params.pop("replay", None)
        case "ask_prepared":
            submit_question(value)
        case "open_recording" if value in load_recordings():
            open_chat(archive.import_archive(workspace, load_recordings()[value]))
        case _:
            _handle_run_command(command, get_runner(workspace).get_run_row(workspace.owner, run_id), value)


def _handle_run_command(command: str, run_row: RunRow, value: str) -> None:
    workspace, run_id = state.get_workspace(), run_row.id
    match command:
        case "stop":
            turns.stop_turn(workspace, run_row.chat_id, run_row.turn)
        case "decide":
            # The event count identifies the approval request, so a double click cannot approve the next one.
            decision, _, event_count = value.partition(" ")
            chats.resume_run(
                workspace,
                run_id,
                decision=DECISIONS.get(decision, "deny"),
                expected_event_count=int(event_count),
            )
        case "next":
            chats.resume_run(workspace, run_id, expected_event_count=int(value))
        case "resume":
            chats.resume_run(workspace, run_id)
        case "retry":
            # A failure is usually fixed by changing the sidebar, so Retry uses the sidebar's model.
            chats.resume_run(workspace, run_id, get_sidebar_model(run_row))
        case "skip_queue":
            chats.stop_blocking_runs(workspace, run_row)
        case "edit":
            dialogs.schedule_dialog(turn_dialogs.render_edit_dialog, run_row)
        case "ask_again":
            turn_dialogs.ask_new_version(run_row, run_row.question)
        case "version":
            turns.select_turn_version(workspace, run_row.chat_id, run_row.turn, int(value))
        case "delete":
            dialogs.schedule_dialog(turn_dialogs.render_delete_dialog, run_row)
        case "details":
            dialogs.schedule_dialog(dialogs.render_details_dialog, run_row, None)
        case "sent":
            dialogs.schedule_dialog(dialogs.render_details_dialog, run_row, int(value))
        case "what_if":
            dialogs.schedule_dialog(render_what_if_dialog, run_row, int(value))
        case "export":
            dialogs.schedule_dialog(dialogs.render_run_export_dialog, run_row)
        case "replay":
            start_replay(run_id)
