"""Hide the host's servers and paths from visitors and from the readers of an export."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from agent.providers import get_profile
from agent.values import ModelChoice


def redact_hosts_and_paths(text: str, models: Iterable[ModelChoice], home: Path) -> str:
    """Replace private server URLs and local paths with placeholders.

    Args:
        text: The text to redact, usually an error message.
        models: The models in use. Their base URLs are redacted, except a public provider's, and their paths
            become file names.
        home: The home directory to redact.
    """
    for model in models:
        provider = get_profile(model)
        if not provider.key_variable or model.base_url != provider.base_url:
            with suppress(ValueError):  # A malformed URL never appears in a message.
                # A message may quote the URL with a longer or shorter path than the configured one.
                if host := urlsplit(model.base_url).netloc or model.base_url.rstrip("/"):
                    pattern = rf"(?:https?://)?{re.escape(host)}(?:/\S*[^\s.,:;)”])?"
                    text = re.sub(pattern, "[the host's address]", text)
        text = text.replace(model.model, model.name)
    return text.replace(str(home), "[the host's folder]")
