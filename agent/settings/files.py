"""The sources of settings: the environment, and .env, TOML and JSON files."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from platformdirs import user_data_path

from agent.errors import SettingsError

ENV_PREFIX = "THOUGHTLINE_"
DOTENV_FILE = ".env"
TOML_FILE = "thoughtline.toml"


def read_environment() -> dict[str, str]:
    """Return the non-empty environment variables that are settings or API keys."""
    names = (name for name in os.environ if name.startswith(ENV_PREFIX) or "_API_KEY" in name)
    return {name: value for name in names if (value := os.environ[name].strip())}


def read_dotenv(path: Path) -> dict[str, str]:
    """Return the non-empty variables of the .env file at `path`, or {} if it does not exist.

    Raises:
        SettingsError: If the file is unreadable or not UTF-8.
    """
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        # Without interpolation, a "$" in a key is literal, and no line can expand to another API key.
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Could not read {path} ({error}). Save it as UTF-8 text.") from None
    return {name: value.strip() for name, value in values.items() if value and value.strip()}


def read_toml(path: Path) -> dict[str, Any]:
    """Return the contents of the TOML file at `path`, or {} if it does not exist.

    Raises:
        SettingsError: If the file is unreadable or not valid TOML.
    """
    if not path.is_file():
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Could not read {path}: {error}. Correct or remove it.") from None


def extract_api_keys(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the entries of `variables` that are API keys."""
    return {name: value for name, value in variables.items() if "_API_KEY" in name}


def resolve_home(configured_path: str | os.PathLike[str] | None) -> Path:
    """Return the absolute data directory: `configured_path`, or else the platform's default."""
    return Path(configured_path or user_data_path("thoughtline", appauthor=False)).expanduser().absolute()


def write_private_file(path: Path, text: str) -> None:
    """Replace a file atomically with one that only its owner can read.

    Args:
        path: The destination, whose directory must exist.
        text: The content, which is written as UTF-8.

    Raises:
        OSError: If the directory is not writable.
    """
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as temporary_file:
        temporary_file.write(text)
    os.replace(temporary_file.name, path)
