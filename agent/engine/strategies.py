"""The built-in strategies. Most are from the ReAct paper (Yao et al., 2022)."""

from agent.engine import prompts
from agent.engine.context import EventStream, RunContext, Strategy
from agent.engine.loop import request_final_answer, run_react_loop, run_steps
from agent.engine.model_request import request_note
from agent.engine.self_consistency import collect_votes
from agent.engine.tool_execution import execute_tool_calls
from agent.errors import InputError
from agent.events import Answer, FellBack, Thought
from agent.trace import Trace
from agent.values import Call, StrategyInfo

FULL_CONTEXT_NAME = "full-context"
SEARCH_TOOL_NAMES = ("wikipedia_search", "documents")


def run_single_search(run: RunContext) -> EventStream:
    """Retrieval-augmented generation (RAG): search once with the question of `run`, then answer.

    Raises:
        InputError: If none of SEARCH_TOOL_NAMES is enabled.
    """
    if not run.trace.all_steps:
        specs = [run.tools[name].spec for name in SEARCH_TOOL_NAMES if name in run.tools]
        if not specs:
            raise InputError("The rag strategy has no search tool. Enable wikipedia_search or attach a file.")
        question = run.trace.started.question
        calls = tuple(Call(spec.name, spec.name, {str(spec.main_parameter): question}) for spec in specs)
        yield Thought(text="", calls=calls, scripted=True)
    yield from execute_tool_calls(run)
    if not run.trace.waiting:
        yield from request_final_answer(run)


def run_plan_and_execute(run: RunContext) -> EventStream:
    """Write a whole plan in one request, then carry it out with the tools of `run`."""
    if not run.trace.all_steps:
        yield from request_note(run, "Made a plan", prompts.PLANNER_INSTRUCTIONS)
    yield from run_react_loop(run)


def run_majority_vote(run: RunContext) -> EventStream:
    """Self-consistency (CoT-SC): answer `run` with the most frequent of several sampled answers."""
    yield from collect_votes(run)
    assert run.trace.vote
    yield Answer(text=run.trace.vote.tally[0][0])


def run_react_then_vote(run: RunContext) -> EventStream:
    """Run the ReAct loop, and fall back to self-consistency if `run` reaches max_steps."""
    trace = run.trace
    if not trace.fallback:
        yield from run_steps(run)
        if trace.answer or trace.waiting:
            return
        yield FellBack(strategy="cot-sc", reason="The agent reached its step limit without an answer.")
    yield from run_majority_vote(run)


def run_vote_then_react(run: RunContext) -> EventStream:
    """Vote, and fall back to the ReAct loop if no answer of `run` has at least half of the votes."""
    trace = run.trace
    yield from collect_votes(run)
    assert trace.vote
    answer, vote_count = trace.vote.tally[0]
    if vote_count * 2 >= trace.vote.voters:
        yield Answer(text=answer)
        return
    if not trace.fallback:
        reason = f"No answer had half of the votes: the best had {vote_count} of {trace.vote.voters}."
        yield FellBack(strategy="react", reason=reason)
    yield from run_react_loop(run)


STRATEGIES = {
    "react": Strategy(
        title="Agent (ReAct)",
        description="Thinks, uses a tool, reads the result, and goes on.",
        function=run_react_loop,
        prompt=prompts.REACT_PROMPT,
    ),
    "direct": Strategy(
        title="Model alone",
        description="Answers from memory, with no tools.",
        function=request_final_answer,
        prompt=prompts.DIRECT_PROMPT,
        is_baseline=True,
    ),
    FULL_CONTEXT_NAME: Strategy(
        title="Files pasted in",
        description="Has no tools, but gets the whole of the attached files in its prompt.",
        function=request_final_answer,
        prompt=prompts.FULL_CONTEXT_PROMPT,
    ),
    "cot": Strategy(
        title="Reason first",
        description="Reasons in steps, then answers. No tools.",
        function=request_final_answer,
        prompt=prompts.CHAIN_OF_THOUGHT_PROMPT,
    ),
    "cot-sc": Strategy(
        title="Majority vote",
        description="Reasons five times and takes the commonest answer.",
        function=run_majority_vote,
        prompt=prompts.CHAIN_OF_THOUGHT_PROMPT,
    ),
    "rag": Strategy(
        title="Search once",
        description="Searches once with the question, then answers.",
        function=run_single_search,
        prompt=prompts.RAG_PROMPT,
    ),
    "act": Strategy(
        title="Tools only",
        description="Uses tools without writing down its thoughts.",
        function=run_react_loop,
        prompt=prompts.ACT_PROMPT,
    ),
    "plan-and-execute": Strategy(
        title="Plan, then act",
        description="Writes a whole plan first, then carries it out with tools.",
        function=run_plan_and_execute,
        prompt=prompts.EXECUTOR_PROMPT,
    ),
    "react-cot-sc": Strategy(
        title="Agent, then vote",
        description="Runs the agent, and holds a vote if it does not finish.",
        function=run_react_then_vote,
        prompt=prompts.REACT_PROMPT,
    ),
    "cot-sc-react": Strategy(
        title="Vote, then agent",
        description="Holds a vote, and runs the agent if the votes disagree.",
        function=run_vote_then_react,
        prompt=prompts.REACT_PROMPT,
        votes_first=True,
    ),
}


def get_trace_strategy(trace: Trace) -> StrategyInfo:
    """Return the description of the strategy that `trace` was started with."""
    return trace.started.custom_strategy or STRATEGIES[trace.started.strategy].info


def get_fallback_title(event: FellBack) -> str:
    """Return the title of the strategy that `event` names, or the name itself if it is not built in."""
    return STRATEGIES[event.strategy].title if event.strategy in STRATEGIES else event.strategy
