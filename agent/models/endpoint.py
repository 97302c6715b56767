"""A model's base URL and credentials, validated before any request is sent."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from agent.errors import ModelError
from agent.providers import ProviderProfile, get_custom_base_url, get_profile
from agent.settings import Settings
from agent.values import ModelChoice

BASE_URL_HINT = "in the sidebar, or with --base-url or THOUGHTLINE_BASE_URL"


@dataclass(frozen=True)
class Endpoint:
    """Everything that configures an adapter. It is also the adapter's cache key."""

    choice: ModelChoice
    key: str = field(repr=False)
    timeout: float
    context_tokens: int | None = None
    untrusted_file: Path | None = None  # The untrusted settings file that set the base URL.

    @property
    def profile(self) -> ProviderProfile:
        """The profile of `choice.provider`."""
        return get_profile(self.choice)

    @property
    def label(self) -> str:
        """The provider's name for error messages, with the base URL if it is not the default."""
        url = "" if self.profile.is_embedded else get_custom_base_url(self.choice)
        return f"{self.profile.subject} at {url}" if url else self.profile.subject

    @property
    def is_local(self) -> bool:
        """Whether the base URL's host is a loopback address."""
        host = urlsplit(self.choice.base_url).hostname or ""
        return bool(re.fullmatch(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}", host))

    @property
    def api_key_hint(self) -> str:
        """The API key's configuration location, as a phrase that completes "Enter one"."""
        variable = self.profile.key_variable or "THOUGHTLINE_API_KEY"
        if self.untrusted_file:
            return (
                f"in {self.untrusted_file}, which sets this base URL and is not trusted. "
                "To send your own key there instead, read that file and run `thoughtline trust`"
            )
        return f"in the sidebar, or as {variable} in the environment or .env"


def resolve_endpoint(choice: ModelChoice, key: str, settings: Settings) -> Endpoint:
    """Return a normalized and validated endpoint.

    Args:
        choice: An empty base URL selects the provider's default.
        key: The API key. Surrounding whitespace is removed.
        settings: The configuration, which supplies the timeout, the context size and the origin of the
            base URL.

    Raises:
        ModelError: The base URL or the API key is missing or malformed.
    """
    untrusted_file = settings.find_untrusted_file(choice)
    endpoint = Endpoint(
        replace(choice, model=choice.model.strip(), base_url=_normalize_base_url(choice)),
        key.strip(),
        settings.model_timeout,
        settings.context_tokens,
        untrusted_file.path if untrusted_file else None,
    )
    if not endpoint.key and endpoint.profile.key_variable:
        raise ModelError(f"{endpoint.label} needs an API key. Enter one {endpoint.api_key_hint}.")
    if not re.fullmatch(r"[!-~]*", endpoint.key):
        raise ModelError(
            "The API key contains whitespace or a character that is not printable ASCII. "
            f"Copy it again and enter it {endpoint.api_key_hint}."
        )
    return endpoint


def _normalize_base_url(choice: ModelChoice) -> str:
    """Return the base URL that the SDK expects, given that URL, an origin or a full request URL."""
    profile = get_profile(choice)
    url = choice.base_url.strip() or profile.base_url
    if not url:
        raise ModelError(
            "A compatible server needs a base URL, such as http://localhost:8000/v1. "
            f"Enter it {BASE_URL_HINT}."
        )
    if not _is_valid_base_url(url):  # The message omits `url`, which may contain a password.
        raise ModelError(
            "The base URL must look like http://localhost:8000/v1 or https://example.com/v1, "
            f"with no password or query in it. Correct it {BASE_URL_HINT}."
        )
    url = re.sub(r"/(chat/completions|responses|messages)$", "", url.rstrip("/"))
    if profile.api == "anthropic_messages":  # This API's request paths include the version.
        return url.removesuffix("/v1")
    return url if urlsplit(url).path else url + profile.default_path


def _is_valid_base_url(url: str) -> bool:
    import httpx2

    try:
        url_parts = urlsplit(url)
        host = httpx2.URL(url).host.encode("idna")
        has_valid_origin = url_parts.scheme in ("http", "https") and bool(host) and url_parts.port != 0
    except ValueError, httpx2.InvalidURL:
        return False
    return has_valid_origin and "@" not in url_parts.netloc and not re.search(r"[\s?#]", url)
