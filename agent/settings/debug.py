"""The debug log: tracebacks and model requests, at level DEBUG on the logger "agent"."""

import logging
import sys
import traceback
from collections.abc import Callable

from agent.text.formatting import escape_control_characters

logger = logging.getLogger("agent")


def enable_debug_logging() -> None:
    """Write the debug log to standard error. The HTTP libraries' logs, which hold keys, stay off."""
    logger.setLevel(logging.DEBUG)
    if not logger.handlers:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("[debug] %(message)s"))
        logger.addHandler(handler)
        logger.propagate = False


def log_traceback(redact: Callable[[str], str]) -> None:
    """Log the traceback of the exception that is being handled, after passing it through `redact`."""
    if logger.isEnabledFor(logging.DEBUG):
        logger.debug("%s", escape_control_characters(redact(traceback.format_exc().rstrip())))
