"""How often the evidence check finds a supported value and flags an unsupported one, and its CPU time.

python -m benchmarks.evidence [--tuning] [--misses]
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection

from agent.evidence import check_answer
from agent.trace import Trace
from benchmarks.datasets import TUNING_ROW_COUNT, read_dataset, require_data_directory
from benchmarks.evidence_cases import EvidenceCase, build_finished_trace, generate_cases

FIRST_WORD_PATTERN = re.compile(r"[A-Z][a-z]+(?=(?:,|'s)? [a-z])")
MID_SENTENCE_WORD_PATTERN = re.compile(r"(?<=[a-z,] )[A-Za-z]+")
NUMBER_WORD_PATTERN = re.compile(
    r"(Two|Three|Four|Five|Six|Seven|Eight|Nine|Ten|Eleven|Twelve|\w+teen|Twenty|Thirty|Forty|Fifty)\b"
)


def is_classified_correctly(case: EvidenceCase) -> bool:
    """Return whether the check agrees with the label of `case`. A value with no claim is a miss."""
    start = case.trace.answer.index(case.value)
    end = start + len(case.value)
    claims = [claim for claim in check_answer(case.trace) if claim.start < end and claim.end > start]
    if case.is_supported:
        return bool(claims) and all(claim.found for claim in claims)
    return any(claim.is_flagged for claim in claims)


def format_rate(outcomes: Collection[bool]) -> str:
    """Return the proportion of `outcomes` that are true, such as "97.9% of 534"."""
    return f"{sum(outcomes) / len(outcomes):.1%} of {len(outcomes):,}"


def report_accuracy(cases: list[EvidenceCase], *, print_misses: bool) -> None:
    """Print the accuracy on the supported and the unsupported values of each category."""
    outcomes: defaultdict[tuple[str, bool], list[bool]] = defaultdict(list)
    for case in cases:
        is_correct = is_classified_correctly(case)
        outcomes[case.category, case.is_supported].append(is_correct)
        outcomes["All", case.is_supported].append(is_correct)
        if print_misses and not is_correct:
            print("Not found:" if case.is_supported else "Not flagged:", case.trace.answer)
    print("| Cases | Supported, found | Swapped, flagged |\n|---|---|---|")
    for category in [*sorted({case.category for case in cases}), "All"]:
        rates = (format_rate(outcomes[category, is_supported]) for is_supported in (True, False))
        print(f"| {category} | {' | '.join(rates)} |")


def report_first_word_rates(*, use_tuning_split: bool, print_misses: bool) -> None:
    """Print how often the check flags the first word of a real sentence, in an answer with no source.

    A word is labelled a proper noun if the HotpotQA pages mostly capitalize it in mid-sentence.
    """
    pages = [row["sentences"] for row in read_dataset("hotpotqa_pages.jsonl.gz")]
    word_counts = Counter(word for page in pages for word in MID_SENTENCE_WORD_PATTERN.findall("".join(page)))
    page_bodies = [page[1:] for page in pages[:: len(pages) // 3_000]]
    math_problems = [re.split(r"(?<=[.?]) ", row["question"]) for row in read_dataset("gsm8k.jsonl")]
    split = slice(TUNING_ROW_COUNT) if use_tuning_split else slice(TUNING_ROW_COUNT, None)
    # Each distinct word counts once, or "The" would dominate the rate.
    proper_noun_flags: dict[str, bool] = {}
    common_word_flags: dict[str, bool] = {}
    for sentence in (
        line.strip() for lines in (*page_bodies[split], *math_problems[split]) for line in lines
    ):
        if not (match := FIRST_WORD_PATTERN.match(sentence)) or NUMBER_WORD_PATTERN.match(sentence):
            continue
        word = match[0]
        capitalized_count, lowercase_count = word_counts[word], word_counts[word.lower()]
        is_ambiguous = max(capitalized_count, lowercase_count) < 3 * (
            min(capitalized_count, lowercase_count) + 1
        )
        is_proper_noun = capitalized_count > lowercase_count
        flags = proper_noun_flags if is_proper_noun else common_word_flags
        if is_ambiguous or word in flags:
            continue
        claims = check_answer(build_finished_trace("Tell me.", [], sentence))
        flags[word] = is_flagged = any(claim.start == 0 for claim in claims)
        if print_misses and is_flagged != is_proper_noun:
            print("Flagged:" if is_flagged else "Not flagged:", sentence[:60])
    print("\n| First word of a sentence | Flagged |\n|---|---|")
    print(f"| A name that no source holds | {format_rate(proper_noun_flags.values())} |")
    print(f"| An ordinary word | {format_rate(common_word_flags.values())} |")


def measure_check_milliseconds(traces: list[Trace]) -> float:
    """Return the mean CPU time of `check_answer` on `traces`."""
    start_time = time.process_time()
    for trace in traces:
        check_answer(trace)
    return (time.process_time() - start_time) * 1000 / len(traces)


def report_cpu_time(cases: list[EvidenceCase]) -> None:
    """Print the mean CPU time of a check, on `cases` and on traces of increasing size."""
    milliseconds = measure_check_milliseconds([case.trace for case in cases])
    print(f"\nCPU time of a check: {milliseconds:.2f} ms on average")
    pages = [
        f"{row['title']}\n{''.join(row['sentences'])}" for row in read_dataset("hotpotqa_pages.jsonl.gz")
    ]
    for page_count in (4, 40, 400):
        answer = " ".join(page[:100] for page in pages[:page_count])
        trace = build_finished_trace("Tell me.", pages[:page_count], answer)
        milliseconds = measure_check_milliseconds([trace] * 5)
        print(f"{page_count} pages and an answer of {len(answer):,} characters: {milliseconds:.1f} ms")


def main() -> None:
    """Print the accuracy tables and the CPU times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the rows that the rules were tuned on")
    parser.add_argument("--misses", action="store_true", help="list the misclassified cases")
    options = parser.parse_args()
    require_data_directory()
    cases = list(generate_cases(use_tuning_split=options.tuning))
    report_accuracy(cases, print_misses=options.misses)
    report_first_word_rates(use_tuning_split=options.tuning, print_misses=options.misses)
    report_cpu_time(cases)


if __name__ == "__main__":
    main()
