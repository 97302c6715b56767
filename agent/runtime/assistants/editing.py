"""Create, change and delete the user's own assistants. A failure leaves an assistant as it was."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from agent.errors import FileError, LimitError, StateError
from agent.runtime.assistants import library
from agent.runtime.assistants.chat_binding import list_bound_assistant_ids
from agent.runtime.assistants.definition import (
    DEFINITION_FILE,
    MAX_NAME_CHARACTERS,
    AssistantDefinition,
    serialize_definition,
)
from agent.runtime.assistants.directory import (
    MAX_DEFINITION_BYTES,
    RECORDINGS_FILE,
    Assistant,
    build_missing_file_error,
    check_size,
    find_file,
    load_assistant,
)
from agent.runtime.assistants.file_index import (
    FileProgressCallback,
    ignore_progress,
    update_index,
)
from agent.text.file_decoding import MEGABYTE
from agent.text.formatting import format_slug
from agent.workspace import LOCAL_OWNER, Workspace, get_index_directory

MAX_VISITOR_ASSISTANTS = 20
MAX_VISITOR_BYTES = 400 * MEGABYTE  # Enough to replace every file of the largest assistant.
MAX_ID_CHARACTERS = 48

FileSources = Mapping[str, Path | bytes]  # By path within the assistant.


def create_assistant(
    workspace: Workspace,
    definition: AssistantDefinition,
    sources: FileSources,
    on_progress: FileProgressCallback = ignore_progress,
) -> Assistant:
    """Save and index a new assistant. If its name is taken, a number is appended.

    Args:
        workspace: The user's workspace, whose library receives the assistant.
        definition: The fields, from which secrets are redacted.
        sources: Each of `definition.files`, and optionally RECORDINGS_FILE.
        on_progress: The progress callback.

    Raises:
        FileError: If a file is missing or corrupt, or cannot be written.
        LimitError: If a size limit or MAX_VISITOR_ASSISTANTS is exceeded.
    """
    assistants = library.list_assistants(workspace)
    own_count = sum(assistant.origin == "own" for assistant in assistants.values())
    if workspace.owner != LOCAL_OWNER and own_count >= MAX_VISITOR_ASSISTANTS:
        raise LimitError(f"A visitor can save at most {MAX_VISITOR_ASSISTANTS} assistants. Delete one.")
    slug = format_slug(definition.name)[:MAX_ID_CHARACTERS].strip("-") or "assistant"
    ids = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    # The chats of a deleted assistant must not pass to a new one of the same name.
    taken_ids = assistants.keys() | list_bound_assistant_ids(workspace)
    directories = (library.get_library_directory(workspace) / id_ for id_ in ids if id_ not in taken_ids)
    with _create_staging_directory(workspace) as staging_directory:
        directory = next(path for path in directories if not path.exists(follow_symlinks=False))
        assistant = Assistant(
            directory.name, definition, directory, "own", library.compute_saved_key(workspace, directory)
        )
        try:
            _stage_assistant(workspace, assistant, definition, sources, staging_directory, on_progress)
            staging_directory.rename(directory)
        except BaseException:
            shutil.rmtree(get_index_directory(workspace.settings, assistant.key), ignore_errors=True)
            raise
    return load_assistant(directory, "own", assistant.key)


def update_assistant(
    workspace: Workspace,
    assistant: Assistant,
    definition: AssistantDefinition,
    sources: FileSources,
    on_progress: FileProgressCallback = ignore_progress,
) -> Assistant:
    """Replace an assistant's definition, and index only its new files. No stored run changes.

    Args:
        workspace: The user's workspace.
        assistant: One of the user's own assistants.
        definition: The new fields, from which secrets are redacted. A file that it omits is deleted.
        sources: The files of `definition` that are new or replaced.
        on_progress: The progress callback.

    Raises:
        StateError: If the assistant is not the user's own.
        FileError: If a file is missing or corrupt, or cannot be written.
        LimitError: If a size limit is exceeded.
    """
    check_editable(assistant)
    directory = assistant.directory
    with _create_staging_directory(workspace) as staging_directory:
        _stage_assistant(workspace, assistant, definition, sources, staging_directory, on_progress)
        for relative_path in (*sources, DEFINITION_FILE):
            destination = find_file(directory, relative_path) or directory / relative_path
            shutil.move(staging_directory / relative_path, destination)
        listed_paths = {find_file(directory, relative_path) for relative_path in definition.files}
        for relative_path in assistant.definition.files:
            if (path := find_file(directory, relative_path)) and not any(
                map(path.samefile, filter(None, listed_paths))
            ):
                path.unlink()
    return load_assistant(directory, "own", assistant.key)


def copy_assistant(
    workspace: Workspace, assistant: Assistant, on_progress: FileProgressCallback = ignore_progress
) -> Assistant:
    """Save a copy of an assistant, with its files and recordings, as the user's own.

    Args:
        workspace: The user's workspace, whose library receives the copy.
        assistant: The original, of any origin.
        on_progress: The progress callback.

    Raises:
        ThoughtlineError: As `create_assistant` does.
    """
    return create_assistant(workspace, assistant.definition, assistant.list_contents(), on_progress)


def delete_assistant(workspace: Workspace, assistant: Assistant) -> None:
    """Delete an assistant with its files, index and recordings. Its chats remain.

    Args:
        workspace: The user's workspace.
        assistant: One of the user's own. If its directory is a link, only the link is deleted.

    Raises:
        StateError: If the assistant is not the user's own.
        FileError: If a file cannot be deleted.
    """
    check_editable(assistant)
    with translate_write_errors():
        with suppress(FileNotFoundError):
            shutil.rmtree(get_index_directory(workspace.settings, assistant.key))
        if assistant.directory.is_symlink():
            assistant.directory.unlink()
        elif assistant.directory.exists():
            shutil.rmtree(assistant.directory)


def check_editable(assistant: Assistant) -> None:
    """Raise `StateError` unless `assistant` is the user's own."""
    if assistant.origin != "own":
        raise StateError(f"{assistant.name} is not yours to change. Duplicate it, and change the copy.")


