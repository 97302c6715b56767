"""Self-consistency (Wang et al., 2022): sample several chain-of-thought answers, and count them."""

import time
from dataclasses import replace

from agent.engine.context import EventStream, RunContext
from agent.engine.subruns import run_nested_traces
from agent.errors import ModelError
from agent.events import Voted
from agent.text.answer_normalization import normalize_answer
from agent.trace import Trace

VOTER_COUNT = 5
DEFAULT_SAMPLING_TEMPERATURE = 0.7


def collect_votes(run: RunContext) -> EventStream:
    """Sample VOTER_COUNT answers concurrently and yield `Voted`, unless `run` already has a vote.

    Raises:
        ModelError: If no voter returns an answer.
    """
    trace = run.trace
    if trace.vote:
        return
    model = replace(trace.model, temperature=trace.model.temperature or DEFAULT_SAMPLING_TEMPERATURE)
    started = replace(trace.started, strategy="cot", custom_strategy=None, model=model, at=time.time())
    # A resumed run reuses the voters that completed.
    pending_voters = {
        index: Trace([started])
        for index in range(VOTER_COUNT)
        if index not in trace.voters or trace.voters[index].status != "done"
    }
    yield from run_nested_traces(run, "", pending_voters)

    voters = [trace.voters[index] for index in range(VOTER_COUNT)]
    answer_groups: dict[str, list[str]] = {}  # By normalized answer.
    for voter in voters:
        if voter.answer:
            answer_groups.setdefault(normalize_answer(voter.answer), []).append(voter.answer)
    if not answer_groups:
        raise ModelError(voters[0].error)
    ranked_groups = sorted(answer_groups.values(), key=len, reverse=True)
    yield Voted(tally=tuple((answers[0], len(answers)) for answers in ranked_groups), voters=VOTER_COUNT)
