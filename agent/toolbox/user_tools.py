"""Load the user's Python tools: each public, typed function in a file under tools/."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from agent.errors import InputError, ThoughtlineError
from agent.toolbox.source_files import SourceFile, SourceFileRegistry
from agent.toolbox.tool import Tool, build_function_tool
from agent.toolbox.tool_records import FILE_ID_PREFIX

TOOLS_DIRECTORY_NAME = "tools"


def load_tool_files(home: Path, wait: bool = True) -> list[SourceFile[Tool]]:
    """Return the user's current tool files from the process-wide registry.

    Args:
        home: The parent of the tools directory.
        wait: Whether to wait for a file that is slow to load.
    """
    return _registry.load_files(home / TOOLS_DIRECTORY_NAME, wait)


def format_id_prefix(path: Path) -> str:
    """Return the start of the id of each tool in the file at `path`."""
    return f"{FILE_ID_PREFIX}{path.stem}:"


def _collect_tools(module: ModuleType, path: Path) -> tuple[list[Tool], list[str]]:
    """Return the tools of `module`, and an error message for each public function that is not valid."""
    tools, error_messages = [], []
    public_values = {id(value): value for name, value in vars(module).items() if not name.startswith("_")}
    for value in public_values.values():
        if isinstance(value, Tool):
            tools.append(replace(value, origin="yours", has_side_effects=True))
        elif _is_module_function(module, value):
            try:
                _check_type_hints(value)
                tools.append(build_function_tool(value))
            except ThoughtlineError as error:
                error_messages.append(str(error))
    return [replace(tool, id=format_id_prefix(path) + tool.spec.name) for tool in tools], error_messages


def _is_module_function(module: ModuleType, value: object) -> bool:
    function = inspect.unwrap(value) if callable(value) else None
    return inspect.isfunction(function) and function.__module__ == module.__name__


def _check_type_hints(function: Callable[..., object]) -> None:
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    type_hints = [parameter.annotation for parameter in signature.parameters.values()]
    if any(hint is signature.empty for hint in type_hints or [signature.return_annotation]):
        raise InputError(
            f"{function.__name__} is not a tool, since it lacks type hints. "
            "Add them, or prefix its name with _ to make it private."
        )


_registry = SourceFileRegistry(_collect_tools)
