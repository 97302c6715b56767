"""The dialog that forks a run: edit a step, and the agent continues from the edit."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from agent.engine.fork import StepEdit
from agent.errors import ModelError, ThoughtlineError
from agent.protocols.actions import format_action_input, parse_action_input
from agent.providers import get_profile
from agent.runtime import chats
from agent.store.store import RunRow
from agent.trace import Step
from agent.values import Call, ModelChoice, ToolSpec
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.pages.chat.dialogs import get_dialog_key
from components.pages.chat.model_selection import get_sidebar_model
from components.pages.chat.view_state import get_current_trace
from components.rendering import labels
from components.session import state


@st.dialog("What if this step had gone differently?", width="medium", on_dismiss="rerun")
@catch_and_render_errors()
def render_what_if_dialog(run_row: RunRow, step_number: int) -> None:
    """Show a form that edits a step's thought, calls and observations, and fork the run on submission.

    Args:
        run_row: The original run, which is not modified.
        step_number: The step to edit, counted from 1.
    """
    workspace = state.get_workspace()
    trace = get_current_trace(workspace, run_row)
    step = trace.all_steps[step_number - 1]
    tools = trace.slice_before_step(step).prompt.tools or tuple(map(_infer_tool_spec, step.actions))
    st.caption("Change any part. The agent runs on from there, beside the original, which stays as it is.")
    dialog_key = get_dialog_key()
    with st.form(dialog_key, border=False):
        thought = "" if step.reply.scripted else st.text_area("Thought", step.thought, height="content")
        calls, observations = _render_call_editors(step, tools, dialog_key)
        disabled_tools = (
            st.multiselect("Switch tools off from here on", [tool.name for tool in tools]) if tools else []
        )
        model = _render_model_selector(run_row, step.model)
        if not st.form_submit_button("Run from here", type="primary", icon=":material/fork_right:"):
            return
    edit = StepEdit(
        step_number,
        thought=thought.strip() if thought.strip() != step.thought.strip() else None,
        calls=calls if calls != step.actions else None,
        observations=observations,
        tools_off=tuple(disabled_tools),
    )
    try:
        chats.fork_run(workspace, run_row.id, edit, model)
    except ThoughtlineError as error:
        render_error(error)
    else:
        st.rerun()


def _render_model_selector(run_row: RunRow, original_model: ModelChoice) -> ModelChoice:
    sidebar_model = get_sidebar_model(run_row)
    if sidebar_model == original_model:
        st.caption(escape_markdown(f"It runs on {_describe_model(sidebar_model)}, like the original."))
        return sidebar_model
    option_labels = [
        f"The sidebar's: {_describe_model(sidebar_model)}",
        f"The original's: {_describe_model(original_model)}",
    ]
    index = st.radio("Model", (0, 1), format_func=lambda index: escape_markdown(option_labels[index]))
    return (sidebar_model, original_model)[index]


def _describe_model(model: ModelChoice) -> str:
    if not get_profile(model).is_embedded:
        return labels.format_model_label(model, show_base_url=not state.get_workspace().settings.shared)
    from agent.models.builtin.download import resolve_model_path

    with suppress(ModelError):  # The run reports an unknown model.
        if not resolve_model_path(model.model).exists():
            return f"{model.name}, which must be downloaded first"
    return model.name


def _render_call_editors(
    step: Step, tools: tuple[ToolSpec, ...], dialog_key: str
) -> tuple[tuple[Call, ...], dict[str, str]]:
    """Return the calls as edited, and the content of each edited observation by call id."""
    specs_by_name = {spec.name: spec for spec in (*map(_infer_tool_spec, step.actions), *tools)}
    calls, observations = [], {}
    for call in step.actions:
        name_column, input_column = st.columns([1, 2])
        name = name_column.selectbox(
            "Action",
            list(specs_by_name),
            list(specs_by_name).index(call.name),
            key=f"{dialog_key}-tool-{call.id}",
        )
        original_input = format_action_input(call, list(specs_by_name.values()))
        edited_input = input_column.text_area(
            "Input", original_input, height="content", key=f"{dialog_key}-input-{call.id}"
        )
        is_edited = (name, edited_input) != (call.name, original_input)
        calls.append(
            replace(
                call, name=name, arguments=parse_action_input(specs_by_name[name], edited_input), problem=""
            )
            if is_edited
            else call
        )
        if observation := step.observations_by_call_id.get(call.id):
            label = (
                "Observation" if len(step.actions) == 1 else f"Observation of {escape_markdown(call.name)}"
            )
            content = st.text_area(
                label, observation.content, height="content", key=f"{dialog_key}-seen-{call.id}"
            )
            if content.split() != observation.content.split():
                observations[call.id] = content
    return tuple(calls), observations


def _infer_tool_spec(call: Call) -> ToolSpec:
    """Return a minimal spec, so that a call to a tool that is not in the prompt can be edited."""
    return ToolSpec(call.name, "", {"properties": {name: {} for name in call.arguments}})
