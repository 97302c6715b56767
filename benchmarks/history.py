"""The latency of listing, opening, searching and writing runs in a store with a long history.

python -m benchmarks.history [--runs 1000 10000] [--database-url URL_OF_A_SCRATCH_DATABASE]
"""

import argparse
import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate, count

from agent.events import Action, Answer, Ended, Event, Observation, Started, Thought
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.store import close_stores
from agent.store.leases import create_lease
from agent.store.store import Store
from agent.trace import Trace
from agent.values import Call, ModelChoice, Usage
from agent.workspace import LOCAL_OWNER, Workspace

LONG_CHAT_QUESTION_COUNT = 200
_vocabulary_rng = random.Random(0)
# Random words in descending order of frequency, which follows Zipf's law as in natural text.
VOCABULARY = [
    "".join(_vocabulary_rng.choices(string.ascii_lowercase, k=_vocabulary_rng.randint(3, 9)))
    for _ in range(20_000)
]
CUMULATIVE_WORD_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
COMMON_WORDS_QUERY = " ".join(VOCABULARY[:3])
RARE_WORD = VOCABULARY[5_000]


def populate_store(
    store: Store, run_count: int, owner: str = LOCAL_OWNER, questions_per_chat: int = 5
) -> list[str]:
    """Add up to `run_count` finished runs in full chats, two runs per question, and return the chat ids."""
    rng, chat_ids = random.Random(run_count), []
    for _ in range(run_count // (2 * questions_per_chat)):
        chat_ids.append(store.create_chat(owner, _generate_text(rng, 8)))
        for question_index in range(questions_per_chat):
            question = f"{_generate_text(rng, 12)}?"
            traces = [_generate_trace(rng, question, "react", 3), _generate_trace(rng, question, "direct", 0)]
            store.add_runs(owner, chat_ids[-1], question_index, dict(enumerate(traces)))
    return chat_ids


def _generate_text(rng: random.Random, word_count: int) -> str:
    return " ".join(rng.choices(VOCABULARY, cum_weights=CUMULATIVE_WORD_WEIGHTS, k=word_count))


def _generate_step_events(rng: random.Random, step_index: int) -> list[Event]:
    call = Call(f"call_{step_index}", "wikipedia_search", {"query": _generate_text(rng, 3)})
    thought = Thought(text=_generate_text(rng, 40), calls=(call,), usage=Usage(900, 60))
    return [thought, Action(call=call), Observation(call_id=call.id, content=_generate_text(rng, 100))]


def _generate_trace(rng: random.Random, question: str, strategy: str, step_count: int) -> Trace:
    model = ModelChoice("compatible", "m")
    events: list[Event] = [Started(question=question, strategy=strategy, model=model, max_steps=10)]
    for step_index in range(step_count):
        events += _generate_step_events(rng, step_index)
    answer = _generate_text(rng, 40)
    return Trace([*events, Thought(text="", answer=answer), Answer(text=answer), Ended(outcome="done")])


def _measure_median_milliseconds(operation: Callable[[], object], repeat_count: int = 15) -> float:
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        operation()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations) * 1000


def _measure_step_write_milliseconds(store: Store, owner: str, chat_id: str) -> float:
    rng, lease = random.Random(0), create_lease()
    started_trace = Trace(_generate_trace(rng, "Why?", "react", 0).events[:1])
    [run_id] = store.writer.add_runs(owner, chat_id, 0, {0: started_trace}, lease=lease)
    step_events, positions = _generate_step_events(rng, 0), count(1)

    def append_step() -> None:
        for event in step_events:
            store.writer.append_event(run_id, lease, next(positions), event)

    return _measure_median_milliseconds(append_step, 100)


def measure_history(workspace: Workspace, run_count: int) -> dict[str, float]:
    """Store `run_count` runs in `workspace`, and return each operation's median milliseconds by name."""
    store, owner, long_chat_run_count = workspace.store, workspace.owner, 2 * LONG_CHAT_QUESTION_COUNT
    chat_ids = populate_store(store, run_count - long_chat_run_count, owner)
    [long_chat_id] = populate_store(store, long_chat_run_count, owner, LONG_CHAT_QUESTION_COUNT)
    run_id = store.list_runs(owner, long_chat_id)[0].id
    long_chat_label = f"{LONG_CHAT_QUESTION_COUNT}-question chat"
    read_operations: dict[str, Callable[[], object]] = {
        "List the latest chats": lambda: store.list_chats(owner),
        "List the latest 20 runs": lambda: store.list_latest_runs(owner, 20),
        f"List the runs of a {long_chat_label}": lambda: store.list_runs(owner, long_chat_id),
        "Open a run": lambda: get_runner(workspace).get_trace(owner, run_id),
        "Search for one letter": lambda: store.list_chats(owner, VOCABULARY[0][0]),
        "Search for the three commonest words": lambda: store.list_chats(owner, COMMON_WORDS_QUERY),
        "Search for a rare word": lambda: store.list_chats(owner, RARE_WORD),
    }
    return {name: _measure_median_milliseconds(operation) for name, operation in read_operations.items()} | {
        "Store a step (three commits)": _measure_step_write_milliseconds(store, owner, long_chat_id),
        "Delete a chat": _measure_median_milliseconds(lambda: store.delete_chat(owner, chat_ids.pop()), 5),
    }


def main() -> None:
    """Print one row for each operation, and one column for each value of --runs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--database-url", default="")
    options, columns = parser.parse_args(), []
    for run_count in options.runs:
        with tempfile.TemporaryDirectory() as home:
            settings = load_settings(home=home, database_url=options.database_url)
            columns.append(measure_history(Workspace(settings, f"benchmark-{time.time()}"), run_count))
            close_stores()
    print(f"{'Median milliseconds':40}", *(f"{run_count:>8,}" for run_count in options.runs))
    for operation_name in columns[0]:
        print(f"{operation_name:40}", *(f"{column[operation_name]:8.1f}" for column in columns))


if __name__ == "__main__":
    main()
