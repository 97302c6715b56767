"""How often a flag of the evidence check is justified, on the real model summaries of FaithBench.

python -m benchmarks.evidence_summaries [--tuning] [--flags]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

from agent.evidence import Claim, check_answer
from agent.values import Json
from benchmarks.datasets import read_dataset, require_data_directory
from benchmarks.evidence import format_rate
from benchmarks.evidence_cases import build_finished_trace


@dataclass(frozen=True)
class CheckedSummary:
    """A summary, the spans that people labelled in it, and the claims that the check flagged."""

    text: str
    labelled_spans: list[tuple[int, int]]
    flags: list[Claim]

    def overlaps_labelled_span(self, claim: Claim) -> bool:
        """Return whether `claim` shares a character with a labelled span."""
        return any(claim.start < end and claim.end > start for start, end in self.labelled_spans)


def check_summaries(rows: list[Json]) -> Iterator[CheckedSummary]:
    """Check each summary of `rows` as the answer of a run whose one observation is the source article."""
    for row in rows:
        for summary in row["summaries"]:
            trace = build_finished_trace("Summarize the passage.", [row["source"]], summary["text"])
            yield CheckedSummary(
                summary["text"],
                [(start, end) for start, end, _ in summary["spans"]],
                [claim for claim in check_answer(trace) if claim.is_flagged],
            )


def main() -> None:
    """Print the precision of the flags, and the proportion of clean summaries with a flag."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the first half of the rows")
    parser.add_argument("--flags", action="store_true", help="list each flag with its context")
    options = parser.parse_args()
    require_data_directory()
    rows = read_dataset("faithbench.jsonl")
    split_index = len(rows) // 2
    summaries = list(check_summaries(rows[:split_index] if options.tuning else rows[split_index:]))
    outcomes = []
    for summary in summaries:
        for claim in summary.flags:
            outcomes.append(summary.overlaps_labelled_span(claim))
            if options.flags:
                label = "labelled" if outcomes[-1] else "unlabelled" if summary.labelled_spans else "clean"
                before, after = summary.text[: claim.start][-35:], summary.text[claim.end :][:25]
                print(label, repr(f"{before}[{claim.text}]{after}"))
    clean_outcomes = [bool(summary.flags) for summary in summaries if not summary.labelled_spans]
    print(f"Summaries: {len(summaries)}")
    print(f"Flags in a labelled span: {format_rate(outcomes)} ({sum(outcomes)} flags)")
    print(f"Clean summaries with a flag: {format_rate(clean_outcomes)}")


if __name__ == "__main__":
    main()
