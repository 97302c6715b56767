"""The workspace, API keys and open assistant of the current session, for every page."""

from agent.runtime.visitor import VisitorWorkspace
from agent.values import ModelChoice
from agent.workspace import LOCAL_OWNER, Workspace
from components.server import mode
from components.session import assistant_selection, identity
from components.session.api_keys import ApiKeyCache, ApiKeyScope
from components.session.assistant_selection import AssistantSelection

api_key_cache = ApiKeyCache()


def get_workspace() -> Workspace:
    """Return the local user's workspace, or in shared mode the visitor's restricted one.

    Raises:
        SettingsError: A setting is invalid.
        StateError: The visitor must sign in.
    """
    settings = mode.get_settings()
    owner = identity.get_visitor_id() if settings.shared else LOCAL_OWNER
    workspace_class = VisitorWorkspace if settings.shared else Workspace
    return workspace_class(settings, owner, session_api_keys=api_key_cache.get_keys(_build_client_id(owner)))


def get_api_key_scope(choice: ModelChoice) -> ApiKeyScope:
    """Return the provider and base URL that may receive an API key entered for `choice`.

    A visitor's API key is restricted to the provider's URL.
    """
    workspace = get_workspace()
    if isinstance(workspace, VisitorWorkspace):
        return workspace.get_api_key_scope(choice.provider)
    return choice.provider, choice.base_url


def set_api_key(choice: ModelChoice, key: str) -> None:
    """Store an API key in memory for this browser.

    Args:
        choice: The model choice, which determines the provider and base URL to which the
            key may be sent.
        key: The secret, or "" to delete it. Surrounding whitespace is removed.

    Raises:
        LimitError: `key` is too long.
    """
    api_key_cache.set_key(_build_client_id(get_workspace().owner), get_api_key_scope(choice), key.strip())


def clear_api_keys() -> None:
    """Delete all keys that the current owner entered in this browser."""
    workspace = get_workspace()
    for scope in workspace.session_api_keys:
        api_key_cache.set_key(_build_client_id(workspace.owner), scope, "")


def _build_client_id(owner: str) -> str:
    return f"{owner} {identity.get_browser_id()}"


def get_selection(reload: bool = False) -> AssistantSelection:
    """Return the open assistant's state. With `reload`, the assistant is read again."""
    return assistant_selection.get_selection(get_workspace(), reload)
