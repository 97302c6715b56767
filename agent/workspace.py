"""The owner of a run, and the resources that the run may use."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from agent.settings import Settings
from agent.store import open_store
from agent.store.records import Records
from agent.text.redaction import MIN_SECRET_CHARACTERS, SECRET_PLACEHOLDER, redact_secrets
from agent.values import ModelChoice

if TYPE_CHECKING:
    from agent.store.store import Store

LOCAL_OWNER = "local"
ASSISTANT_INDEXES_DIRECTORY_NAME = "assistant-indexes"


@dataclass(frozen=True)
class Workspace:
    """One owner's settings, API keys and stored data.

    Attributes:
        settings: The configuration of the process or of the API call.
        owner: The ID that scopes stored chats and records.
        files_directory: The directory of the chat's attachments.
        assistant_directory: The index directory of the assistant's files.
        chat_id: The current chat, or "" outside a stored chat.
        is_scored: Whether the run is part of an evaluation.
        has_untrusted_model: Whether the run's base URL is untrusted, so that it receives no stored data.
        granted_permissions: The keys of per-chat permissions that are held in memory only.
        session_api_keys: The API keys that were entered on the page, by provider and base URL.
    """

    settings: Settings
    owner: str = LOCAL_OWNER
    files_directory: Path | None = None
    assistant_directory: Path | None = None
    chat_id: str = ""
    is_scored: bool = False
    has_untrusted_model: bool = False
    granted_permissions: set[str] = field(default_factory=set)
    session_api_keys: dict[tuple[str, str], str] = field(default_factory=dict, repr=False)

    @property
    def store(self) -> Store:
        """The database, which is opened on first use."""
        return open_store(self.settings)

    def get_records(self, kind: str) -> Records:
        """Return the owner's stored records of one `kind`, such as memories, as a dict of JSON objects."""
        return Records(self.settings, self.owner, kind)

    def bind_chat(self, chat_id: str) -> Workspace:
        """Return a copy that uses the chat `chat_id` and its attachments."""
        return replace(self, chat_id=chat_id, files_directory=self.store.get_files_directory(chat_id))

    def bind_assistant(self, key: str) -> Workspace:
        """Return a copy that uses the files of the assistant `key`, or with "" those of none."""
        directory = get_index_directory(self.settings, key) if key.isalnum() else None
        return self if directory == self.assistant_directory else replace(self, assistant_directory=directory)

    @property
    def file_directories(self) -> tuple[Path | None, Path | None]:
        """The directories of the assistant's files and of the chat's, which take precedence."""
        return self.assistant_directory, self.files_directory

    def get_api_key(self, choice: ModelChoice) -> str:
        """Return the session's key for `choice` if its URL is trusted, else the configured key, or ""."""
        session_keys = {} if self.settings.find_untrusted_file(choice) else self.session_api_keys
        return session_keys.get((choice.provider, choice.base_url)) or self.settings.get_api_key(choice)

    @property
    def secrets(self) -> set[str]:
        """The configured and session keys that are long enough to distinguish from ordinary text."""
        keys = (*self.settings.secrets, *self.session_api_keys.values())
        return {key for key in keys if len(key) >= MIN_SECRET_CHARACTERS}

    def redact_secrets(self, text: str) -> str:
        """Return `text` without any of `secrets`."""
        return redact_secrets(text, dict.fromkeys(self.secrets, SECRET_PLACEHOLDER))


def get_index_directory(settings: Settings, key: str) -> Path:
    """Return an assistant's index directory, which may not exist yet.

    Args:
        settings: The configuration, which supplies the home directory.
        key: The value of `Assistant.key`.
    """
    return settings.home / ASSISTANT_INDEXES_DIRECTORY_NAME / key
