"""The form's Advanced section: the range of questions, and the run options that all columns share."""

from dataclasses import replace

import streamlit as st

from agent import limits
from agent.engine.run_request import Options
from agent.evaluation.answer_format import infer_answer_form
from agent.evaluation.dataset import Question
from agent.evaluation.scoreboard import MAX_QUESTIONS
from agent.toolbox import registry
from agent.workspace import Workspace
from components.escaping import render_error
from components.pages.scoreboard.draft import AdvancedDraft, bind_field
from components.session import run_settings, sidebar_state


def render_question_range(draft: AdvancedDraft, all_questions: list[Question]) -> tuple[int, list[Question]]:
    """Render the offset and limit fields. Return the offset and the questions in that range.

    Args:
        draft: The form's state, which supplies `skip` and `limit`, and receives the user's edits.
        all_questions: The whole dataset, which is empty until the user provides one.
    """
    skip_container, limit_container = st.columns(2)
    skip_count, limit = draft.skip, draft.limit
    skip_container.number_input(
        "Pass over the first", 0, value=skip_count, step=1, **bind_field(draft, "skip", skip_count)
    )
    limit_container.number_input(
        "Then ask at most",
        1,
        MAX_QUESTIONS,
        value=None,
        placeholder="All of them",
        **bind_field(draft, "limit", limit, clearable=True),
    )
    if all_questions and skip_count >= len(all_questions):
        render_error(
            f"“Pass over the first” must be less than the question count of {len(all_questions):,}, "
            f"got {skip_count:,}. Enter a lower value."
        )
    return skip_count, all_questions[skip_count:][:limit]


def render_run_options(draft: AdvancedDraft, workspace: Workspace, all_questions: list[Question]) -> Options:
    """Render the fields for the answer format, the step limit and the tools, and return their values.

    Args:
        draft: The form's state, which supplies the values that override the defaults, and receives the user's
            edits.
        workspace: The user's workspace, which determines which tools can be selected.
        all_questions: The dataset from which the default answer format is inferred.
    """
    answer_form = infer_answer_form(all_questions) if draft.answer_form is None else draft.answer_form
    st.text_input(
        "What every strategy is told about the answer's form",
        answer_form,
        help="Answers are matched word for word, so a right answer inside a sentence would count as wrong.",
        **bind_field(draft, "answer_form", answer_form),
    )
    max_steps = draft.max_steps or run_settings.build_options().max_steps
    st.number_input(
        "Max iterations", 1, limits.MAX_STEPS, max_steps, **bind_field(draft, "max_steps", max_steps)
    )
    st.toggle(
        "Use the tools that are switched on in the chat",
        draft.use_chat_tools,
        **bind_field(draft, "use_chat_tools", draft.use_chat_tools),
    )
    # Listing the tools starts every MCP server, so it is deferred until the picker is shown.
    tool_names = (
        None if draft.use_chat_tools else _render_tool_picker(draft, replace(workspace, is_scored=True))
    )
    st.toggle(
        "Allow queries that may hold private data",
        draft.allow_queries,
        help="No one can approve a scored run's actions. With this off, a web, Wikipedia or weather query "
        "is denied if it could carry words from your files or tools.",
        **bind_field(draft, "allow_queries", draft.allow_queries),
    )
    return Options(max_steps, tool_names, answer_form.strip(), allow_queries=draft.allow_queries)


def _render_tool_picker(draft: AdvancedDraft, workspace: Workspace) -> tuple[str, ...]:
    """Return the names of the selected tools."""
    available_tools = registry.list_tools(workspace)
    if draft.tools is None:
        selected_names = registry.list_enabled_tools(
            workspace, available_tools, sidebar_state.get_model_choice()
        )
    else:
        selected_names = [name for name in draft.tools if name in available_tools]
    st.multiselect(
        "Tools", list(available_tools), selected_names, **bind_field(draft, "tools", selected_names)
    )
    return tuple(selected_names)
