"""Execute a run's strategy to its end. Every run, nested or not, goes through here."""

from collections.abc import Iterable
from contextlib import closing

from agent.engine.context import EventStream, RunContext
from agent.errors import InputError, ThoughtlineError
from agent.events import Ended, Event, Started
from agent.settings.debug import log_traceback
from agent.toolbox.source_files import format_source_error


def execute_strategy(run: RunContext, pre_run_events: Iterable[Event] = ()) -> EventStream:
    """Yield the events of the run's strategy, and then `Ended` unless the run waits for the user.

    Each event is added to the trace before the strategy continues. An error becomes a failed `Ended`.

    Args:
        run: The run to start or continue.
        pre_run_events: Events to yield first, such as those of a wait in the chat's queue.
    """

    def generate_events() -> EventStream:
        yield from pre_run_events
        if run.trace.started.custom_strategy:
            yield from _execute_custom_strategy(run)
        else:
            yield from run.strategy.function(run)

    try:
        with closing(generate_events()) as events:
            for event in events:
                run.trace.add_event(event)
                yield event
                if run.stop_event.is_set():
                    break
        if run.trace.waiting:
            return
        ended = Ended(outcome="stopped" if run.stop_event.is_set() and not run.trace.answer else "done")
    except ThoughtlineError as error:
        log_traceback(run.workspace.redact_secrets)
        if run.stop_event.is_set():
            ended = Ended(outcome="stopped")
        else:
            ended = Ended(outcome="failed", error=run.workspace.redact_secrets(str(error)))
    except Exception as error:
        log_traceback(run.workspace.redact_secrets)
        message = f"Internal error: {error!r}. Retry. If it recurs, report it with the output of --debug."
        ended = Ended(outcome="failed", error=run.workspace.redact_secrets(message))
    run.trace.add_event(ended)
    yield ended


def _execute_custom_strategy(run: RunContext) -> EventStream:
    """Yield the events of a user's function, and report its mistakes as the user's to fix."""
    name, function = run.trace.started.strategy, run.strategy.function
    try:
        for event in function(run):
            if not isinstance(event, Event) or isinstance(event, Started | Ended):
                raise TypeError(f"it must yield events such as Answer(text=...), got {type(event).__name__}")
            yield event
    except ThoughtlineError:
        raise
    except (Exception, SystemExit) as error:
        file_name = getattr(getattr(function, "__code__", None), "co_filename", "")
        cause = format_source_error(error, file_name)
        raise InputError(f"The strategy {name} failed with {cause}. Fix it, then retry.") from error
    if not (run.trace.answer or run.trace.waiting):
        raise InputError(
            f"The strategy {name} ended without an answer. End it with: yield from request_final_answer(run)"
        )
