"""An assistant as one zip file. Only the files that its definition lists are ever written or extracted."""

import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent.errors import FileError, LimitError
from agent.runtime.assistants import editing
from agent.runtime.assistants.definition import (
    DEFINITION_FILE,
    AssistantDefinition,
    parse_definition,
    serialize_definition,
)
from agent.runtime.assistants.directory import (
    MAX_DEFINITION_BYTES,
    MAX_FILES_BYTES,
    MAX_RECORDINGS_BYTES,
    RECORDINGS_FILE,
    Assistant,
    build_missing_file_error,
    check_size,
    load_assistant,
    normalize_path,
)
from agent.runtime.assistants.file_index import FileProgressCallback, ignore_progress
from agent.runtime.assistants.recordings import load_recordings
from agent.text.file_decoding import MAX_FILE_BYTES
from agent.workspace import Workspace

MAX_ZIP_ENTRIES = 50_000
DIRECTORY_ENTRY_SIGNATURE = b"PK\x01\x02"
ENCRYPTED_FLAG, UTF8_NAME_FLAG = 0x1, 0x800


def export_assistant(workspace: Workspace, assistant: Assistant) -> bytes:
    """Return a zip of an assistant's definition, files and recordings.

    Args:
        workspace: The user's workspace, whose secrets are redacted from the definition.
        assistant: The assistant, of any origin.

    Raises:
        FileError: If a file is missing or unreadable.
    """
    output = io.BytesIO()
    with (
        editing.translate_write_errors(),
        zipfile.ZipFile(
            output, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        archive.writestr(
            DEFINITION_FILE, serialize_definition(assistant.definition.map_text(workspace.redact_secrets))
        )
        for relative_path, path in assistant.list_contents().items():
            archive.write(path, relative_path)
    return output.getvalue()


def import_assistant(
    workspace: Workspace, data: bytes, on_progress: FileProgressCallback = ignore_progress
) -> Assistant:
    """Validate a zip, and save it as one of the user's own assistants. On failure nothing is saved.

    Args:
        workspace: The user's workspace, whose library receives the assistant.
        data: The whole zip file.
        on_progress: The progress callback.

    Raises:
        ThoughtlineError: If the zip or anything in it is damaged, invalid or too large.
    """
    with editing.translate_write_errors(), tempfile.TemporaryDirectory() as directory:
        extract_assistant(data, Path(directory))
        assistant = load_assistant(Path(directory), "path", "")
        load_recordings(assistant)
        return editing.copy_assistant(workspace, assistant, on_progress)


def read_zip_definition(data: bytes) -> AssistantDefinition:
    """Return the definition in the zip `data`, without extracting any file.

    Raises:
        ThoughtlineError: If the zip or its definition is damaged, invalid or too large.
    """
    with _open_zip(data) as (archive, members):
        return parse_definition(_read_definition_bytes(archive, members))


def extract_assistant(data: bytes, directory: Path) -> None:
    """Write the definition, listed files and recordings of a zip.

    Args:
        data: The whole zip file.
        directory: An existing, empty directory.

    Raises:
        ThoughtlineError: If the zip or its definition is damaged, invalid or too large.
        OSError: If a file cannot be written.
    """
    with _open_zip(data) as (archive, members):
        definition = parse_definition(_read_definition_bytes(archive, members))
        selected_members = {}
        for path in definition.files:
            if normalize_path(path) not in members:
                raise build_missing_file_error(definition.name, path)
            selected_members[path] = members[normalize_path(path)]
        check_size(
            "all its files", sum(info.file_size for info in selected_members.values()), MAX_FILES_BYTES
        )
        if info := members.get(RECORDINGS_FILE):
            check_size(RECORDINGS_FILE, info.file_size, MAX_RECORDINGS_BYTES)
            selected_members[RECORDINGS_FILE] = info
        for path, info in (selected_members | {DEFINITION_FILE: members[DEFINITION_FILE]}).items():
            _check_member(info)
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(info) as source, (directory / path).open("wb") as destination:
                shutil.copyfileobj(source, destination)


@contextmanager
def _open_zip(data: bytes) -> Iterator[tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]]:
    """Yield the zip, and its members by normalized path relative to the outermost assistant.toml."""
    check_size("the zip", len(data), MAX_FILE_BYTES)
    if data.count(DIRECTORY_ENTRY_SIGNATURE) > MAX_ZIP_ENTRIES:  # Opening it would parse every entry.
        raise LimitError(f"The zip has more than {MAX_ZIP_ENTRIES:,} entries. Zip only the assistant.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = _select_assistant_members(archive)
            check_size(DEFINITION_FILE, members[DEFINITION_FILE].file_size, MAX_DEFINITION_BYTES)
            _check_member(members[DEFINITION_FILE])
            yield archive, members
    except zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError:
        raise FileError("This file is not a zip, or is damaged. Export the assistant again.") from None


def _read_definition_bytes(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo]) -> bytes:
    with archive.open(members[DEFINITION_FILE]) as source:
        return source.read(MAX_DEFINITION_BYTES)  # An unlimited read would trust the declared size.


def _select_assistant_members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members = {normalize_path(_decode_member_name(info)): info for info in archive.infolist()}
    paths = sorted(
        (path for path in members if path.rpartition("/")[2] == DEFINITION_FILE),
        key=lambda path: path.count("/"),
    )
    if not paths:
        raise FileError(f"This zip has no {DEFINITION_FILE}, so it is not an assistant. Choose another file.")
    if paths[1:] and paths[0].count("/") == paths[1].count("/"):
        raise FileError("This zip holds several assistants. Zip each one separately.")
    prefix = paths[0].removesuffix(DEFINITION_FILE)
    return {path.removeprefix(prefix): info for path, info in members.items() if path.startswith(prefix)}


def _decode_member_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so, and `zipfile` then decodes them as CP437."""
    try:
        return info.filename if info.flag_bits & UTF8_NAME_FLAG else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _check_member(info: zipfile.ZipInfo) -> None:
    # With another method, one read can decompress far more than the member's declared size.
    is_supported = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if info.flag_bits & ENCRYPTED_FLAG or not is_supported:
        raise FileError("This zip has a password or an unusual compression. Zip it again with the defaults.")
