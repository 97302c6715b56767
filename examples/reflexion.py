"""Reflexion (Shinn et al., 2023): answer, criticize the attempt, and try again with that critique in view.

Copy this file into $THOUGHTLINE_HOME/strategies/, and the strategy `reflexion` appears everywhere.
"""

import re
from collections.abc import Generator

from agent import RunContext, Strategy, request_final_answer, request_note, run_steps
from agent.events import Answer, Event

MAX_REFLECTIONS = 2
CRITIQUE_INSTRUCTIONS = (
    "Check the latest draft answer against the question and the observations. If it is right and complete, "
    "reply with the one word PASS. Otherwise say in two sentences what went wrong, and what to do next."
)


def run_reflexion(run: RunContext) -> Generator[Event]:
    """Derive each phase from the trace of `run`, so that the run can resume after an approval or a stop."""
    steps = run.trace.all_steps
    while True:
        reflection_count = sum(step.reply.note_prompt is not None for step in steps)
        if steps and steps[-1].reply.answer is not None:
            if reflection_count == MAX_REFLECTIONS:
                break
            yield from request_note(run, "Reflected", CRITIQUE_INSTRUCTIONS)
        if steps and steps[-1].reply.note_prompt and re.match(r"\W*PASS\b", steps[-1].thought):
            draft = steps[-2].reply
            yield Answer(text=draft.answer or "", finished=not draft.cut_off)
            return
        # An attempt's answer is only a draft, so its `Answer` event is withheld.
        yield from (event for event in run_steps(run) if not isinstance(event, Answer))
        if run.trace.waiting:
            return
        if steps[-1].reply.answer is None:  # The step limit was reached.
            break
    yield from request_final_answer(run, is_finished=steps[-1].reply.answer is not None)


reflexion = Strategy(
    title="Reflexion",
    description="Answers, criticizes its own attempt, and tries again.",
    prompt="Answer the user's question, using the tools for facts and arithmetic. "
    "If you have criticized a draft, act on that critique, then give the whole answer again.",
    function=run_reflexion,
)
