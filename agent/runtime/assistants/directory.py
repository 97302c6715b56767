"""Read an assistant from its directory, and never a file outside it."""

import hashlib
import os
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

from agent.errors import FileError, LimitError
from agent.runtime.assistants.definition import DEFINITION_FILE, AssistantDefinition, parse_definition
from agent.text.file_decoding import MEGABYTE

RECORDINGS_FILE = "recordings.json"
# Together they are below the limit on an upload, so that every export can be imported.
MAX_DEFINITION_BYTES = 1 * MEGABYTE
MAX_RECORDINGS_BYTES = 40 * MEGABYTE
MAX_FILES_BYTES = 150 * MEGABYTE

# The user's own, one that the host publishes, a bundled example, or one that a path names.
AssistantOrigin = Literal["own", "published", "example", "path"]


@dataclass(frozen=True)
class Assistant:
    """An assistant's definition and location.

    Attributes:
        id: Its directory's name, which identifies it in a URL and in a chat's record.
        definition: The contents of its assistant.toml.
        directory: Holds assistant.toml, the files and any recordings.
        origin: Who provides it. Only an "own" assistant can be changed.
        key: The name of the directory of its files' index.
    """

    id: str
    definition: AssistantDefinition
    directory: Path
    origin: AssistantOrigin
    key: str

    @property
    def name(self) -> str:
        """The display name."""
        return self.definition.name

    @property
    def recordings_path(self) -> Path | None:
        """The file of saved runs, if there is one."""
        return find_file(self.directory, RECORDINGS_FILE)

    def locate_files(self) -> dict[str, Path]:
        """Return the location of each entry of `definition.files`.

        Raises:
            FileError: If a file is missing, or is a link to one outside the directory.
        """
        paths = {}
        for relative_path in self.definition.files:
            if not (path := find_file(self.directory, relative_path)):
                raise build_missing_file_error(self.name, relative_path)
            paths[relative_path] = path
        return paths

    def list_contents(self) -> dict[str, Path]:
        """Return what a copy needs beside the definition: `locate_files`, and any recordings."""
        recordings_path = self.recordings_path
        return self.locate_files() | ({RECORDINGS_FILE: recordings_path} if recordings_path else {})


def load_assistant(directory: Path, origin: AssistantOrigin, key: str) -> Assistant:
    """Read an assistant's definition. Its files are not opened.

    Args:
        directory: The directory that holds assistant.toml.
        origin: Who provides the assistant.
        key: The result of `compute_key`.

    Raises:
        ThoughtlineError: If assistant.toml is missing, too large or invalid.
    """
    if not (path := find_file(directory, DEFINITION_FILE)):
        raise FileError(f"{directory.name} has no {DEFINITION_FILE}. Name the directory that holds one.")
    definition = _parse_definition_once(read_limited_file(path, MAX_DEFINITION_BYTES))
    return Assistant(directory.name, definition, directory, origin, key)


_parse_definition_once = lru_cache(maxsize=256)(parse_definition)


def compute_key(location: str) -> str:
    """Return the name of the index directory of the assistant at `location`."""
    return hashlib.sha256(os.fsencode(location)).hexdigest()[:32]


def find_file(directory: Path, relative_path: str) -> Path | None:
    """Return a regular file, or None if it is missing or a link leads outside.

    Args:
        directory: The assistant's directory.
        relative_path: The file's path within it, matched as by `normalize_path` if it is not exact.
    """
    path = directory
    try:
        for part in PurePosixPath(relative_path).parts:
            if (path / part).exists():
                path /= part
            else:
                matches = (
                    child for child in path.iterdir() if normalize_path(child.name) == normalize_path(part)
                )
                path = next(matches, path / part)
        return path if path.is_file() and path.resolve().is_relative_to(directory.resolve()) else None
    except OSError:
        return None


def normalize_path(path: str) -> str:
    """Return `path` without what differs between systems: letter case, Unicode form and separator."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")


def read_limited_file(path: Path, max_bytes: int) -> bytes:
    """Return a file's content.

    Args:
        path: The file to read.
        max_bytes: The limit on its size.

    Raises:
        FileError: If it is unreadable.
        LimitError: If it is too large.
    """
    try:
        check_size(path.name, path.stat().st_size, max_bytes)
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"Could not read {path.name}: {error.strerror}. Check the file.") from None


def check_size(subject: str, byte_count: int, max_bytes: int) -> None:
    """Enforce one of an assistant's size limits.

    Args:
        subject: What is measured, for the error message.
        byte_count: Its size.
        max_bytes: The limit.

    Raises:
        LimitError: If `byte_count` exceeds `max_bytes`.
    """
    if byte_count > max_bytes:
        raise LimitError(
            f"The size of {subject} is {byte_count / MEGABYTE:,.1f} MB, and an assistant's limit for it is "
            f"{max_bytes // MEGABYTE} MB. Make it smaller."
        )


def build_missing_file_error(assistant_name: str, relative_path: str) -> FileError:
    """Return the error for a listed file that an assistant lacks.

    Args:
        assistant_name: The display name.
        relative_path: The entry of `files`.
    """
    return FileError(
        f"{assistant_name} lists {relative_path}, which is missing or links to a file outside the assistant. "
        "Add the file, or remove it from the list."
    )
