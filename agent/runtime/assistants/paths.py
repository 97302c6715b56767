"""Open the assistant that the command line or Python names: by its saved name, or by a path."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from agent.errors import NotFoundError
from agent.runtime.assistants import library
from agent.runtime.assistants.definition import DEFINITION_FILE
from agent.runtime.assistants.directory import (
    Assistant,
    compute_key,
    find_file,
    load_assistant,
    read_limited_file,
)
from agent.runtime.assistants.editing import translate_write_errors
from agent.runtime.assistants.zip_file import extract_assistant
from agent.text.file_decoding import MAX_FILE_BYTES
from agent.workspace import Workspace, get_index_directory

SOURCE_FILE = "source-path"  # In an index directory: the path that it was built from.


def open_assistant(workspace: Workspace, reference: str | os.PathLike[str]) -> Assistant:
    """Return an assistant, without adding it to the library. For trusted callers, since it opens any path.

    Args:
        workspace: The user's workspace, whose home directory caches the index of the files.
        reference: A zip, a directory, an assistant.toml, or the name of a saved assistant.

    Raises:
        ThoughtlineError: If the assistant is missing, damaged or invalid.
    """
    path = Path(os.path.realpath(os.path.expanduser(reference)))
    if path.name.lower() == DEFINITION_FILE:
        path = path.parent
    is_zip = os.path.isfile(path) and path.suffix.lower() == ".zip"
    if not (is_zip or find_file(path, DEFINITION_FILE)):
        if re.search(r"[/\\]|\.(zip|toml)$", os.fspath(reference), re.IGNORECASE):
            raise NotFoundError(
                f"{reference} is not a zip or a directory with {DEFINITION_FILE}. Check the path."
            )
        return library.find_assistant(workspace, os.fspath(reference))
    for assistant in library.list_assistants(workspace).values():
        if assistant.directory.resolve() == path:
            return assistant
    key = compute_key(str(path))
    with translate_write_errors():
        index_directory = get_index_directory(workspace.settings, key)
        if not index_directory.exists():
            _delete_orphaned_indexes(index_directory.parent)
            index_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            (index_directory / SOURCE_FILE).write_bytes(os.fsencode(path))
        return load_assistant(_extract_once(path, index_directory) if is_zip else path, "path", key)


def _extract_once(zip_path: Path, index_directory: Path) -> Path:
    stat = zip_path.stat()
    directory = index_directory / f"extracted-{stat.st_size}-{stat.st_mtime_ns}"
    with FileLock(index_directory / "extract.lock"):
        if not directory.exists():
            for outdated_directory in index_directory.glob("extracted-*"):
                shutil.rmtree(outdated_directory)
            with tempfile.TemporaryDirectory(prefix="extracted-", dir=index_directory) as staging_directory:
                extract_assistant(read_limited_file(zip_path, MAX_FILE_BYTES), Path(staging_directory))
                Path(staging_directory).rename(directory)
    return directory


def _delete_orphaned_indexes(parent_directory: Path) -> None:
    for source_file in parent_directory.glob(f"*/{SOURCE_FILE}"):
        if (source_path := source_file.read_bytes()) and not os.path.exists(source_path):
            shutil.rmtree(source_file.parent, ignore_errors=True)