@contextmanager
def translate_write_errors() -> Iterator[None]:
    """Raise a `FileError` for an `OSError` in the block."""
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Could not write the assistant: {error.strerror}. Check the free disk space, and retry."
        ) from None


@contextmanager
def _create_staging_directory(workspace: Workspace) -> Iterator[Path]:
    """It is in the library, so that moving a file is atomic and keeps the index's manifest valid."""
    with translate_write_errors():
        library_directory = library.get_library_directory(workspace)
        library_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=library_directory) as directory:
            Path(directory, "staged").mkdir()
            yield Path(directory, "staged")


def _stage_assistant(
    workspace: Workspace,
    assistant: Assistant,
    definition: AssistantDefinition,
    sources: FileSources,
    staging_directory: Path,
    on_progress: FileProgressCallback,
) -> None:
    """Write the definition and `sources` to `staging_directory`, and index all the files."""
    previous_path = find_file(assistant.directory, DEFINITION_FILE)
    definition = _sanitize_definition(workspace, assistant.id, definition)
    data = serialize_definition(definition, previous_path.read_bytes() if previous_path else b"").encode()
    check_size(DEFINITION_FILE, len(data), MAX_DEFINITION_BYTES)
    (staging_directory / DEFINITION_FILE).write_bytes(data)
    for relative_path, source in sources.items():
        assert relative_path in (*definition.files, RECORDINGS_FILE)
        destination = staging_directory / relative_path
        destination.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            source.copy(destination)
        else:
            destination.write_bytes(source)
    _check_visitor_bytes(workspace)
    paths = {}
    for relative_path in definition.files:
        path = find_file(
            staging_directory if relative_path in sources else assistant.directory, relative_path
        )
        if not path:
            raise build_missing_file_error(definition.name, relative_path)
        paths[relative_path] = path
    update_index(get_index_directory(workspace.settings, assistant.key), paths, on_progress)


def _check_visitor_bytes(workspace: Workspace) -> None:
    paths = () if workspace.owner == LOCAL_OWNER else library.get_library_directory(workspace).rglob("*")
    if sum(path.stat().st_size for path in paths) > MAX_VISITOR_BYTES:
        raise LimitError(
            f"A visitor's assistants can take at most {MAX_VISITOR_BYTES // MEGABYTE} MB in all. Delete one."
        )


def _sanitize_definition(
    workspace: Workspace, assistant_id: str, definition: AssistantDefinition
) -> AssistantDefinition:
    """Return `definition` without secrets, and with a name that no other assistant has."""
    others = (other for other in library.list_assistants(workspace).values() if other.id != assistant_id)
    taken_names = {other.name.casefold() for other in others}
    definition = definition.map_text(workspace.redact_secrets)
    name = definition.name
    names = (name if number == 1 else f"{name[: MAX_NAME_CHARACTERS - 6]} ({number})" for number in count(1))
    unique_name = next(candidate for candidate in names if candidate.casefold() not in taken_names)
    return definition.model_copy(update={"name": unique_name})
