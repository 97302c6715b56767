"""Which assistant answers a chat's later questions on the page."""

from typing import NamedTuple

from agent.runtime.archive import Archive, import_archive
from agent.runtime.assistants.library import list_assistants
from agent.workspace import Workspace

BINDINGS_KIND = "chat_assistants"  # Keyed by chat id, so that a record is deleted with its chat.


class ChatBinding(NamedTuple):
    """A chat's record. The field names are a stored format.

    Attributes:
        assistant_id: The id of an assistant, which may since have been deleted, or "" for none.
        is_rehearsal: Whether the chat was started to make recordings.
    """

    assistant_id: str = ""
    is_rehearsal: bool = False


def save_chat_binding(workspace: Workspace, chat_id: str, binding: ChatBinding) -> None:
    """Store a chat's assistant.

    Args:
        workspace: The user's workspace. Its owner must own the chat.
        chat_id: The chat's id.
        binding: Names an assistant of the library.
    """
    workspace.get_records(BINDINGS_KIND)[chat_id] = binding._asdict()


def load_chat_binding(workspace: Workspace, chat_id: str) -> ChatBinding:
    """Return a chat's record, or the default one.

    Args:
        workspace: The user's workspace. Another owner's chat has no assistant.
        chat_id: The chat's id.
    """
    return ChatBinding(**workspace.get_records(BINDINGS_KIND).get(chat_id, {}))


def list_bound_assistant_ids(workspace: Workspace) -> set[str]:
    """Return the id of each assistant that a chat of `workspace` names."""
    return {ChatBinding(**value).assistant_id for value in workspace.get_records(BINDINGS_KIND).values()}


def import_chat(workspace: Workspace, archive: Archive) -> str:
    """Store an export as a new chat, and return its id. It continues with the assistants of the same names.

    Args:
        workspace: The user's workspace, whose library is searched.
        archive: The parsed export.

    Raises:
        StoreError: If a write fails.
    """
    assistants = {assistant.name: assistant for assistant in reversed(list_assistants(workspace).values())}
    chat_id = import_archive(workspace, archive, {name: item.key for name, item in assistants.items()})
    for traces in archive.comparisons[-1:]:
        if assistant := assistants.get(traces[0].started.assistant):
            save_chat_binding(workspace, chat_id, ChatBinding(assistant.id))
    return chat_id
