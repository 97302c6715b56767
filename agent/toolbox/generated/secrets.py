"""Tool secrets. Generated code sees only placeholders, and the values are inserted into outgoing requests."""

from collections.abc import Callable, Sequence

from agent.errors import ToolError
from agent.text.redaction import SECRET_PLACEHOLDER, build_encoded_pattern, redact_secrets
from agent.workspace import Workspace

SECRET_NAME_MARKER = "TOOL_API_KEY"  # Generated tools can use a key only if its name contains this.


def list_secret_names(workspace: Workspace) -> list[str]:
    """Return the sorted names of the secrets that generated tools may use in `workspace`."""
    return sorted(_read_tool_secrets(workspace))


class ToolSecrets:
    """Issues, substitutes and redacts the secrets of one tool call."""

    def __init__(self, workspace: Workspace) -> None:
        self._values = _read_tool_secrets(workspace)
        self._names_by_placeholder: dict[str, str] = {}
        self._redacted_values = workspace.secrets  # A short secret is added once it is sent.

    def issue_placeholder(self, name: str) -> str:
        """Return the placeholder for the secret `name`.

        Raises:
            ToolError: There is no such tool secret.
        """
        if name not in self._values:
            available_names = ", ".join(sorted(self._values)) or "none"
            raise ToolError(
                f"There is no tool secret {name[:100]}. Available: {available_names}. "
                f"The user can add one, with {SECRET_NAME_MARKER} in its name, to .env.tools."
            )
        # No URL, form or JSON encoding changes these characters.
        placeholder = f"secret-{name.lower()}-placeholder"
        self._names_by_placeholder[placeholder] = name
        return placeholder

    def find_referenced_names(self, text: str) -> list[str]:
        """Return the names of the secrets whose placeholders occur in `text`."""
        return [name for placeholder, name in self._names_by_placeholder.items() if placeholder in text]

    def substitute_placeholders(
        self, text: str, encode: Callable[[str], str] = str, *, approved_names: Sequence[str]
    ) -> str:
        """Return `text` with placeholders replaced by the values of their secrets.

        Args:
            text: Part of an outgoing request.
            encode: The encoding function, which escapes a value for that part, such as by percent-encoding.
            approved_names: The secrets that may be sent. Other placeholders are unchanged.
        """
        for placeholder, name in self._names_by_placeholder.items():
            if name in approved_names and placeholder in text:
                self._redacted_values.add(self._values[name])
                text = text.replace(placeholder, encode(self._values[name]))
        return text

    def redact_text(self, text: str) -> str:
        """Return `text` with every known secret redacted, also where it is escaped or encoded."""
        placeholders = dict.fromkeys(self._redacted_values, SECRET_PLACEHOLDER)
        return redact_secrets(text, placeholders, build_encoded_pattern)

    def has_secret_value(self, text: str) -> bool:
        """Return whether `text` contains a secret in any form that `redact_text` detects."""
        return self.redact_text(text) != text


def _read_tool_secrets(workspace: Workspace) -> dict[str, str]:
    """Return the tool secrets by name, excluding any that equals a provider's API key."""
    settings = workspace.settings
    if settings.shared:
        return {}
    keys = {name: key.get_secret_value() for name, key in settings.keys.items()}
    provider_keys = {key for name, key in keys.items() if SECRET_NAME_MARKER not in name}
    provider_keys.update(workspace.session_api_keys.values())
    if settings.api_key:
        provider_keys.add(settings.api_key.get_secret_value())
    return {
        name: key for name, key in keys.items() if SECRET_NAME_MARKER in name and key not in provider_keys
    }
