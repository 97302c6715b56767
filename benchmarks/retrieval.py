"""The recall of Wikipedia search on HotpotQA questions, with no language model.

python -m benchmarks.retrieval [--start 300] [--rows 641] [--budget 900]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from statistics import mean
from typing import NamedTuple

from agent.events import Observation, Started, Thought
from agent.settings import load_settings
from agent.text.proper_nouns import strip_title_qualifier
from agent.text.tokenization import normalize_text
from agent.toolbox.builtin.wikipedia import wikipedia_search
from agent.toolbox.tool import ToolContext
from agent.trace import Trace
from agent.values import Call, Json, ModelChoice
from agent.workspace import Workspace
from benchmarks.datasets import DATA_DIRECTORY, TUNING_ROW_COUNT, read_dataset

SEARCHES_PER_ROW = 5


class RetrievalMetrics(NamedTuple):
    """The retrieval results for one question."""

    has_supporting_pages: bool
    has_answer: bool | None  # None for a yes-or-no question, whose answer is not a span of the text.
    character_count: int


class SearchSession:
    """A run that only calls `wikipedia_search`, and accumulates the results."""

    def __init__(self, question: str, workspace: Workspace, character_budget: int) -> None:
        model = ModelChoice("builtin", "")
        self.trace = Trace([Started(question=question, strategy="act", model=model, max_steps=2)])
        self.context = ToolContext(workspace, self.trace, character_budget)
        self.retrieved_text = ""
        self.retrieved_titles: set[str] = set()

    def run_search(self, query: str) -> None:
        """Search for `query`, and record the call in the trace, which later searches depend on."""
        call = Call(str(len(self.trace.all_steps)), "wikipedia_search", {"query": query})
        self.trace.add_event(Thought(text="", calls=(call,)))
        result = wikipedia_search.call(call.arguments, self.context)
        self.trace.add_event(Observation(call_id=call.id, content=result.text, sources=result.sources))
        self.retrieved_text += result.text + "\n"
        self.retrieved_titles |= {source.title for source in result.sources}

    def has_phrase(self, phrase: str) -> bool:
        """Return whether the retrieved text contains `phrase` as whole words, after normalization."""
        return f" {normalize_text(phrase)} " in f" {normalize_text(self.retrieved_text)} "

    def compute_metrics(self, row: Json) -> RetrievalMetrics:
        """Compare the results so far with the supporting titles and the answer in `row`."""
        return RetrievalMetrics(
            has_supporting_pages=set(row["supporting_titles"]) <= self.retrieved_titles,
            has_answer=None if row["answer"] in ("yes", "no") else self.has_phrase(row["answer"]),
            character_count=len(self.retrieved_text),
        )


def measure_retrieval(
    rows: list[Json], workspace: Workspace, character_budget: int
) -> dict[str, list[RetrievalMetrics]]:
    """Return the metrics of each of `rows`, by query policy."""
    metrics = defaultdict(list)
    for row in rows:
        question = row["question"]
        session = SearchSession(question, workspace, character_budget)
        session.run_search(question)
        metrics["One search with the question"].append(session.compute_metrics(row))
        # An oracle's second hop: a supporting title that the question or result mentions, unretrieved first.
        titles = [
            strip_title_qualifier(title)
            for title in sorted(row["supporting_titles"], key=session.retrieved_titles.__contains__)
        ]
        mentioned_titles = (title for title in titles if session.has_phrase(title) or title in question)
        session.run_search(next(mentioned_titles, question))
        metrics["Then a right title, if it was named"].append(session.compute_metrics(row))

        session = SearchSession(question, workspace, character_budget)
        session.run_search(question)
        session.run_search(question)
        metrics["The question twice"].append(session.compute_metrics(row))

        session = SearchSession(question, workspace, character_budget)
        titles = [strip_title_qualifier(title) for title in row["supporting_titles"]]
        session.run_search(next((title for title in titles if title in question), question))
        metrics["One search with a title in the question"].append(session.compute_metrics(row))
    return metrics


def main() -> None:
    """Print the mean metrics of each query policy, and the CPU times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=TUNING_ROW_COUNT, help="earlier rows are for tuning")
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--budget", type=int, default=900, help="maximum characters per search result")
    options = parser.parse_args()
    rows = read_dataset("hotpotqa.jsonl")[options.start :][: options.rows]
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(home=home, wikipedia=str(DATA_DIRECTORY / "hotpotqa_pages.jsonl.gz"))
        workspace = Workspace(settings)
        start_time = time.process_time()
        measure_retrieval(rows[:1], workspace, options.budget)  # The first search builds the index.
        index_end_time = time.process_time()
        metrics = measure_retrieval(rows, workspace, options.budget)
        seconds_per_search = (time.process_time() - index_end_time) / (SEARCHES_PER_ROW * len(rows))
    print("| Searches | Both pages | Answer shown | Characters |\n|---|---|---|---|")
    for policy_name, results in metrics.items():
        page_recall = mean(result.has_supporting_pages for result in results)
        answer_recall = mean(result.has_answer for result in results if result.has_answer is not None)
        mean_characters = mean(result.character_count for result in results)
        print(f"| {policy_name} | {page_recall:.0%} | {answer_recall:.0%} | {mean_characters:,.0f} |")
    print(
        f"\n{len(rows)} questions. CPU time: {index_end_time - start_time:.1f} s to index, "
        f"{seconds_per_search * 1000:.0f} ms a search."
    )


if __name__ == "__main__":
    main()
