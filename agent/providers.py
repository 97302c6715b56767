"""What differs between providers, as data. No other module compares a provider's name."""

import re
from dataclasses import dataclass
from typing import Literal

from agent.values import Json, ModelChoice, ProtocolName, Provider

Api = Literal["chat_completions", "anthropic_messages", "openai_responses", "embedded"]


@dataclass(frozen=True, kw_only=True)
class ProviderProfile:
    """The defaults, capabilities and display metadata of one provider."""

    label: str
    label_in_messages: str = ""  # Replaces `label` as the subject of a sentence.
    api: Api = "chat_completions"  # "embedded" runs a GGUF file in a child process.
    base_url: str = ""
    default_path: str = ""  # Appended to a base URL that has no path.
    key_variable: str = ""  # If set, the provider is a public service that requires an API key.
    has_optional_key: bool = False
    is_self_hosted: bool = False  # The user runs the server, so the sidebar asks for its base URL.
    models: tuple[str, ...] = ()  # Suggestions; the first is the default.
    default_protocol: ProtocolName = "native"
    # A smaller model reports an overflow, and the engine truncates the request.
    context_tokens: int = 128_000
    concurrency: int = 8  # How many scoreboard questions run at once.
    # A small model gets constrained decoding, short observations and fewer tools.
    has_small_model: bool = False
    price_list: str = ""  # The provider's id in genai-prices.
    supports_tool_choice: bool = True  # If False, only omitting the tools forces an answer.
    extra_body: Json | None = None  # Sent with each Chat Completions request.
    unsigned_call_content: Json | None = None  # Sent with a tool call that has no thought signature.
    start_command: str = ""  # Suggested when a local server refuses the connection.
    pull_command: str = ""  # Suggested, with the model's name, when the model is missing.

    @property
    def subject(self) -> str:
        """The provider's name at the start of a message."""
        return self.label_in_messages or self.label

    @property
    def is_embedded(self) -> bool:
        """Whether Thoughtline runs the model itself, in a child process."""
        return self.api == "embedded"


PROVIDERS: dict[Provider, ProviderProfile] = {
    "builtin": ProviderProfile(
        label="Built-in (no key)",
        label_in_messages="The built-in model",
        api="embedded",
        models=("SmolLM2-1.7B-Instruct",),
        default_protocol="text",
        context_tokens=4_096,
        concurrency=1,
        has_small_model=True,
    ),
    "anthropic": ProviderProfile(
        label="Anthropic",
        api="anthropic_messages",
        base_url="https://api.anthropic.com",
        key_variable="ANTHROPIC_API_KEY",
        models=("claude-sonnet-5-6",),
        context_tokens=200_000,
        price_list="anthropic",
    ),
    "openai": ProviderProfile(
        label="OpenAI",
        api="openai_responses",
        base_url="https://api.openai.com/v1",
        key_variable="OPENAI_API_KEY",
        models=("gpt-6.2-sol", "gpt-6.1-terra"),
        price_list="openai",
    ),
    "gemini": ProviderProfile(
        label="Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai/",
        key_variable="GEMINI_API_KEY",
        models=("gemini-4-hydrogen",),
        context_tokens=1_000_000,
        price_list="google",
        extra_body={"google": {"thinking_config": {"include_thoughts": True}}},
        unsigned_call_content={"google": {"thought_signature": "skip_thought_signature_validator"}},
    ),
    "openrouter": ProviderProfile(
        label="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_variable="OPENROUTER_API_KEY",
        price_list="openrouter",
    ),
    "ollama": ProviderProfile(
        label="Ollama",
        base_url="http://localhost:11434/v1",
        default_path="/v1",
        is_self_hosted=True,
        context_tokens=4_096,  # The server's smallest default, since it silently truncates a longer prompt.
        concurrency=2,
        supports_tool_choice=False,
        start_command="ollama serve",
        pull_command="ollama pull",
    ),
    "compatible": ProviderProfile(
        label="Compatible server",
        label_in_messages="The server",
        has_optional_key=True,
        is_self_hosted=True,
    ),
}


def get_profile(choice: ModelChoice) -> ProviderProfile:
    """Return the profile of `choice.provider`."""
    return PROVIDERS[choice.provider]


def get_custom_base_url(choice: ModelChoice) -> str:
    """Return `choice.base_url` without any password or query, or "" if it is the provider's default."""
    url = choice.base_url.strip().rstrip("/")
    is_default = url == get_profile(choice).base_url.rstrip("/")
    return "" if is_default else re.sub(r"(?<=://).*@|[?#].*", "", url)
