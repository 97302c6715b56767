"""The welcome view of an empty chat: an introduction to ReAct with examples, or the open assistant."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from agent.providers import get_profile
from agent.runtime.assistants import recordings
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.library import list_assistants
from agent.text.formatting import format_count
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.assistants.dialogs import render_duplicate_dialog, render_import_dialog
from components.pages.chat.assistants.editor import AssistantDraft, render_editor_dialog
from components.pages.chat.assistants.rehearsal import render_rehearse_dialog
from components.pages.chat.chat_input import submit_question
from components.pages.chat.dialogs import schedule_dialog
from components.pages.chat.recordings import load_recordings
from components.pages.chat.toolbar import render_prepared_questions
from components.pages.chat.view_selection import start_replay
from components.pages.chat.view_state import open_assistant
from components.rendering import labels
from components.rendering.card import render_loop_diagram
from components.rendering.markup import build_html
from components.session import sidebar_state, state

INTRODUCTION_HTML = Markup("""
<h1>See how an AI agent reaches its answer</h1>
<p>A ReAct agent thinks about your question, uses a tool, reads the result, and goes on until it can answer.
You see every step as it happens, beside what the same model says with no tools.</p>
""")
ICONS_BY_EXAMPLE_QUESTION = {
    "What is 1337 multiplied by 42?": "calculate",
    "Where was Ray Charles born?": "menu_book",
    "What is 7 times the population of Rome?": "route",
    "What's the weather like in Tokyo and London? Which is warmer?": "partly_cloudy_day",
    "Reverse the string 'Hello, World!' and tell me its length.": "match_case",
}


def render_welcome(assistant: Assistant | None) -> None:
    """Render the start page of `assistant`, or with None the introduction."""
    if assistant:
        _render_assistant_page(assistant)
    else:
        _render_introduction()


def _render_assistant_page(assistant: Assistant) -> None:
    definition = assistant.definition
    explanation = (
        "You see each step of the agent as it happens, beside what the same model says with no tools."
    )
    st.html(
        build_html(t'<div class="tl tl-hero"><h1 dir="auto">{assistant.name}</h1><p>{explanation}</p></div>')
    )
    with st.container(horizontal=True, gap="xsmall"), catch_and_render_errors():
        if recording_count := len(recordings.load_recordings(assistant).turns):
            st.button(
                f"Present {format_count(recording_count, 'recording')}",
                type="primary",
                icon=":material/play_circle:",
                on_click=st.query_params.update,
                args=({"present": "1"},),
            )
        if definition.questions:
            _render_dialog_button("Rehearse", "theater_comedy", render_rehearse_dialog, assistant)
        if assistant.origin == "own":
            _render_dialog_button("Edit", "edit", render_editor_dialog, AssistantDraft(definition, assistant))
        else:
            _render_dialog_button("Duplicate to edit", "content_copy", render_duplicate_dialog, assistant)
    if definition.questions:
        st.markdown("**Prepared questions**")
        st.html(render_prepared_questions(definition.questions, "tl-question-list"))
    if definition.instructions:
        with st.expander("Its instructions, which every column gets", type="compact"):
            st.text(definition.instructions)
    _render_builtin_model_note()


def _render_dialog_button(label: str, icon: str, dialog: Callable[..., None], *arguments: object) -> None:
    st.button(label, icon=f":material/{icon}:", on_click=schedule_dialog, args=(dialog, *arguments))


def _render_builtin_model_note() -> None:
    if get_profile(sidebar_state.get_model_choice()).is_embedded:
        st.caption(
            "No key is needed: a small built-in model answers on this computer, after a one-time download. "
            "It makes mistakes. For a stronger one, choose a provider in the sidebar and paste its key."
        )


def _render_assistant_buttons() -> None:
    st.markdown("**Or open an assistant**, with its own instructions, files and questions")
    with st.container(horizontal=True, gap="xsmall"):
        for assistant in list_assistants(state.get_workspace()).values():
            if assistant.origin != "own":
                st.button(
                    escape_markdown(assistant.name),
                    icon=":material/support_agent:",
                    key=f"offer-{assistant.id}",
                    on_click=open_assistant,
                    args=(assistant.id,),
                )
        _render_dialog_button("Make your own", "add", render_editor_dialog, AssistantDraft())
        _render_dialog_button("Import one", "upload", render_import_dialog)


def _render_introduction() -> None:
    st.html(build_html(t'<div class="tl tl-hero">{INTRODUCTION_HTML}{render_loop_diagram()}</div>'))
    st.markdown("**Try a question**")
    with st.container(horizontal=True, gap="xsmall"):
        for question, icon in ICONS_BY_EXAMPLE_QUESTION.items():
            st.button(
                escape_markdown(question),
                icon=f":material/{icon}:",
                wrap=True,
                on_click=submit_question,
                args=(question,),
            )
    _render_builtin_model_note()
    _render_assistant_buttons()
    st.markdown("**Or watch a recorded run**")
    with st.container(horizontal=True, gap="xsmall"):
        for name, recording in load_recordings().items():
            label = escape_markdown(recording.title)
            st.button(label, icon=":material/play_circle:", wrap=True, on_click=start_replay, args=(name,))
    traces = [run.trace for recording in load_recordings().values() for run in recording.runs]
    if traces:
        provenance = labels.format_models_and_date(traces)
        st.caption(escape_markdown(f"Real runs of {provenance}. They play with no key, download or network."))
