"""An assistant's saved runs, which are presented without a model. The file is a chat export."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from agent.errors import FileError
from agent.events import map_history
from agent.runtime.archive import Archive, ArchivedRun, parse_archive, serialize_archive
from agent.runtime.assistants.directory import (
    MAX_RECORDINGS_BYTES,
    RECORDINGS_FILE,
    Assistant,
    check_size,
    read_limited_file,
)
from agent.runtime.assistants.editing import check_editable, translate_write_errors
from agent.settings.files import write_private_file
from agent.trace import Trace
from agent.values import Exchange

OMITTED_EXCHANGE = Exchange("(A question that was not kept.)", "(An answer that was not kept.)")

Recording = Sequence[ArchivedRun]  # The runs of one question.


def load_recordings(assistant: Assistant) -> Archive:
    """Return the saved runs of `assistant`, which may be none. The result must not be modified.

    Raises:
        FileError: If the file is damaged.
        LimitError: If it exceeds MAX_RECORDINGS_BYTES.
    """
    if not (path := assistant.recordings_path):
        return Archive(assistant.name, [])
    stat = path.stat()
    try:
        return replace(_read_archive(path, stat.st_size, stat.st_mtime_ns), title=assistant.name)
    except FileError:
        raise FileError(
            f"{RECORDINGS_FILE} of {assistant.name} is damaged, or from a newer Thoughtline. "
            "Upgrade, or delete that file and rehearse again."
        ) from None


def save_recordings(assistant: Assistant, recordings: Sequence[Recording]) -> None:
    """Replace an assistant's saved runs.

    Args:
        assistant: One of the user's own.
        recordings: The runs from `build_archive` or `load_recordings`. They are saved in the order of the
            prepared questions, and then any others. A question that is not among them leaves their history.

    Raises:
        StateError: If the assistant is not the user's own.
        LimitError: If the file would exceed MAX_RECORDINGS_BYTES.
        FileError: If it cannot be written.
    """
    check_editable(assistant)
    ranks = {question: index for index, question in enumerate(assistant.definition.questions)}
    recordings = sorted(recordings, key=lambda runs: ranks.get(get_question(runs), len(ranks)))
    recorded_questions = set(map(get_question, recordings))

    def omit_unrecorded_exchange(exchange: Exchange) -> Exchange:
        return exchange if exchange.question in recorded_questions else OMITTED_EXCHANGE

    runs = [
        ArchivedRun(
            turn,
            run.position,
            Trace(map_history(event, omit_unrecorded_exchange) for event in run.trace.events),
        )
        for turn, turn_runs in enumerate(recordings)
        for run in turn_runs
    ]
    text = serialize_archive(Archive(assistant.name, runs))
    check_size(RECORDINGS_FILE, len(text.encode()), MAX_RECORDINGS_BYTES)
    path = assistant.recordings_path or assistant.directory / RECORDINGS_FILE
    with translate_write_errors():
        if runs:
            write_private_file(path, text)
        else:
            path.unlink(missing_ok=True)


def get_question(recording: Recording) -> str:
    """Return the question that the runs of `recording` answer."""
    return recording[0].trace.started.question


@lru_cache(maxsize=8)
def _read_archive(path: Path, size: int, modified_time: int) -> Archive:
    return parse_archive(read_limited_file(path, MAX_RECORDINGS_BYTES))
