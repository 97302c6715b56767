"""A chat's attachments: an index per content hash, and a record per file name."""

import hashlib
import re
import tempfile
import time
import unicodedata
from pathlib import Path, PurePath

from agent import tables
from agent.attachments.records import list_attachments
from agent.attachments.schema import Attachment, AttachmentContents, AttachmentKind, ProgressCallback
from agent.errors import FileError, LimitError
from agent.text.file_decoding import check_file_size

__all__ = [
    "ATTACHMENT_SUFFIXES",
    "MAX_FILES",
    "Attachment",
    "attach_file",
    "detach_file",
    "list_attachments",
    "sanitize_file_name",
]

SUFFIXES_BY_KIND: dict[AttachmentKind, tuple[str, ...]] = {
    "document": (".pdf", ".docx", ".html", ".htm", ".md", ".markdown", ".txt"),
    "table": (*tables.TABLE_SUFFIXES, ".parquet"),
    "database": (".sqlite", ".sqlite3", ".db"),
}
ATTACHMENT_SUFFIXES = tuple(suffix for suffixes in SUFFIXES_BY_KIND.values() for suffix in suffixes)
MAX_FILES = 100


def attach_file(
    directory: Path,
    name: str,
    source: Path | bytes,
    on_progress: ProgressCallback = lambda _: None,
    keep_source: bool = False,
) -> Attachment:
    """Index a file and add it to a chat, replacing any attachment with the same name.

    Args:
        directory: The chat's files directory, which is created if it is missing.
        name: The file name, whose suffix selects the parser. Any directory part is removed.
        source: The file's path or its content.
        on_progress: The progress callback, which receives the completed fraction, from 0 to 1.
        keep_source: Whether to keep a copy of the file, so that the chat can become an assistant.

    Raises:
        FileError: The file is unreadable, empty, corrupt, encrypted or of an unsupported type.
        LimitError: The file exceeds a size limit, or the chat has MAX_FILES attachments.
    """
    name = sanitize_file_name(name)
    suffix = PurePath(name).suffix.lower()
    kind = _get_attachment_kind(name, suffix)
    previous_attachments = list_attachments(directory)
    if sum(existing.name != name for existing in previous_attachments) >= MAX_FILES:
        raise LimitError(f"A chat can have at most {MAX_FILES} files. Remove one, or start a new chat.")
    try:
        data = _read_source(name, source, kind)
        index_name = f"{hashlib.sha256(data).hexdigest()[:32]}{suffix}.index"
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory) as staging_directory:
            contents: AttachmentContents | None = next(
                (existing for existing in previous_attachments if existing.index == index_name), None
            )
            if contents is None:
                contents = _build_index(kind, name, data, Path(staging_directory, "new.index"), on_progress)
                Path(staging_directory, "new.index").replace(directory / index_name)
            metadata = {"name": name, "kind": kind, "index": index_name, "attached_at": time.time()}
            attachment = Attachment.model_validate(dict(contents) | metadata | {"directory": directory})
            if keep_source and not attachment.source_path.exists():
                Path(staging_directory, "source").write_bytes(data)
                Path(staging_directory, "source").replace(attachment.source_path)
            Path(staging_directory, "record").write_text(attachment.model_dump_json(), encoding="utf-8")
            Path(staging_directory, "record").replace(_get_record_path(directory, name))
    except OSError as error:
        raise FileError(
            f"Could not attach {name}: {error.strerror or error}. Check the path and the free disk space."
        ) from None
    _delete_unused_indexes(directory, previous_attachments)
    on_progress(1)
    return attachment


def detach_file(directory: Path, name: str) -> None:
    """Remove an attachment, and its index unless another attachment shares it.

    Args:
        directory: The chat's files directory.
        name: The attachment's name. An unknown name is ignored.
    """
    previous_attachments = list_attachments(directory)
    _get_record_path(directory, sanitize_file_name(name)).unlink(missing_ok=True)
    _delete_unused_indexes(directory, previous_attachments)


def sanitize_file_name(name: str) -> str:
    """Return the attachment name for the path `name`: its last component, in NFC and printable."""
    base_name = unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1])
    return "".join(character if character.isprintable() else " " for character in base_name).strip()[-200:]


def _get_record_path(directory: Path, name: str) -> Path:
    return directory / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.attachment"


def _get_attachment_kind(name: str, suffix: str) -> AttachmentKind:
    for kind, suffixes in SUFFIXES_BY_KIND.items():
        if suffix in suffixes:
            return kind
    raise FileError(f"{name} has an unsupported file type. Use {', '.join(ATTACHMENT_SUFFIXES)}.")


def _read_source(name: str, source: Path | bytes, kind: AttachmentKind) -> bytes:
    if isinstance(source, Path):
        from agent.attachments.sqlite_index import read_snapshot

        check_file_size(name, source.stat().st_size)
        source = read_snapshot(name, source) if kind == "database" else source.read_bytes()
    check_file_size(name, len(source))
    if not source:
        raise FileError(f"{name} is empty. Check that it was saved, and attach it again.")
    return source


def _build_index(
    kind: AttachmentKind, name: str, data: bytes, index_path: Path, on_progress: ProgressCallback
) -> AttachmentContents:
    on_progress(0)
    if kind == "document":
        from agent.attachments.document_index import build_index
    elif kind == "table":
        from agent.attachments.table_index import build_index
    else:
        from agent.attachments.sqlite_index import build_index
    return build_index(name, data, index_path, on_progress)


def _delete_unused_indexes(directory: Path, previous_attachments: list[Attachment]) -> None:
    used_indexes = {file.index for file in list_attachments(directory)}
    for file in previous_attachments:
        if file.index not in used_indexes:
            file.index_path.unlink(missing_ok=True)
            file.source_path.unlink(missing_ok=True)
