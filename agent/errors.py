"""Errors that a user can act on, by cause. Each message names the cause and the next step."""


class ThoughtlineError(Exception):
    """The base class. Its message is shown to the user as it is, with no traceback."""


class InputError(ThoughtlineError):
    """A question, argument or option is invalid."""


class SettingsError(ThoughtlineError):
    """A setting or a configuration file is invalid, unreadable or not trusted."""


class FileError(ThoughtlineError):
    """A user's file cannot be read or written: it is missing, corrupt, encrypted or of another type."""


class LimitError(ThoughtlineError):
    """An input exceeds a documented limit of size or count."""


class QuotaError(LimitError):
    """A visitor, or all visitors together, reached a daily or concurrency quota of the host."""


class NotFoundError(ThoughtlineError):
    """A named chat, run, tool, strategy or other record does not exist."""


class StateError(ThoughtlineError):
    """The operation is not valid in the current state, such as resuming a run that is still running."""


class StoreError(ThoughtlineError):
    """The database could not be read or written."""


class ToolError(ThoughtlineError):
    """A tool call failed. The model receives the message as an observation, and the run continues."""


class ModelError(ThoughtlineError):
    """The model returned no usable reply, and a retry will not help."""


class TemporaryModelError(ModelError):
    """A rate limit, an outage, or an incomplete or stalled stream. The request is retried.

    Attributes:
        retry_after: The delay in seconds that the server requested, if any.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ContextOverflowError(ModelError):
    """The request exceeds the model's context window. It is truncated and retried."""
