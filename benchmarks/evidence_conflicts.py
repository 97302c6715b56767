"""How often two real answers to one question are reported to conflict, by whether people judged them correct.

python -m benchmarks.evidence_conflicts [--tuning] [--errors]
"""

import argparse
from collections import defaultdict
from itertools import combinations

from agent.evidence import Conflict, check_answer, check_baseline_answer, find_conflicts
from benchmarks.datasets import TUNING_ROW_COUNT, read_dataset, require_data_directory
from benchmarks.evidence import format_rate
from benchmarks.evidence_cases import build_finished_trace


def find_answer_conflicts(question: str, agent_answer: str, baseline_answer: str) -> list[Conflict]:
    """Return the conflicts of two answers. The agent's source is its own answer, so its values are found."""
    agent = build_finished_trace(question, [f"Source\n{agent_answer}"], agent_answer)
    baseline = build_finished_trace(question, [], baseline_answer)
    return find_conflicts(
        check_answer(agent), check_baseline_answer(baseline, agent), agent_answer, baseline_answer
    )


def main() -> None:
    """Print the proportion of pairs with a conflict, where both answers are correct and where one is."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the rows that the rules were tuned on")
    parser.add_argument("--errors", action="store_true", help="list the conflicts between correct answers")
    options = parser.parse_args()
    require_data_directory()
    rows = read_dataset("evouna.jsonl")
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    for row in rows[:TUNING_ROW_COUNT] if options.tuning else rows[TUNING_ROW_COUNT:]:
        responses = sorted(row["responses"], key=lambda response: not response["correct"])
        for agent, baseline in combinations(responses, 2):
            if not agent["correct"]:
                continue
            conflicts = find_answer_conflicts(row["question"], agent["text"], baseline["text"])
            outcomes["Both correct" if baseline["correct"] else "One correct"].append(bool(conflicts))
            if options.errors and conflicts and baseline["correct"]:
                values = conflicts[0].agent_text, conflicts[0].baseline_text
                print(values, repr(agent["text"][:120]), repr(baseline["text"][:120]))
    print("| Pair of answers | Conflict reported |\n|---|---|")
    for label, results in sorted(outcomes.items()):
        print(f"| {label} | {format_rate(results)} |")


if __name__ == "__main__":
    main()
