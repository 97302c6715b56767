"""A timed task, and the temporary environment that it runs in."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent import run
from agent.runtime.manual_call import ManualCall
from agent.settings import load_settings
from agent.toolbox.registry import get_tools_by_name
from agent.trace import Trace
from agent.workspace import Workspace
from tests.support.scripted import ScriptedReply, reply_by_step


@dataclass(frozen=True)
class BenchmarkTask:
    """One table row: an operation as a Python function, as `thoughtline` arguments, or as both."""

    name: str
    size_label: str
    function: Callable[[], object] | None
    command_arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class BenchmarkContext:
    """An empty home directory and a scripted model server, for one feature at one input size."""

    scale: int  # The multiplier of the typical input size.
    home: Path
    model_server: Any

    @property
    def workspace(self) -> Workspace:
        """A workspace with the settings that the environment variables currently define."""
        return Workspace(load_settings(), files_directory=self.home / "chat")

    def build_tool_caller(self, tool_name: str, **arguments: str) -> Callable[[], object]:
        """Return a function that looks up the tool `tool_name` and calls it with `arguments`."""
        workspace = self.workspace

        def call_tool() -> object:
            tool = get_tools_by_name(workspace, [tool_name])[tool_name]
            return ManualCall(tool, arguments).execute(workspace)

        return call_tool

    def build_run_task(self, name: str, size_label: str, replies: list[ScriptedReply]) -> BenchmarkTask:
        """Return a task for a run in which the model sends `replies`, all calling one tool, then answers."""
        self.model_server.script = reply_by_step(*replies, "Done.")
        tool_name, max_steps = replies[0].calls[0][0], len(replies) + 1

        def run_agent() -> None:
            trace = run("Go.", max_steps=max_steps, tools=[tool_name], approve=lambda _: True, store=True)
            require_successful_run(trace)

        command_arguments = ("ask", "Go.", "--tools", tool_name, "--steps", str(max_steps), "--yes")
        return BenchmarkTask(name, size_label, run_agent, command_arguments)


def require_successful_run(trace: Trace) -> None:
    """Exit if `trace` is unfinished or has a tool error, since a failure would be measured as a fast run."""
    observations = [observation for step in trace.steps for observation in step.observations]
    errors = [observation.content for observation in observations if observation.error]
    if errors or not trace.finished:
        sys.exit(f"A timed run failed: {errors or trace.error or trace.status}")
