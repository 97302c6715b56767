"""The beats of a presentation: the question, each Thought, Action and Observation, then the answers."""

import sys
from typing import NamedTuple

THOUGHT_INDEX, ACTION_INDEX, OBSERVATION_INDEX = range(3)


class Beat(NamedTuple):
    """A position in a turn. Beats compare in the order in which they are shown."""

    step_number: int
    phase_index: int


QUESTION_BEAT = Beat(0, 0)
EARLY_VOTES_BEAT = Beat(0, 1)  # For a strategy that votes before its steps.
LATE_VOTES_BEAT = Beat(sys.maxsize, 0)
ANSWERS_BEAT = Beat(sys.maxsize, 1)
