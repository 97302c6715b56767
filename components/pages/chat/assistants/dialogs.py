"""The dialogs that import, export, duplicate and delete an assistant."""

from functools import partial
from typing import Any

import streamlit as st

from agent.runtime.assistants import editing, zip_file
from agent.runtime.assistants.definition import AssistantDefinition
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.recordings import load_recordings
from agent.text.formatting import format_count
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.view_state import open_assistant
from components.session import sidebar_state, state
from components.widgets.file_progress import show_file_progress


@st.dialog("Import an assistant", width="medium", on_dismiss="rerun")
@catch_and_render_errors()
def render_import_dialog() -> None:
    """Show what an uploaded zip holds, and on confirmation save and open the assistant."""
    if not (upload := st.file_uploader("An assistant that was exported as a zip")):
        return
    _render_preview(zip_file.read_zip_definition(upload.getvalue()))
    if st.button("Import", type="primary"):
        with show_file_progress() as report_progress:
            open_assistant(
                zip_file.import_assistant(state.get_workspace(), upload.getvalue(), report_progress).id
            )
        st.rerun()


def _render_preview(definition: AssistantDefinition) -> None:
    values = {
        "Name": definition.name,
        "Files": ", ".join(definition.files),
        "Tools": "" if definition.tools is None else ", ".join(definition.tools) or "none",
        "Columns": ", ".join(definition.strategies),
        "Model": definition.model_name,
    }
    st.markdown(
        "  \n".join(f"**{label}:** {escape_markdown(value)}" for label, value in values.items() if value)
    )
    if definition.instructions:
        st.caption("The model will be given these instructions. An assistant cannot approve any action.")
        with st.container(height=160):
            st.text(definition.instructions)


@st.dialog("Export this assistant", on_dismiss="rerun")
@catch_and_render_errors()
def render_export_dialog(assistant: Assistant) -> None:
    """Offer downloads of `assistant` as a zip, and of its recordings as HTML."""
    from components.rendering.exports import render_html_document

    file_count, recordings = len(assistant.locate_files()), load_recordings(assistant)
    st.write(
        f"The zip holds the instructions, the prepared questions, "
        f"{format_count(file_count, 'whole file')} and {format_count(len(recordings.turns), 'recording')}. "
        "It holds none of your keys or settings."
    )
    render_download = partial(st.download_button, icon=":material/download:", on_click="ignore")
    export_zip = partial(zip_file.export_assistant, state.get_workspace(), assistant)  # Called on a click.
    render_download(
        "The assistant, for a colleague (zip)", export_zip, f"{assistant.id}.zip", "application/zip"
    )
    if recordings.runs:
        export_html = partial(render_html_document, recordings)
        render_download(
            "Its recordings, as a web page (HTML)", export_html, f"{assistant.id}.html", "text/html"
        )


@st.dialog("Duplicating…", on_dismiss="rerun")
@catch_and_render_errors()
def render_duplicate_dialog(assistant: Assistant) -> None:
    """Copy `assistant` while showing progress, then open the copy."""
    with show_file_progress() as report_progress:
        open_assistant(editing.copy_assistant(state.get_workspace(), assistant, report_progress).id)
    st.rerun()


@st.dialog("Delete this assistant?", on_dismiss="rerun")
@catch_and_render_errors()
def render_delete_dialog(assistant: Assistant) -> None:
    """Ask for confirmation, then delete `assistant`."""
    st.write(
        f"“{escape_markdown(assistant.name)}” will be deleted for good, with its files and recordings. "
        "Its chats stay, but can no longer use those files."
    )
    if st.button("Delete for good", type="primary"):
        editing.delete_assistant(state.get_workspace(), assistant)
        open_assistant("")
        sidebar_state.update_preferences(partial(_unassign_columns, assistant.id))
        st.rerun()


def _unassign_columns(assistant_id: str, preferences: sidebar_state.Preferences) -> dict[str, Any]:
    columns = [
        column.model_copy(update={"assistant": ""}) if column.assistant == assistant_id else column
        for column in preferences.columns
    ]
    return {"columns": columns}
