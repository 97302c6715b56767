"""Thoughtline's engine. To see how an agent works, read agent/engine/loop.py first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.api import RunFailedError as RunFailedError
    from agent.api import run as run
    from agent.api import stream as stream
    from agent.engine.context import RunContext as RunContext
    from agent.engine.context import Strategy as Strategy
    from agent.engine.loop import request_final_answer as request_final_answer
    from agent.engine.loop import run_react_loop as run_react_loop
    from agent.engine.loop import run_steps as run_steps
    from agent.engine.model_request import request_note as request_note
    from agent.values import PromptSpec as PromptSpec

_MODULES_BY_NAME = {
    **dict.fromkeys(("RunFailedError", "run", "stream"), "api"),
    **dict.fromkeys(("RunContext", "Strategy"), "engine.context"),
    **dict.fromkeys(("request_final_answer", "run_react_loop", "run_steps"), "engine.loop"),
    "request_note": "engine.model_request",
    "PromptSpec": "values",
}
__all__ = list(_MODULES_BY_NAME)


def __getattr__(name: str) -> Any:
    # Import lazily, so that `thoughtline --help` does not load the engine.
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'agent' has no attribute {name!r}")
    return getattr(import_module(f"agent.{_MODULES_BY_NAME[name]}"), name)
