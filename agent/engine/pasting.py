"""Paste the attached files into a prompt. Files that do not fit the context are refused, never cut."""

from agent.engine.context import RunContext
from agent.engine.prompts import FULL_CONTEXT_PROMPT
from agent.engine.truncation import compute_token_budget
from agent.errors import ContextOverflowError, InputError
from agent.providers import get_profile
from agent.text.token_count import estimate_token_count
from agent.values import ModelChoice
from agent.workspace import Workspace


def paste_files(run: RunContext) -> str:
    """Return the text of the files of `run`, with secrets redacted.

    Raises:
        InputError: If no file is attached.
        ContextOverflowError: If the files do not fit the model's context window.
    """
    from agent.attachments import full_text, list_attachments

    trace, files = run.trace, list_attachments(*run.workspace.file_directories)
    if not files:
        raise InputError("There is no file to paste in. Attach one, or choose another strategy.")
    prompt_text = f"{run.prompt.instructions} {trace.started.instructions} {trace.started.question}"
    token_budget = _compute_files_budget(run.model.context_tokens, trace.model, prompt_text)
    text = full_text.read_files(files, token_budget, run.stop_event)
    if text is None:
        size = max(sum(map(full_text.estimate_file_tokens, files)), token_budget + 1)
        raise build_overflow_error(
            trace.model, f": they take about {size:,} tokens, and it has room for {max(token_budget, 0):,}"
        )
    return run.workspace.redact_secrets(text)


def can_paste_files(workspace: Workspace, model: ModelChoice, instructions: str = "") -> bool:
    """Return whether there are files and they probably fit. It reads only a sample of each.

    Args:
        workspace: The workspace, bound to its chat and assistant.
        model: The model whose context window must hold the files.
        instructions: The user's instructions, which the window must hold too.
    """
    from agent.attachments import full_text, list_attachments

    files = list_attachments(*workspace.file_directories)
    context_tokens = workspace.settings.context_tokens or get_profile(model).context_tokens
    token_count = sum(map(full_text.estimate_file_tokens, files))
    prompt_text = f"{FULL_CONTEXT_PROMPT.instructions} {instructions}"
    return bool(files) and token_count <= _compute_files_budget(context_tokens, model, prompt_text)


def _compute_files_budget(context_tokens: int, model: ModelChoice, prompt_text: str) -> int:
    return compute_token_budget(context_tokens, model.max_tokens) - estimate_token_count(prompt_text)


def build_overflow_error(model: ModelChoice, details: str = "") -> ContextOverflowError:
    """Return the error for files that do not fit.

    Args:
        model: The model whose context window is too small.
        details: The sizes, if they are known, as the end of the first sentence.
    """
    return ContextOverflowError(
        f"The files do not fit in the context of {model.name}{details}. They are never cut short. "
        "Remove a file, choose a model with a larger context, or let the agent search them."
    )
