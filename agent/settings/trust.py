"""Directory trust: which settings a file in the current directory may set, and the user's consent."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent.errors import SettingsError
from agent.settings.files import ENV_PREFIX, read_environment, read_toml, resolve_home, write_private_file

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
TRUST_FILE = "trusted.json"
# An allowlist, so that a new setting needs trust until it is known to be harmless.
HARMLESS_SETTINGS = frozenset(
    {
        *("provider", "model", "api_key", "protocol", "max_steps", "max_tokens", "temperature"),
        *("context_tokens", "model_timeout", "tool_timeout", "threads", "tools", "enable_tool_creation"),
        *("shared", "debug"),
    }
)
WIKIPEDIA_LANGUAGE_PATTERN = re.compile(r"simple|[a-z]{2,3}(-[a-z]+)*", re.IGNORECASE)

SettingValues = Mapping[str, Any]  # One file's settings, by name.


def find_untrusted_settings(path: Path, values: SettingValues) -> list[str]:
    """Return the names of a file's settings that require trust and whose current values are untrusted.

    Args:
        path: The absolute path of the file, under which trust is recorded.
        values: The file's settings, whose digests are compared with the recorded ones.

    Raises:
        SettingsError: If the trust file is unreadable.
    """
    digests = _compute_digests(path, values)
    if not digests or _is_always_trusted(path.parent):
        return []
    trusted_digests = _read_trust_file().get(str(path), {})
    return [name for name, digest in digests.items() if trusted_digests.get(name) != digest]


def trust_settings(files: Mapping[Path, SettingValues]) -> dict[Path, list[str]]:
    """Trust the current values in `files`, and return the names of the trusted settings by file path.

    Raises:
        SettingsError: If the trust file cannot be read or written.
    """
    digests_by_path = {path: _compute_digests(path, values) for path, values in files.items()}
    trust_entries = _read_trust_file() | {str(path): digests for path, digests in digests_by_path.items()}
    _write_trust_file({path: digests for path, digests in trust_entries.items() if digests})
    return {path: list(digests) for path, digests in digests_by_path.items() if digests}


def build_trust_error(path: Path, names: list[str]) -> SettingsError:
    """Return the error that explains how to trust a settings file.

    Args:
        path: The untrusted file.
        names: The names of the file's settings that need trust. Their values may be secrets, and are not
            shown.
    """
    return SettingsError(
        f"{path} sets {', '.join(names)}, which can run code or send your data elsewhere, and is not "
        "trusted with these values. Read the file. If you trust it, run `thoughtline trust` in "
        f"{path.parent}; otherwise work in another directory."
    )


def describe_untrusted_url(file_name: str) -> str:
    """Return the warning for a run whose base URL was set by the untrusted file `file_name`."""
    return (
        f"The base URL is set in {file_name}, which is not trusted, so it gets no memories and only a key "
        "from that file. To trust it, read the file and run `thoughtline trust` in its directory."
    )


def read_streamlit_files(directory: Path) -> dict[Path, SettingValues]:
    """Return the settings of Streamlit's files in `directory`, by path, except the theme.

    They need trust: Streamlit copies secrets.toml into the environment, and config.toml can name other
    secrets files.

    Raises:
        SettingsError: If a file is unreadable or not valid TOML.
    """
    paths = directory / ".streamlit/secrets.toml", directory / ".streamlit/config.toml"
    # The prefix keeps these names apart from HARMLESS_SETTINGS.
    return {
        path: {f"{path.stem}.{name}": value for name, value in read_toml(path).items() if name != "theme"}
        for path in paths
    }


def check_streamlit_files() -> None:
    """Check that Streamlit's files in the current directory are trusted.

    Call this before Streamlit loads its secrets, which could change the path of the trust file.

    Raises:
        SettingsError: If one of them is untrusted or unreadable.
    """
    directory = Path.cwd()
    # Streamlit's per-user files are in ~/.streamlit.
    if not _is_always_trusted(directory) and directory != Path.home().resolve():
        for path, values in read_streamlit_files(directory).items():
            if names := find_untrusted_settings(path, values):
                raise build_trust_error(path, names)


def _compute_digests(path: Path, values: SettingValues) -> dict[str, str]:
    restricted_values = {name: value for name, value in values.items() if not _is_harmless(path, name, value)}
    if "base_url" in restricted_values:  # The provider determines which API key is sent to it.
        restricted_values["base_url"] = [restricted_values["base_url"], values.get("provider")]
    return {
        name: hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
        for name, value in restricted_values.items()
    }


def _is_harmless(path: Path, name: str, value: object) -> bool:
    if name != "wikipedia":
        return name in HARMLESS_SETTINGS
    source = str(value).strip()
    if WIKIPEDIA_LANGUAGE_PATTERN.fullmatch(source):
        return True
    is_file_name = "://" not in source and source.isprintable() and not source.startswith("~")
    return is_file_name and (path.parent / source).resolve().is_relative_to(path.parent)


def _is_always_trusted(directory: Path) -> bool:
    """Code already runs from the repository, and from the user's data directory."""
    return directory in (REPOSITORY_ROOT, _get_trust_path().parent.resolve())


def _get_trust_path() -> Path:
    """Ignore files in the current directory, which could otherwise declare themselves trusted."""
    return resolve_home(read_environment().get(f"{ENV_PREFIX}HOME")) / TRUST_FILE


def _read_trust_file() -> dict[str, dict[str, str]]:
    path = _get_trust_path()
    try:
        return {name: dict(digests) for name, digests in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except OSError, ValueError, TypeError, AttributeError:
        raise SettingsError(f"Could not read {path}. Delete it, then run `thoughtline trust`.") from None


def _write_trust_file(trust_entries: dict[str, dict[str, str]]) -> None:
    path = _get_trust_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_private_file(path, json.dumps(trust_entries, indent=2))
    except OSError as error:
        raise SettingsError(f"Could not write {path} ({error.strerror}). Check its directory.") from None
