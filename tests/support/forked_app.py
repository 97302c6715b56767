"""Run the Streamlit app in a fork of a process that has already imported its libraries."""

import os
import sys
import sysconfig
from pathlib import Path

from tests.support.app import AppProcess
from tests.support.fork_server import ForkedProcess, start_fork_server
from tests.support.shared import ROOT

STREAMLIT_SCRIPT_PATH = Path(sysconfig.get_path("scripts"), "streamlit")
# No module that imports both the project and Streamlit, since those register with its runtime on import.
PRELOADED_MODULES = (
    "agent.api",
    "agent.evaluation.job",
    "agent.evidence",
    "agent.models.anthropic_messages",
    "agent.models.chat_completions",
    "agent.runtime.chats",
    "agent.runtime.runner",
    "agent.store.sqlite",
    "agent.store.store",
    "agent.toolbox.mcp.transports",
    "alembic.command",
    "httpcore2",
    "markdown_it",
    "streamlit.emojis",
    "streamlit.web.cli",
    "uvicorn.protocols.http.h11_impl",
)


def start_app_fork_server():
    """Return a context manager that yields the `socket_path` for `ForkedAppProcess`."""
    environment = os.environ | {
        "PYTHONPATH": str(ROOT)
    }  # As `python -m streamlit` does, prefer this checkout.
    return start_fork_server(sys.executable, PRELOADED_MODULES, cwd=ROOT, env=environment)


class ForkedAppProcess(AppProcess):
    """An app with its own process, port and environment, that starts without most of its imports.

    Use `AppProcess` to time startup, or to set a variable that Python reads at startup, such as PYTHONPATH.
    """

    def __init__(self, log_path, socket_path):
        super().__init__(log_path)
        self.socket_path = socket_path

    def launch_streamlit(self, arguments, environment, log_file):
        argv = [str(STREAMLIT_SCRIPT_PATH), *arguments]
        with open(os.devnull) as null_file:
            streams = [null_file.fileno(), log_file.fileno(), log_file.fileno()]
            return ForkedProcess(self.socket_path, argv, streams, str(ROOT), environment)
