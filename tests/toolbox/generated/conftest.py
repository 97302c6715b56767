import threading

import pytest

from agent.settings import load_settings
from agent.toolbox.generated import save_generated_tool
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace


@pytest.fixture
def run_code():
    """Return a function that saves code as a generated tool and calls it, with freshly loaded settings."""

    def run_code(code, is_allowed=lambda _: True, private_hosts="127.0.0.1", stop_event=None, **arguments):
        workspace = Workspace(load_settings(private_hosts=private_hosts))
        tool = save_generated_tool(workspace, "probe", "A tool under test.", code)
        context = ToolContext(workspace, is_allowed=is_allowed, stop=stop_event or threading.Event())
        return tool.call(arguments, context).text

    return run_code
