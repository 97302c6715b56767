"""Read mcp.json, and add or remove one server while preserving the rest of the file."""

import json
import os
import re
import shlex
import threading
from collections import Counter
from pathlib import Path
from typing import Any

from agent.errors import InputError, SettingsError
from agent.settings.files import write_private_file
from agent.values import Json

CONFIG_FILE_NAME = "mcp.json"
SECTION_KEYS = ("mcpServers", "servers")
EXAMPLE_DOCUMENT = '{"mcpServers": {"NAME": {"command": "...", "args": ["..."]}}}'
ASSIGNMENT_PATTERN = re.compile(r"""\s*(?:export )?([\w.-]+)\s*[=:]\s*(["']?)(.*?)\2\s*""")

_edit_lock = threading.Lock()


def read_server_entries(home: Path) -> Json:
    """Return each server's unvalidated entry in the mcp.json of `home`, by name.

    Raises:
        SettingsError: The file is unreadable, is not JSON or has the wrong structure.
    """
    document = _read_document(home)
    if document and not document.keys() & set(SECTION_KEYS):
        raise SettingsError(f'{CONFIG_FILE_NAME} has no "mcpServers". Use this structure: {EXAMPLE_DOCUMENT}')
    return _collect_entries(document)


def add_server(home: Path, name: str, target: str, variables: str = "") -> None:
    """Add a server to mcp.json, creating the file if necessary.

    Args:
        home: The directory of mcp.json.
        name: The key of the new entry.
        target: A command line, or an http(s) URL.
        variables: NAME=value lines: environment variables for a command, or headers for a URL.

    Raises:
        InputError: An argument is invalid, or `name` is already used.
        SettingsError: The file cannot be read or written.
    """
    name, entry = name.strip(), _build_entry(target.strip(), variables)
    if not name:
        raise InputError("The server name is empty. Enter a name, such as files.")
    with _edit_lock:
        document = _read_document(home)
        if name in _collect_entries(document):
            raise InputError(f"There is already a server named {name}. Choose another name.")
        section = next((section for section in SECTION_KEYS if section in document), SECTION_KEYS[0])
        document.setdefault(section, {})[name] = entry
        _write_document(home, document)


def remove_server(home: Path, name: str) -> None:
    """Remove a server from mcp.json.

    Args:
        home: The directory of mcp.json.
        name: The key of the entry. An unknown name is not an error.

    Raises:
        SettingsError: The file cannot be read or written.
    """
    with _edit_lock:
        document = _read_document(home)
        for section in SECTION_KEYS:
            document.get(section, {}).pop(name, None)
        _write_document(home, document)


def split_command(command_line: str) -> list[str]:
    """Split `command_line` into a program and its arguments, with shell quoting.

    Raises:
        InputError: A quotation mark is not closed.
    """
    try:
        # On Windows a backslash is a path separator, not an escape.
        return shlex.split(command_line.replace("\\", "\\\\") if os.name == "nt" else command_line)
    except ValueError:
        raise InputError("The command has a quotation mark that is not closed. Close it.") from None


def _build_entry(target: str, variables: str) -> Json:
    pairs = {}
    for line_number, line in enumerate(variables.splitlines(), 1):
        if assignment := ASSIGNMENT_PATTERN.fullmatch(line):
            pairs[assignment[1]] = assignment[3]
        elif line.strip():
            raise InputError(f"Write line {line_number} of the variables or headers as NAME=value.")
    if re.match(r"https?://", target, re.IGNORECASE):
        return {"type": "http", "url": target} | ({"headers": pairs} if pairs else {})
    command = split_command(target)
    if not command:
        raise InputError("The command is empty. Enter the command that starts the server, or its URL.")
    return {"command": command[0], "args": command[1:]} | ({"env": pairs} if pairs else {})


def _collect_entries(document: Json) -> Json:
    return {name: entry for section in SECTION_KEYS for name, entry in document.get(section, {}).items()}


def _read_document(home: Path) -> Json:
    try:
        data = (home / CONFIG_FILE_NAME).read_bytes()
        document = json.loads(data, object_pairs_hook=_reject_duplicate_keys)
    except FileNotFoundError:
        return {}
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            return {}
        raise SettingsError(
            f"{CONFIG_FILE_NAME} cannot be read at line {error.lineno}. {_suggest_json_fix(error)}"
        ) from None
    except OSError as error:
        raise SettingsError(
            f"{CONFIG_FILE_NAME} cannot be read ({error.strerror}). Check its permissions."
        ) from None
    except ValueError, RecursionError:
        raise SettingsError(f"{CONFIG_FILE_NAME} is not JSON text. Save it as UTF-8.") from None
    if not isinstance(document, dict) or any(
        not isinstance(document.get(section, {}), dict) for section in SECTION_KEYS
    ):
        raise SettingsError(f"{CONFIG_FILE_NAME} must have this structure: {EXAMPLE_DOCUMENT}")
    return document


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> Json:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise SettingsError(
                f'{CONFIG_FILE_NAME} has the key "{name}" twice in one object. Merge the two, or rename one.'
            )
    return dict(pairs)


def _suggest_json_fix(error: json.JSONDecodeError) -> str:
    prefix, suffix = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if suffix.startswith(("//", "/*", "#")):
        return "JSON has no comments. Remove this one."
    if re.match(r",\s*[}\]]", prefix[-1:] + suffix) or re.match(r",\s*[}\]]", suffix):
        return "Remove the comma before the closing bracket."
    if "escape" in error.msg:
        return "Write each backslash in a path twice."
    if suffix.startswith(("'", "“", "”")):
        return 'Use straight double quotation marks (").'
    return f"{error.msg}. Check its commas, brackets and quotation marks."


def _write_document(home: Path, document: Json) -> None:
    path = (home / CONFIG_FILE_NAME).resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The file may contain API keys.
        write_private_file(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise SettingsError(
            f"{CONFIG_FILE_NAME} was not saved ({error.strerror}). Check that its directory is writable."
        ) from None
