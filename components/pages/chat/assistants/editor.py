"""The dialog that creates or edits an assistant."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import streamlit as st

from agent import limits
from agent.attachments import ATTACHMENT_SUFFIXES, list_attachments, sanitize_file_name
from agent.engine.custom_strategies import list_strategies
from agent.engine.run_request import split_model_name
from agent.providers import get_profile
from agent.runtime.assistants import editing
from agent.runtime.assistants.definition import (
    MAX_NAME_CHARACTERS,
    MAX_QUESTIONS,
    AssistantDefinition,
    validate_definition,
)
from agent.runtime.assistants.directory import Assistant
from agent.toolbox import registry
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.dialogs import get_dialog_key
from components.pages.chat.view_state import open_assistant
from components.session import run_settings, sidebar_state, state
from components.widgets.column_picker import list_usable_models
from components.widgets.file_progress import show_file_progress

SIDEBAR_PLACEHOLDER = "As in the sidebar"


@dataclass(frozen=True)
class AssistantDraft:
    """What the form starts from.

    Attributes:
        definition: The fields, which are not validated until the form is submitted.
        assistant: The assistant to change, or None to create one.
        sources: For a new assistant, where to copy each of `definition.files` from.
        warning: A message to show above the form.
    """

    definition: AssistantDefinition = field(
        default_factory=lambda: AssistantDefinition.model_construct(name="")
    )
    assistant: Assistant | None = None
    sources: Mapping[str, Path] = field(default_factory=dict)
    warning: str = ""


def build_draft_from_chat(chat_id: str) -> AssistantDraft:
    """Return a draft with the sidebar's settings, the open assistant, and the contents of `chat_id`.

    Raises:
        FileError: If a file of the open assistant is missing.
    """
    workspace, assistant = run_settings.get_file_workspace(chat_id), state.get_selection().assistant
    chat_files = list_attachments(workspace.files_directory)
    sources = (
        {sanitize_file_name(path): source for path, source in assistant.locate_files().items()}
        if assistant
        else {}
    )
    sources |= {file.name: file.source_path for file in chat_files if file.source_path.exists()}
    missing_names = ", ".join(file.name for file in chat_files if not file.source_path.exists())
    tools, model = run_settings.list_assistant_tools(), sidebar_state.get_model_choice()
    if tools is None:
        tools = tuple(registry.list_enabled_tools(workspace, registry.list_tools(workspace), model))
    questions = [
        *(assistant.definition.questions if assistant else ()),
        *(row.question for row in workspace.store.list_runs(workspace.owner, chat_id)),
    ]
    columns = run_settings.list_shown_columns()
    definition = AssistantDefinition.model_construct(
        name="",
        instructions=assistant.definition.instructions if assistant else "",
        files=tuple(sources),
        tools=tools,
        strategies=tuple(f"{column.strategy}@{column.model}".removesuffix("@") for column in columns),
        max_steps=run_settings.build_options().max_steps,
        questions=tuple(dict.fromkeys(questions))[:MAX_QUESTIONS],
        # Only a hosted model is the same on a colleague's machine.
        model=f"{model.provider}:{model.model}" if get_profile(model).key_variable else "",
    )
    warning = missing_names and f"This chat kept only an index of {missing_names}. Add each file again below."
    return AssistantDraft(definition, sources=sources, warning=warning)


# It cannot be dismissed, since a stray click or Escape would lose long instructions.
@st.dialog("Your assistant", width="large", dismissible=False)
def render_editor_dialog(draft: AssistantDraft) -> None:
    """Show the fields of `draft` in a form. On submission, save the assistant and open it."""
    with st.form(get_dialog_key(), border=False, enter_to_submit=False):
        if draft.warning:
            st.warning(escape_markdown(draft.warning), icon=":material/warning:")
        left_column, right_column = st.columns([3, 2], gap="medium")
        with left_column:
            values = _render_text_fields(draft.definition)
        with right_column:
            sources, values["files"] = _render_file_fields(draft)
            values |= _render_setting_fields(draft.definition)
        with st.container(horizontal=True):
            is_submitted = st.form_submit_button("Save", type="primary")
            if st.form_submit_button("Cancel"):
                st.rerun()
        if is_submitted:
            with catch_and_render_errors():
                _save_assistant(draft.assistant, validate_definition(values), sources)
                st.rerun()


def _render_text_fields(definition: AssistantDefinition) -> dict[str, Any]:
    name = st.text_input("Name", definition.name, MAX_NAME_CHARACTERS, placeholder="Acme support desk")
    instructions = st.text_area(
        "Instructions",
        definition.instructions,
        height=220,
        placeholder="Who it is, whom it helps, and how it should answer.",
        help="Every column gets these, so that the comparison stays fair.",
    )
    # A question of several lines shows as one, and keeps its line breaks unless it is edited.
    questions_by_line = {" ".join(question.split()): question for question in definition.questions}
    text = st.text_area(
        "Prepared questions", "\n".join(questions_by_line), height=150, placeholder="One a line."
    )
    questions = [questions_by_line.get(line, line) for line in text.splitlines()]
    return {"name": name, "instructions": instructions, "questions": questions}


def _render_file_fields(draft: AssistantDraft) -> tuple[dict[str, Path | bytes], list[str]]:
    """Return the content of each file that must be written, and the paths of all the files."""
    paths = draft.definition.files
    selected_paths = st.multiselect("Files", paths, paths, placeholder="None") if paths else []
    uploads = st.file_uploader(
        "Add files" if paths else "Files", ATTACHMENT_SUFFIXES, accept_multiple_files=True
    )
    paths_by_name = {PurePosixPath(path).name.casefold(): path for path in selected_paths}
    sources: dict[str, Path | bytes] = {
        path: draft.sources[path] for path in selected_paths if path in draft.sources
    }
    for upload in uploads:  # An upload replaces the file of the same name.
        name = sanitize_file_name(upload.name)
        sources[paths_by_name.setdefault(name.casefold(), name)] = upload.getvalue()
    return sources, list(paths_by_name.values())


def _render_setting_fields(definition: AssistantDefinition) -> dict[str, Any]:
    workspace, current_tools = state.get_workspace(), definition.tools or ()
    enabled_tools = registry.list_enabled_tools(workspace, registry.list_tools(workspace, wait=False), None)
    tools = st.multiselect(
        "Tools",
        dict.fromkeys([*enabled_tools, *current_tools]),
        current_tools,
        placeholder="None" if definition.tools == () else SIDEBAR_PLACEHOLDER,
        help="It reads documents with `documents`, and tables with `sql`.",
    )
    titles = {
        name: strategy.title for name, strategy in list_strategies(workspace.settings, wait=False).items()
    }
    strategies = st.multiselect(
        "Columns",
        dict.fromkeys([*titles, *definition.strategies]),
        definition.strategies,
        lambda name: titles.get(name, name),
        max_selections=limits.MAX_COLUMNS,
        placeholder=SIDEBAR_PLACEHOLDER,
    )
    steps_column, model_column = st.columns([2, 3])
    steps_key = f"{get_dialog_key()}-steps"
    st.session_state.setdefault(steps_key, definition.max_steps)  # With a default, it could not be cleared.
    max_steps = steps_column.number_input(
        "Step limit", 1, limits.MAX_STEPS, None, key=steps_key, placeholder="Default"
    )
    models = list(dict.fromkeys(["", definition.model_name, *list_usable_models()]))
    model_name = model_column.selectbox(
        "Pinned model",
        models,
        models.index(definition.model_name),
        lambda name: name or SIDEBAR_PLACEHOLDER,
        accept_new_options=True,
        help="Choose one, or type provider:model. No key or base URL is saved.",
    )
    provider, model = split_model_name(model_name or "")
    return {
        "tools": tools if tools or definition.tools == () else None,
        "strategies": strategies,
        "max_steps": max_steps,
        "provider": provider,
        "model": model,
    }


def _save_assistant(
    assistant: Assistant | None, definition: AssistantDefinition, sources: editing.FileSources
) -> None:
    workspace = state.get_workspace()
    with show_file_progress() as report_progress:
        if assistant:
            editing.update_assistant(workspace, assistant, definition, sources, report_progress)
        else:
            open_assistant(editing.create_assistant(workspace, definition, sources, report_progress).id)
