"""List the assistants that a user may open: their own, those that the host publishes, and the examples."""

from collections.abc import Iterator
from pathlib import Path

from agent.errors import NotFoundError, ThoughtlineError
from agent.runtime.assistants.directory import Assistant, AssistantOrigin, compute_key, load_assistant
from agent.text.formatting import format_slug
from agent.text.truncation import truncate_to_line
from agent.workspace import LOCAL_OWNER, Workspace

ASSISTANTS_DIRECTORY_NAME = "assistants"
EXAMPLES_DIRECTORY = Path(__file__).with_name("examples")


def get_library_directory(workspace: Workspace) -> Path:
    """Return the directory of the assistants that the owner of `workspace` has saved."""
    home = workspace.settings.home
    if workspace.owner == LOCAL_OWNER:
        return home / ASSISTANTS_DIRECTORY_NAME
    return home / "visitor-assistants" / compute_key(workspace.owner)


def list_assistants(workspace: Workspace) -> dict[str, Assistant]:
    """Return the valid assistants of `workspace` by id. An earlier origin hides a later one's id."""
    assistants: dict[str, Assistant] = {}
    for _, result in _load_library(workspace):
        if isinstance(result, Assistant):
            assistants.setdefault(result.id, result)
    return assistants


def list_assistant_errors(workspace: Workspace) -> list[str]:
    """Return a message for each assistant of `workspace` that does not load."""
    return [
        f"The assistant in {directory.name} did not load. {result}"
        for directory, result in _load_library(workspace)
        if isinstance(result, ThoughtlineError)
    ]


def find_assistant(workspace: Workspace, name: str) -> Assistant:
    """Return one assistant of the library. A path is never opened.

    Args:
        workspace: The user's workspace, which determines the library.
        name: The assistant's id or display name, in any letter case.

    Raises:
        NotFoundError: If there is no such assistant. The message lists the others, and any load errors.
    """
    assistants = list_assistants(workspace)
    slug = format_slug(name) or name
    candidates = [
        assistants.get(name),
        *(other for other in assistants.values() if other.name.casefold() == name.casefold()),
        *(other for other in assistants.values() if slug in (other.id, format_slug(other.name))),
    ]
    if assistant := next(filter(None, candidates), None):
        return assistant
    message = (
        f"There is no assistant named {truncate_to_line(name, 80)}. Choose from {', '.join(assistants)}."
    )
    raise NotFoundError(" ".join([message, *list_assistant_errors(workspace)]))


def compute_saved_key(workspace: Workspace, directory: Path) -> str:
    """Return the key of a saved assistant, which stays the same if the home directory is moved.

    Args:
        workspace: The user's workspace, which supplies the home directory.
        directory: The assistant's directory, which is inside it.
    """
    return compute_key(directory.relative_to(workspace.settings.home).as_posix())


def _load_library(workspace: Workspace) -> Iterator[tuple[Path, Assistant | ThoughtlineError]]:
    settings = workspace.settings
    locations: list[tuple[Path, AssistantOrigin]] = [
        (directory, "own") for directory in _list_directories(get_library_directory(workspace))
    ]
    if workspace.owner != LOCAL_OWNER:
        host_directory = settings.home / ASSISTANTS_DIRECTORY_NAME
        locations += [(host_directory / name, "published") for name in settings.shared_assistants]
    locations += [(directory, "example") for directory in _list_directories(EXAMPLES_DIRECTORY)]
    for directory, origin in locations:
        if origin == "example":
            key = compute_key(f"example {directory.name}")
        else:
            key = compute_saved_key(workspace, directory)
        try:
            yield directory, load_assistant(directory, origin, key)
        except ThoughtlineError as error:
            yield directory, error


def _list_directories(parent: Path) -> list[Path]:
    return sorted(parent.glob("[!_.]*/"))
