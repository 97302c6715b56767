"""The index of an assistant's files. It is built once, and every chat reads it in place."""

import json
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from cachetools import TTLCache
from filelock import FileLock

from agent.attachments import attach_file, detach_file, list_attachments, sanitize_file_name
from agent.errors import FileError, LimitError, ThoughtlineError
from agent.runtime.assistants.directory import MAX_FILES_BYTES, Assistant, check_size, compute_key
from agent.settings import Settings
from agent.settings.files import write_private_file
from agent.workspace import get_index_directory

MANIFEST_FILE = "manifest.json"  # The size and modification time of each indexed file, by name.
REJECTION_TTL_SECONDS = 120  # The cause may pass, as a full disk does.

FileProgressCallback = Callable[[str, float], None]  # Receives a file's name and its completed fraction.

_rejections: TTLCache[tuple[Path, str], ThoughtlineError] = TTLCache(256, REJECTION_TTL_SECONDS)
_rejections_lock = threading.Lock()


def ignore_progress(name: str, fraction: float) -> None:
    """The `FileProgressCallback` that shows nothing."""


def index_assistant(
    settings: Settings, assistant: Assistant, on_progress: FileProgressCallback = ignore_progress
) -> None:
    """Index the files that are new or changed. If none is, no file's content is read.

    Args:
        settings: The configuration, which supplies the home directory.
        assistant: The assistant whose files are listed.
        on_progress: The progress callback.

    Raises:
        FileError: If a file is missing, unreadable or corrupt.
        LimitError: If a file, or their total size, exceeds a limit.
    """
    update_index(get_index_directory(settings, assistant.key), assistant.locate_files(), on_progress)


def update_index(directory: Path, paths: Mapping[str, Path], on_progress: FileProgressCallback) -> None:
    """Make an index hold exactly the given files. After a failure, a later call completes it.

    Args:
        directory: The index directory.
        paths: The files, by their path within the assistant.
        on_progress: The progress callback.

    Raises:
        FileError: If a file is unreadable or corrupt, or the index cannot be written.
        LimitError: If a file, or their total size, exceeds a limit.
    """
    paths = {sanitize_file_name(relative_path): path for relative_path, path in paths.items()}
    try:
        stats = {name: path.stat() for name, path in paths.items()}
        check_size("all its files", sum(stat.st_size for stat in stats.values()), MAX_FILES_BYTES)
        versions = {name: f"{stat.st_size} {stat.st_mtime_ns}" for name, stat in stats.items()}
        if _read_manifest(directory) == versions:
            return
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(directory / "index.lock"):
            manifest = _read_manifest(directory)
            for name in manifest.keys() - paths.keys():
                detach_file(directory, name)
                del manifest[name]
            for name in (name for name in paths if manifest.get(name) != versions[name]):
                # Marked first, so that an interruption leaves the file to be indexed again or removed.
                _write_manifest(directory, manifest | {name: ""})
                _attach_unless_rejected(directory, name, paths[name], versions[name], on_progress)
                manifest[name] = versions[name]
            _write_manifest(directory, versions)
    except OSError as error:
        raise FileError(
            f"Could not index the assistant's files: {error.strerror}. Check them and the free disk space."
        ) from None


def _attach_unless_rejected(
    directory: Path, name: str, path: Path, version: str, on_progress: FileProgressCallback
) -> None:
    """The page checks the index at every click, and must not parse a large, damaged file each time."""
    with _rejections_lock:
        rejection = _rejections.get((path, version))
    if rejection:
        raise type(rejection)(str(rejection))
    try:
        attach_file(directory, name, path, partial(on_progress, name))
    except (FileError, LimitError) as error:
        with _rejections_lock:
            _rejections[path, version] = type(error)(str(error))  # Without the frames that hold the file.
        raise


def compute_files_digest(directory: Path) -> str:
    """Return a digest of the name and content of each file in the index `directory`."""
    return compute_key(ascii(sorted((file.name, file.index) for file in list_attachments(directory))))


def _read_manifest(directory: Path) -> dict[str, str]:
    try:
        manifest: dict[str, str] = json.loads((directory / MANIFEST_FILE).read_bytes())
    except FileNotFoundError, ValueError:
        return {}
    return manifest


def _write_manifest(directory: Path, manifest: dict[str, str]) -> None:
    write_private_file(directory / MANIFEST_FILE, json.dumps(manifest))
