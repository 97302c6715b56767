"""Apply an assistant to the columns of a comparison: its instructions, files, tools, step limit and model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from agent.engine.run_request import AssistantSnapshot, Column, parse_columns, parse_model
from agent.errors import ModelError
from agent.providers import get_profile
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.file_index import (
    FileProgressCallback,
    compute_files_digest,
    ignore_progress,
    index_assistant,
)
from agent.toolbox.registry import filter_permitted_tools
from agent.values import ModelChoice
from agent.workspace import Workspace, get_index_directory


def take_snapshot(
    workspace: Workspace, assistant: Assistant, on_progress: FileProgressCallback = ignore_progress
) -> AssistantSnapshot:
    """Index any new files, and return what a run needs of an assistant.

    Args:
        workspace: The user's workspace, which determines which of the assistant's tools it gets.
        assistant: The assistant in its current state.
        on_progress: The progress callback.

    Raises:
        ThoughtlineError: If a file is missing, corrupt or too large.
    """
    definition = assistant.definition
    index_assistant(workspace.settings, assistant, on_progress)
    return AssistantSnapshot(
        workspace.redact_secrets(definition.name),
        workspace.redact_secrets(definition.instructions),
        definition.tools and filter_permitted_tools(workspace, definition.tools),
        definition.max_steps,
        assistant.key,
        compute_files_digest(get_index_directory(workspace.settings, assistant.key)),
    )


def is_model_configured(workspace: Workspace, model: ModelChoice) -> bool:
    """Return whether a model has the key and the base URL that its provider needs.

    Args:
        workspace: The user's workspace, which supplies the keys.
        model: The model to check. No request is sent.
    """
    profile = get_profile(model)
    if profile.is_embedded:
        return True
    return bool(model.base_url and (workspace.get_api_key(model) or not profile.key_variable))


def build_assistant_columns(
    workspace: Workspace,
    assistant: Assistant,
    strategies: Sequence[str],
    overridden_fields: Collection[str],
    on_progress: FileProgressCallback = ignore_progress,
) -> list[Column]:
    """Return an assistant's columns, for the command line or Python.

    Args:
        workspace: The user's workspace, whose settings include the caller's options.
        assistant: The assistant of every column.
        strategies: Items of the form `strategy` or `strategy@model`.
        overridden_fields: The options that the caller passed, which take precedence over the assistant's
            fields. "tools", "max_steps", "provider", "model" and "base_url" count.
        on_progress: The progress callback.

    Raises:
        ModelError: If the assistant's model is not configured here.
        ThoughtlineError: If a strategy does not exist, or a file is missing, corrupt or too large.
    """
    model_name = assistant.definition.model_name
    model = parse_model(model_name, workspace.settings) if model_name else None
    if "provider" in overridden_fields or "base_url" in overridden_fields:
        model = None
    elif model and "model" in overridden_fields:
        model = replace(model, model=workspace.settings.model)
    columns = parse_columns(",".join(strategies), workspace.settings, model)
    if model and model in (column.model for column in columns) and not is_model_configured(workspace, model):
        raise ModelError(
            f"{assistant.name} uses {model.provider}:{model.name}, which is not set up here. "
            "Set its key or base URL, or pass another provider and model."
        )
    snapshot = take_snapshot(workspace, assistant, on_progress)
    snapshot = replace(
        snapshot,
        tools=None if "tools" in overridden_fields else snapshot.tools,
        max_steps=None if "max_steps" in overridden_fields else snapshot.max_steps,
    )
    return [replace(column, assistant=snapshot) for column in columns]


def describe_omitted_tools(assistant: Assistant, permitted_names: Sequence[str] | None) -> str:
    """Return a note on the tools that an assistant lists but does not get, or "" if it gets them all.

    Args:
        assistant: The assistant.
        permitted_names: The result of `filter_permitted_tools`, or None if the user chose other tools.
    """
    if permitted_names is None:
        return ""
    permitted = {name.casefold() for name in permitted_names}
    names = [name for name in assistant.definition.tools or () if name.casefold() not in permitted]
    if not names:
        return ""
    return f"{assistant.name} runs without {', '.join(names)}: missing here, or switched off."
