"""Validate one server's entry in mcp.json, and expand its variables."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from agent.errors import SettingsError
from agent.text.redaction import MIN_SECRET_CHARACTERS

VARIABLE_PATTERN = re.compile(r"\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}")
SECRET_NAME_PATTERN = re.compile(r"key|token|secret|pass|auth|cookie|(?<![a-z])pin", re.IGNORECASE)
FLAG_VALUES = ("true", "false", "none", "enabled", "disabled")
MIN_NAMED_SECRET_CHARACTERS = 4  # For a value whose name matches SECRET_NAME_PATTERN.


class ServerConfig(BaseModel):
    """How to start or reach one MCP server.

    Attributes:
        command: The program, or a whole command line, of a stdio server.
        args: The program's arguments.
        cwd: The program's working directory.
        env: The program's additional environment variables.
        url: The endpoint of a streamable HTTP server, in place of `command`.
        headers: Sent with each HTTP request.
        type: The transport's name, which is read only to reject "sse".
        timeout: The maximum duration of one tool call, in seconds.
        disabled: Whether to keep the entry without starting the server.
        expanded_variables: The value that each ${NAME} expanded to, by name.
        error_message: Why the entry is invalid, or "" if it is valid.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = []
    cwd: str = ""
    env: dict[str, str] = {}
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: str = ""
    timeout: float = Field(default=60, gt=0)
    disabled: bool = False
    expanded_variables: dict[str, str] = {}
    error_message: str = ""

    def compute_fingerprint(self) -> str:
        """Return a hash of the server's identity. It is stored and covers secrets, so it uses PBKDF2."""
        paths = [os.path.join(self.cwd, argument) for argument in (self.command, *self.args)]
        files = [os.path.abspath(path) for path in paths if os.path.exists(path)]
        identity = [self.command, self.args, self.cwd, files, self.env, self.url, self.headers]
        text = json.dumps(identity, sort_keys=True)
        return hashlib.pbkdf2_hmac("sha256", text.encode(), b"mcp", 20_000, dklen=8).hex()

    def collect_secrets(self) -> dict[str, str]:
        """Return a placeholder for each secret, in each encoding that a server might echo."""
        pairs = [*self.env.items(), *self.headers.items()]
        pairs += [
            (name, value)
            for name, value in self.expanded_variables.items()
            if SECRET_NAME_PATTERN.search(name)
        ]
        pairs += [(name, value.partition(" ")[2]) for name, value in self.headers.items()]  # After "Bearer".
        for text in (self.url, *self.env.values(), *self.args):
            pairs += [("password", password) for password in re.findall(r"://[^/:@]*:([^/]+)@", text)]
        pairs += re.findall(r"[?&]([^=&]+)=([^&]+)", self.url)
        options = re.findall(r"(?:^|\n)--([\w-]+)[=\n](?!-)(.+)", "\n".join(self.args))
        pairs += [(name, value) for name, value in options if SECRET_NAME_PATTERN.search(name)]
        return {
            encoded_value: f"[value of {name}]"
            for name, value in pairs
            if _should_redact_value(name, value)
            for encoded_value in (
                value,
                unquote(value),
                quote(value, safe=""),
                json.dumps(value)[1:-1],
                json.dumps(value, ensure_ascii=False)[1:-1],
            )
        }


def parse_server_config(entry: object, variables: Mapping[str, str]) -> ServerConfig:
    """Return a server's config. An invalid entry sets `error_message`, so that other servers still start.

    Args:
        entry: The server's unvalidated JSON value in mcp.json.
        variables: The values for ${NAME} references.
    """
    expanded_variables: dict[str, str] = {}
    try:
        if not isinstance(entry, dict):
            raise SettingsError('Its entry must be an object with a "command" or a "url".')
        if entry.get("disabled") is True:
            return ServerConfig(disabled=True)
        fields = {
            key: _expand_variables(value, variables, expanded_variables)
            for key, value in entry.items()
            if value is not None
        }
        config = ServerConfig.model_validate(fields | {"expanded_variables": expanded_variables})
        _validate_transport(config)
    except ValidationError as error:
        detail = error.errors()[0]
        return ServerConfig(error_message=f'Its "{detail["loc"][0]}" is not valid. {detail["msg"]}.')
    except SettingsError as error:
        return ServerConfig(error_message=str(error))
    return config


def _should_redact_value(name: str, value: str) -> bool:
    # Redacting a short value, such as "1" or "debug", would corrupt unrelated text.
    min_length = MIN_NAMED_SECRET_CHARACTERS if SECRET_NAME_PATTERN.search(name) else MIN_SECRET_CHARACTERS
    return len(value) >= min_length and value.lower() not in FLAG_VALUES


def _validate_transport(config: ServerConfig) -> None:
    if bool(config.command.strip()) == bool(config.url):
        raise SettingsError('Its entry must have either a "command" or a "url". Set exactly one.')
    if config.url and not re.match(r"https?://[^/\s]", config.url, re.IGNORECASE):
        raise SettingsError('Its "url" must begin with https:// or http:// and a host.')
    if config.type.lower() == "sse":
        raise SettingsError(
            'Its "type" is "sse", which is not supported. Set "url" to its streamable HTTP endpoint '
            'and remove "type".'
        )


def _expand_variables(
    value: object, variables: Mapping[str, str], expanded_variables: dict[str, str]
) -> object:
    def resolve_variable(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        if name in variables:
            return expanded_variables.setdefault(name, variables[name])
        if default is None:
            raise SettingsError(f"It uses the variable {name}, which is not set. Set it and restart.")
        return str(default)

    match value:
        case str():
            return VARIABLE_PATTERN.sub(
                resolve_variable, os.path.expanduser(value) if value.startswith("~/") else value
            )
        case list():
            return [_expand_variables(item, variables, expanded_variables) for item in value]
        case dict():
            # Environment variables are strings, but users write DEBUG: true.
            items = (
                (key, json.dumps(item) if isinstance(item, bool) else item) for key, item in value.items()
            )
            return {key: _expand_variables(item, variables, expanded_variables) for key, item in items}
    return value
