"""`thoughtline check`: test the model connection with one minimal request."""

from collections.abc import Iterator

from rich.progress import BarColumn

from agent import models
from agent.cli.terminal import create_progress_bar, print_result
from agent.errors import ModelError, ThoughtlineError
from agent.events import Progress
from agent.models.base import Message, Model, Request
from agent.providers import get_profile
from agent.text.formatting import escape_control_characters
from agent.workspace import Workspace


def check_model(workspace: Workspace) -> None:
    """Send one request to the default model of `workspace` and print the result.

    Raises:
        ModelError: The model is misconfigured or unreachable, or it rejected the request.
    """
    choice = workspace.settings.resolve_model()
    connection_arguments = choice, workspace.get_api_key(choice), workspace.settings
    with create_progress_bar(BarColumn()) as progress_bar:
        task_id = progress_bar.add_task("Asking the model…", total=None)
        try:
            if get_profile(choice).is_embedded:
                for event in _stream_load_progress(models.connect(*connection_arguments)):
                    progress_bar.update(
                        task_id,
                        description=escape_control_characters(event.text),
                        total=1,
                        completed=event.fraction,
                    )
            status_message = models.check_connection(*connection_arguments)
        except ThoughtlineError as error:
            raise ModelError(workspace.redact_secrets(str(error))) from None
    print_result(status_message)


def _stream_load_progress(model: Model) -> Iterator[Progress]:
    """Return the built-in model's download and load progress events, by sending a one-token request."""
    events = model.stream(Request("", [Message("user", "Hello.")], max_tokens=1))
    return (event for event in events if isinstance(event, Progress))
