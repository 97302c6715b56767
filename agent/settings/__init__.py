"""Settings, in order of precedence: flags, THOUGHTLINE_* variables, .env, then thoughtline.toml."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from agent import limits
from agent.errors import SettingsError
from agent.providers import PROVIDERS, get_custom_base_url, get_profile
from agent.settings import trust
from agent.settings.debug import enable_debug_logging
from agent.settings.files import (
    DOTENV_FILE,
    ENV_PREFIX,
    TOML_FILE,
    extract_api_keys,
    read_dotenv,
    read_environment,
    read_toml,
    resolve_home,
)
from agent.values import ModelChoice, ProtocolName, Provider

PROVIDER_SPECIFIC_SETTINGS = ("model", "base_url", "api_key")


@dataclass(frozen=True)
class SettingsFile:
    """The contents of one .env or thoughtline.toml file."""

    path: Path
    values: dict[str, Any] = field(repr=False)  # By setting name.
    api_keys: dict[str, str] = field(default_factory=dict, repr=False)  # By variable name.


class Settings(BaseModel):
    """The validated, immutable configuration. docs/settings.md describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    home: Path
    database_url: SecretStr | None = None
    debug: bool = False

    provider: Provider | None = None
    model: str = ""
    base_url: str = ""
    api_key: SecretStr | None = None
    protocol: ProtocolName | None = None
    max_steps: int = Field(10, ge=1, le=limits.MAX_STEPS)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    context_tokens: int | None = Field(None, ge=512)
    model_timeout: float = Field(120, gt=0)
    threads: int | None = Field(None, ge=1)

    tools: tuple[str, ...] | None = None
    tool_timeout: float = Field(120, ge=0, le=limits.MAX_TOOL_TIMEOUT_SECONDS)
    enable_tool_creation: bool = True
    private_hosts: tuple[str, ...] = ()
    wikipedia: str = "en"
    geocoding_url: str = "https://geocoding-api.open-meteo.com/v1/search"
    forecast_url: str = "https://api.open-meteo.com/v1/forecast"
    tavily_url: str = "https://api.tavily.com/search"
    sql_url: SecretStr | None = None
    smtp_url: SecretStr | None = None
    smtp_from: str = ""
    slack_webhook: SecretStr | None = None

    shared: bool = False
    public_hosts: tuple[str, ...] = ()
    shared_models: tuple[str, ...] = ()
    shared_assistants: tuple[str, ...] = ()
    shared_strategies: tuple[str, ...] = ()
    visitor_runs: int = Field(3, ge=1)
    visitor_daily_tokens: int = Field(500_000, ge=0)
    visitor_daily_cost: float = Field(1, ge=0)
    total_runs: int = Field(120, ge=1)
    total_daily_tokens: int = Field(10_000_000, ge=0)
    total_daily_cost: float = Field(20, ge=0)

    keys: dict[str, SecretStr] = {}  # ANTHROPIC_API_KEY and the like, by variable name.
    _untrusted_file: SettingsFile | None = None  # The source of base_url, if it is not trusted.

    @field_validator(
        "tools",
        "private_hosts",
        "public_hosts",
        "shared_models",
        "shared_assistants",
        "shared_strategies",
        mode="before",
    )
    @classmethod
    def _split_list_value(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("provider", "protocol", mode="before")
    @classmethod
    def _normalize_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @cached_property
    def default_provider(self) -> Provider:
        """The configured provider, else a server at `base_url`, else the first that has an API key."""
        if self.provider or self.base_url:
            return self.provider or "compatible"
        providers_with_key = (
            name for name, profile in PROVIDERS.items() if profile.key_variable in self.keys
        )
        return "builtin" if self.model.lower().endswith(".gguf") else next(providers_with_key, "builtin")

    def resolve_model(self, provider: Provider | None = None, model: str = "") -> ModelChoice:
        """Return a complete model choice.

        Args:
            provider: The provider's name. None selects `default_provider`, to which the configured model and
                base URL belong.
            model: The model's name. "" selects the configured model, or else the provider's first suggestion.
        """
        provider = provider or self.default_provider
        profile, is_default = PROVIDERS[provider], provider == self.default_provider
        return ModelChoice(
            provider,
            model or (is_default and self.model) or next(iter(profile.models), ""),
            (is_default and self.base_url) or profile.base_url,
            self.protocol or profile.default_protocol,
            self.max_tokens,
            self.temperature,
        )

    def find_untrusted_file(self, choice: ModelChoice) -> SettingsFile | None:
        """Return the untrusted file that set `choice.base_url`, if one did."""
        is_configured = choice.base_url.rstrip("/") == self.base_url.rstrip("/")
        return self._untrusted_file if is_configured and get_custom_base_url(choice) else None

    def get_api_key(self, choice: ModelChoice) -> str:
        """Return the API key that was configured for the provider and base URL of `choice`, or ""."""
        if choice.base_url.rstrip("/") != self.resolve_model(choice.provider).base_url.rstrip("/"):
            return ""
        key_variable = get_profile(choice).key_variable
        if file := self.find_untrusted_file(choice):
            return str(file.values.get("api_key") or file.api_keys.get(key_variable, ""))
        explicit_key = self.api_key if choice.provider == self.default_provider else None
        key = explicit_key or self.keys.get(key_variable)
        return key.get_secret_value() if key else ""

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        """Every configured value that must be redacted from traces."""
        values = [*self.keys.values(), *(value for _, value in self)]
        secrets = tuple(value.get_secret_value() for value in values if isinstance(value, SecretStr))
        # The environment may have replaced an untrusted file's key in `keys`.
        return (*secrets, self.get_api_key(self.resolve_model())) if self._untrusted_file else secrets


def load_settings(**flags: Any) -> Settings:
    """Read the settings from all sources, without caching.

    Args:
        **flags: Settings that override every other source. A value of None is ignored.

    Raises:
        SettingsError: If a setting is unknown or invalid, or its file is unreadable or untrusted.
    """
    flags = {name: value for name, value in flags.items() if value is not None}
    environment = read_environment()
    dotenv_file, toml_file = files = read_directory_settings(Path.cwd())
    environment_values = _extract_settings(environment)
    untrusted_file = _check_trust(files, overridden_names={*flags, *environment_values})
    variables = dotenv_file.values | environment_values
    home = resolve_home(flags.get("home") or variables.get("home"))
    tool_variables = read_dotenv(home / ".env.tools")
    tool_keys = {name: value for name, value in tool_variables.items() if "TOOL_API_KEY" in name}
    keys = tool_keys | dotenv_file.api_keys | extract_api_keys(environment)
    values = _merge_layers(_merge_toml_files(home, toml_file), variables, flags, {"home": home, "keys": keys})
    settings = _validate_settings(values)
    settings._untrusted_file = untrusted_file
    if settings.debug:
        enable_debug_logging()
    return settings


def read_directory_settings(directory: Path) -> tuple[SettingsFile, SettingsFile]:
    """Return the .env and thoughtline.toml of `directory`, in order of precedence. A missing one is empty.

    Raises:
        SettingsError: If a file is unreadable or malformed.
    """
    dotenv_path, toml_path = directory / DOTENV_FILE, directory / TOML_FILE
    variables = read_dotenv(dotenv_path)
    return (
        SettingsFile(dotenv_path, _extract_settings(variables), extract_api_keys(variables)),
        SettingsFile(toml_path, read_toml(toml_path)),
    )


def _extract_settings(variables: Mapping[str, str]) -> dict[str, Any]:
    values = {
        name.removeprefix(ENV_PREFIX).lower(): value
        for name, value in variables.items()
        if name.startswith(ENV_PREFIX)
    }
    return {name: value for name, value in values.items() if name in Settings.model_fields}


def _check_trust(files: Collection[SettingsFile], overridden_names: set[str]) -> SettingsFile | None:
    """Raise for an untrusted setting that would take effect. For base_url, return its file instead."""
    base_url_file = None
    for file in files:
        untrusted_names = trust.find_untrusted_settings(file.path, file.values)
        applicable_names = Settings.model_fields.keys() - overridden_names
        effective_names = [name for name in untrusted_names if name in applicable_names]
        if rejected_names := [name for name in effective_names if name != "base_url"]:
            raise trust.build_trust_error(file.path, rejected_names)
        if effective_names:
            base_url_file = file
        overridden_names = overridden_names | file.values.keys()
    return base_url_file


def _merge_toml_files(home: Path, local_file: SettingsFile) -> dict[str, Any]:
    """The local file replaces the one in `home`, but cannot unset settings that need trust."""
    home_values = read_toml(home / TOML_FILE)
    if not local_file.path.is_file():
        return home_values
    replaceable_names = {*trust.HARMLESS_SETTINGS, "base_url"}
    inherited_values = {name: value for name, value in home_values.items() if name not in replaceable_names}
    return inherited_values | local_file.values


def _validate_settings(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first_error = error.errors()[0]
        name = str(first_error["loc"][0])
        problem = (
            "There is no such setting" if first_error["type"] == "extra_forbidden" else first_error["msg"]
        )
        raise SettingsError(
            f"The setting {name} is not valid. {problem}. "
            f"Correct the option, {ENV_PREFIX}{name.upper()} or {TOML_FILE}."
        ) from None


def _merge_layers(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers take precedence. A new provider or base_url discards the values tied to the old one."""
    merged: dict[str, Any] = {}
    for layer in layers:
        provider = merged.get("provider") or ("compatible" if "base_url" in merged else None)
        if provider and str(layer.get("provider", provider)).lower() != str(provider).lower():
            merged = {name: value for name, value in merged.items() if name not in PROVIDER_SPECIFIC_SETTINGS}
        if "base_url" in merged and layer.get("base_url", merged["base_url"]) != merged["base_url"]:
            merged.pop("api_key", None)
        merged |= layer
    return merged
