"""Load the Python files that a user drops into a directory, and load each again when it changes."""

import hashlib
import sys
import threading
import time
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from agent.text.truncation import truncate_text

LOAD_TIMEOUT_SECONDS = 15
SHORT_LOAD_TIMEOUT_SECONDS = 0.2  # Applies with wait=False, and is enough for a typical file.
MAX_ERROR_CHARACTERS = 500

# Receives a module and its path. Returns its items, and an error message for each invalid one.
type Collector[Item] = Callable[[ModuleType, Path], tuple[list[Item], list[str]]]


class SourceFile[Item]:
    """One version of a file. It loads on its own thread, so a file that hangs blocks no caller.

    Attributes:
        path: The Python source file.
        version: Its modification time in nanoseconds and its size in bytes.
        module_name: Its key in `sys.modules`.
        digest: A hash of its content, once it has loaded.
        items: What the file defines, such as tools. Empty until it has loaded.
        load_errors: Messages for the user, including one while the file is still loading.
    """

    def __init__(self, path: Path, version: tuple[int, int], collect_items: Collector[Item]) -> None:
        self.path, self.version = path, version
        self.module_name = f"thoughtline_{path.parent.name}_{path.stem}"
        self.digest = ""
        self.items: list[Item] = []
        self.load_errors = [f"{path.name} is still loading. Move slow module-level code into its functions."]
        self._start_time = time.monotonic()
        self._thread = threading.Thread(
            target=self._load_items, args=(collect_items,), name=f"load-{path.name}", daemon=True
        )
        self._thread.start()

    def wait_until_loaded(self, timeout: float) -> None:
        """Block until the file has loaded, or until `timeout` seconds after loading started."""
        self._thread.join(max(0, self._start_time + timeout - time.monotonic()))

    def _load_items(self, collect_items: Collector[Item]) -> None:
        try:
            source = self.path.read_bytes()
            self.digest = hashlib.sha256(source).hexdigest()
            self.items, messages = collect_items(
                _execute_module(self.module_name, self.path, source), self.path
            )
            self.load_errors = [f"{self.path.name}: {message}" for message in messages]
        except (Exception, SystemExit) as error:
            cause = format_source_error(error, str(self.path))
            self.load_errors = [f"{self.path.name} did not load. {cause}. Fix the file."]


class SourceFileRegistry[Item]:
    """The loaded files, by path, from which `collect_items` extracts the items. It is thread-safe."""

    def __init__(self, collect_items: Collector[Item]) -> None:
        self._collect_items = collect_items
        self._files: dict[Path, SourceFile[Item]] = {}
        self._lock = threading.Lock()

    def load_files(self, directory: Path, wait: bool) -> list[SourceFile[Item]]:
        """Return the current files in name order, executing only those that are new or changed.

        Args:
            directory: Its Python files are loaded, unless their names start with "_" or ".".
            wait: Whether a file gets LOAD_TIMEOUT_SECONDS to load, or only SHORT_LOAD_TIMEOUT_SECONDS.
        """
        files = []
        with self._lock:
            for path in sorted(directory.glob("[!_.]*.[pP][yY]")):
                try:
                    stat_result = path.stat()
                except OSError:  # An editor is replacing the file.
                    continue
                version = (stat_result.st_mtime_ns, stat_result.st_size)
                if path not in self._files or self._files[path].version != version:
                    self._files[path] = SourceFile(path, version, self._collect_items)
                files.append(self._files[path])
        for file in files:
            file.wait_until_loaded(LOAD_TIMEOUT_SECONDS if wait else SHORT_LOAD_TIMEOUT_SECONDS)
        return files

    def close(self) -> None:
        """Release every file and its module. A later `load_files` executes the files again."""
        with self._lock:
            for file in self._files.values():
                sys.modules.pop(file.module_name, None)
            self._files.clear()


def format_source_error(error: BaseException, file_name: str) -> str:
    """Return the type and message of an exception in a user's code.

    Args:
        error: The exception, whose message is truncated to MAX_ERROR_CHARACTERS.
        file_name: The path of the user's file. Its innermost line in the traceback is named.
    """
    frames = traceback.extract_tb(error.__traceback__)
    line_numbers = [frame.lineno for frame in frames if frame.filename == file_name]
    location = f" (line {line_numbers[-1]})" if line_numbers else ""  # A SyntaxError names its own line.
    return f"{type(error).__name__}: {truncate_text(str(error), MAX_ERROR_CHARACTERS)}{location}"


def _execute_module(name: str, path: Path, source: bytes) -> ModuleType:
    # Last on sys.path, so that a file can import its siblings but never shadows a library.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec = spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec
    module = module_from_spec(spec)
    sys.modules[name] = module
    # An import would use cached bytecode, which misses a second edit within the same second.
    exec(compile(source, path, "exec"), vars(module))
    return module
