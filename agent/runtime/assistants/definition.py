"""The contents of assistant.toml. It may come from anyone, so it is validated as untrusted input."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator

from agent import limits
from agent.attachments import ATTACHMENT_SUFFIXES, MAX_FILES, sanitize_file_name
from agent.errors import FileError, InputError
from agent.text.file_decoding import decode_text
from agent.text.formatting import escape_control_characters
from agent.text.truncation import truncate_to_line
from agent.values import Provider

DEFINITION_FILE = "assistant.toml"
MAX_NAME_CHARACTERS = 80
MAX_QUESTIONS = 100
MAX_TOOLS = 500
MAX_FILE_NAME_BYTES = 255
MAX_KEY_NESTING_COST = 10_000_000  # tomllib takes time and memory quadratic in the parts of a dotted key.

type Identifier = Annotated[str, StringConstraints(max_length=300)]
type Question = Annotated[str, StringConstraints(max_length=limits.MAX_QUESTION_CHARACTERS)]


class AssistantDefinition(BaseModel):
    """The fields of assistant.toml, which docs/assistants.md describes. None can hold a key or code."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=MAX_NAME_CHARACTERS)
    instructions: str = Field("", max_length=limits.MAX_INSTRUCTIONS_CHARACTERS)
    files: tuple[Identifier, ...] = Field((), max_length=MAX_FILES)
    tools: tuple[Identifier, ...] | None = Field(None, max_length=MAX_TOOLS)
    strategies: tuple[Identifier, ...] = Field((), max_length=limits.MAX_COLUMNS)
    max_steps: int | None = Field(None, ge=1, le=limits.MAX_STEPS)
    questions: tuple[Question, ...] = Field((), max_length=MAX_QUESTIONS)
    provider: Provider | None = None
    model: Identifier = ""

    @property
    def model_name(self) -> str:
        """The provider and model as `parse_model` reads them, or "" if neither is set."""
        if not self.provider or self.model.lower().startswith(f"{self.provider}:"):
            return self.model
        return f"{self.provider}:{self.model}".removesuffix(":")

    def map_text(self, transform: Callable[[str], str]) -> AssistantDefinition:
        """Return a copy with `transform` applied to each field of free text."""
        changes = {
            "name": transform(self.name)[:MAX_NAME_CHARACTERS],
            "instructions": transform(self.instructions),
            "questions": tuple(map(transform, self.questions)),
            "model": transform(self.model),
        }
        return self.model_copy(update=changes)

    @field_validator("name", mode="before")
    @classmethod
    def _normalize_name(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return escape_control_characters(unicodedata.normalize("NFC", " ".join(value.split())))

    @field_validator("provider", mode="before")
    @classmethod
    def _normalize_provider(cls, value: object) -> object:
        return value.strip().lower() or None if isinstance(value, str) else value

    @field_validator("tools", "strategies", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        return value.split(",") if isinstance(value, str) else value

    @field_validator("files", "questions", mode="before")
    @classmethod
    def _split_lines(cls, value: object) -> object:
        return value.splitlines() if isinstance(value, str) else value

    @field_validator("tools", "strategies", "questions")
    @classmethod
    def _drop_blank_items(cls, items: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return items and tuple(filter(None, items))

    @field_validator("model", "strategies")
    @classmethod
    def _reject_model_path(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if re.search(r"\.gguf|,", value if isinstance(value, str) else " ".join(value), re.IGNORECASE):
            raise ValueError("It cannot name a model file, or hold a comma inside an item")
        return value

    @field_validator("files")
    @classmethod
    def _normalize_files(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
        paths = tuple(dict.fromkeys(map(_normalize_file_path, filter(None, paths))))
        names = [sanitize_file_name(path).casefold() for path in paths]
        if duplicate_name := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"Two files are named {duplicate_name}")
        if any(other.casefold().startswith(f"{path.casefold()}/") for path in paths for other in paths):
            raise ValueError("One file is listed as the directory of another")
        return paths


def _normalize_file_path(text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    # On Windows, a later component such as "C:" would also replace the directory.
    if path.is_absolute() or any(part == ".." or PureWindowsPath(part).drive for part in path.parts):
        raise ValueError(f"{text} is outside the assistant's directory, which must hold all its files")
    if path.suffix.lower() not in ATTACHMENT_SUFFIXES or "\0" in text:
        raise ValueError(f"{text} must be a file that ends in {', '.join(ATTACHMENT_SUFFIXES)}")
    if any(len(part.encode()) > MAX_FILE_NAME_BYTES for part in path.parts):
        raise ValueError(f"{text} has a name of more than {MAX_FILE_NAME_BYTES} bytes")
    return str(path)


def validate_definition(values: Mapping[str, Any]) -> AssistantDefinition:
    """Return the definition that has `values`, by field name.

    Raises:
        InputError: If a field is missing, unknown or invalid. The message never quotes a key.
    """
    try:
        return AssistantDefinition.model_validate(values)
    except ValidationError as error:
        details = error.errors()[0]
        field = truncate_to_line(str(details["loc"][0]), MAX_NAME_CHARACTERS)
        if details["type"] == "extra_forbidden":
            raise InputError(
                f"An assistant has no field {field}, and never holds a key, a base URL, code or a command. "
                f"Remove it. The fields are {', '.join(AssistantDefinition.model_fields)}."
            ) from None
        if field == "name" and details["type"] in ("missing", "string_too_short"):
            raise InputError("The assistant has no name. Give it one.") from None
        problem = details["msg"].removeprefix("Value error, ").replace(" after validation", "")
        problem = problem.replace("Tuple", "The list").replace("tuple", "list")
        raise InputError(f"The assistant's field {field} is not valid. {problem}. Correct it.") from None


def parse_definition(data: bytes) -> AssistantDefinition:
    """Return the definition in `data`, the content of an assistant.toml.

    Raises:
        FileError: If it is not TOML.
        InputError: If a field is missing, unknown or invalid.
    """
    text = decode_text(DEFINITION_FILE, data) if data else ""
    if sum(line.count(".") ** 2 for line in text.split("\n")) > MAX_KEY_NESTING_COST:
        raise FileError(f"{DEFINITION_FILE} is not valid: its lines hold thousands of dots. Shorten them.")
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(f"{DEFINITION_FILE} is not valid TOML: {error}. Correct it.") from None
    return validate_definition({_normalize_key(key): value for key, value in values.items()})


def serialize_definition(definition: AssistantDefinition, previous_data: bytes = b"") -> str:
    """Return the text of an assistant.toml.

    Args:
        definition: The fields. Those that have their default are omitted.
        previous_data: The file being replaced, whose comments and unchanged fields are kept as they are.

    Raises:
        ThoughtlineError: If `previous_data` is not valid, as after a concurrent edit.
    """
    import tomlkit

    if previous_data:
        parse_definition(previous_data)
    document = tomlkit.parse(decode_text(DEFINITION_FILE, previous_data) if previous_data else "")
    values = definition.model_dump(mode="json", exclude_defaults=True)
    for key in [key for key in document if key not in values]:
        del document[key]
    for key, value in values.items():
        if document.get(key) == value:
            continue
        if isinstance(value, list):
            array = tomlkit.array().multiline(key in ("files", "questions"))
            array.extend(value)
            document[key] = array
        elif isinstance(value, str) and "\n" in value and "\r" not in value:
            document[key] = tomlkit.string(f"\n{value}\n", multiline=True)
        else:
            document[key] = value
    return tomlkit.dumps(document)


def _normalize_key(key: str) -> str:
    return re.sub("[ -]", "_", key.strip().lower())
