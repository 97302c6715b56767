"""Range checks for imported events, which are untrusted input."""

import math

from agent import limits
from agent.engine.strategies import STRATEGIES
from agent.events import Event, Nested, Observation, Resumed, Started, Thought, Voted
from agent.values import Table


def is_valid_event(event: Event) -> bool:
    """Return whether the values in `event` are in the ranges that the store and the renderer support.

    Raises:
        OverflowError: If a table has an integer that is too large for a float.
    """
    match event:
        case Nested():
            return is_valid_event(event.event)
        case Started() | Resumed() if not 0 <= event.forgotten < 2**30:
            return False
        case Started():
            is_known_strategy = event.custom_strategy is not None or event.strategy in STRATEGIES
            return is_known_strategy and event.max_steps <= limits.MAX_STEPS and 0 < event.at < 1e10
        case Voted():
            return bool(event.tally) and all(0 < votes <= event.voters for _, votes in event.tally)
        case Observation(table=Table() as table) if not _is_valid_table(table):
            return False
        case Thought() | Observation():
            return math.isfinite(event.at + event.seconds)
    return True


def _is_valid_table(table: Table) -> bool:
    integer_cells = (cell for row in table.rows for cell in row if isinstance(cell, int))
    return all(len(row) == len(table.columns) for row in table.rows) and all(
        map(math.isfinite, integer_cells)
    )
