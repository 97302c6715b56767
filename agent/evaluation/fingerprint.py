"""The fingerprint by which a repeated `thoughtline eval` finds its stored scoreboard.

The hashed text is a stored format, written out field by field so that no rename can change it. It covers
inputs that a scoreboard does not store, so no migration could recompute it. A new input must therefore add
nothing to the text while it has its default value.
"""

import hashlib
from collections.abc import Iterator, Sequence

from agent.engine.run_request import Column, Options
from agent.evaluation.dataset import Question
from agent.toolbox.tool_records import TOOL_TOGGLE_KIND
from agent.workspace import Workspace


def compute_fingerprint(
    workspace: Workspace,
    questions: Sequence[Question],
    columns: Sequence[Column],
    options: Options,
    file_digests: Sequence[tuple[str, str]],
) -> str:
    """Return a digest that is equal for two evaluations exactly when one may resume the other.

    Args:
        workspace: The user's workspace, which supplies the Wikipedia source and the enabled tools.
        questions: The questions, in order.
        columns: The strategies and models that answer them.
        options: The options that all columns share.
        file_digests: The name and SHA-256 digest of each attached file.
    """
    parts = [
        f"[{', '.join(map(_format_question, questions))}]",
        f"[{', '.join(map(_format_column, columns))}]",
        _format_options(options),
        ascii(list(file_digests)),
        *(["'allow_queries'"] if options.allow_queries else []),
        *([f"instructions={options.instructions!a}"] if options.instructions else []),
        *(f"{index}:{text}" for index, column in enumerate(columns) for text in _list_extensions(column)),
        ascii(workspace.settings.wikipedia),
        ascii(workspace.settings.tools),
        ascii(sorted(workspace.get_records(TOOL_TOGGLE_KIND).items())),
    ]
    return hashlib.sha256(f"[{', '.join(parts)}]".encode()).hexdigest()


def _format_question(question: Question) -> str:
    return f"Question(text={question.text!a}, accepted={question.accepted_answers!a})"


def _format_column(column: Column) -> str:
    choice = column.model
    return (
        f"Column(strategy={column.strategy!a}, model=ModelChoice(provider={choice.provider!a}, "
        f"model={choice.model!a}, base_url={choice.base_url!a}, protocol={choice.protocol!a}, "
        f"max_tokens={choice.max_tokens!a}, temperature={choice.temperature!a}))"
    )


def _list_extensions(column: Column) -> Iterator[str]:
    if assistant := column.assistant:
        fields = (assistant.name, assistant.instructions, assistant.tools, assistant.max_steps)
        yield f"assistant={(*fields, assistant.key, assistant.files_digest)!a}"
    if strategy := column.custom_strategy:
        prompt = strategy.prompt
        flags = (prompt.tool_use, prompt.has_thoughts, prompt.has_answer_label, prompt.pastes_files)
        yield f"strategy={(prompt.instructions, prompt.text_instructions, *flags, column.source_digest)!a}"


def _format_options(options: Options) -> str:
    return (
        f"Options(max_steps={options.max_steps!a}, tools={options.tools!a}, "
        f"answer_form={options.answer_form!a}, step_by_step={options.step_by_step!a})"
    )
