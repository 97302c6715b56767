"""Report an error that ends a command."""

import sys
from collections.abc import Callable

from agent.errors import ThoughtlineError
from agent.settings import load_settings
from agent.settings.debug import log_traceback
from agent.text.formatting import escape_control_characters
from agent.workspace import Workspace


def report_error(error: ThoughtlineError) -> None:
    """Print the message of `error` on one line of standard error, after its traceback under --debug."""
    # Loading the settings also applies THOUGHTLINE_DEBUG, in case the command failed before it loaded them.
    redact_secrets = _load_redactor()
    log_traceback(redact_secrets)
    print(" ".join(escape_control_characters(redact_secrets(str(error))).split()), file=sys.stderr)


def _load_redactor() -> Callable[[str], str]:
    try:
        return Workspace(load_settings()).redact_secrets
    except ThoughtlineError:  # Invalid settings end a command before it uses any API key.
        return lambda text: text
