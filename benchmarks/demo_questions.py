"""The built-in model's answers and latency on the demo questions, or on variants with other values.

python -m benchmarks.demo_questions [--others] [--alone] [--verbose]
"""

import argparse
import os
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from agent import run, stream
from agent.events import Delta
from agent.trace import Trace
from benchmarks.datasets import DATA_DIRECTORY, KIWIX_ZIM_PATH
from tests.support.mediawiki import serve_mediawiki
from tests.support.open_meteo import serve_open_meteo

THOUSANDS_SEPARATOR_PATTERN = re.compile(r"(?<=\d),(?=\d{3})")


@dataclass(frozen=True)
class DemoCase:
    """A question, the tool that the agent must call, and the patterns that its answer must match."""

    question: str
    tool_name: str
    expected_patterns: tuple[str, ...]
    uses_zim: bool = False  # Whether Wikipedia is the Kiwix file instead of the mock MediaWiki server.


class CaseResult(NamedTuple):
    """The correctness and latency of one run."""

    is_correct: bool
    first_thought_seconds: float
    answer_seconds: float


def build_arithmetic_case(question: str, *expected_values: float) -> DemoCase:
    """Return a case whose answer must contain all of `expected_values`."""
    return DemoCase(question, "calculator", tuple(rf"\b{value}\b" for value in expected_values))


def build_reversal_case(text: str) -> DemoCase:
    """Return a case that asks for the reverse and the length of `text`."""
    question = f"Reverse the string '{text}' and tell me its length."
    return DemoCase(question, "text", (re.escape(text[::-1]), rf"\b{len(text)}\b"))


def build_birthplace_case(person: str, expected_city: str) -> DemoCase:
    """Return a case that asks where `person` was born."""
    return DemoCase(f"Where was {person} born?", "wikipedia_search", (expected_city,), uses_zim=True)


def build_population_case(factor: int, city: str, *populations: int) -> DemoCase:
    """Return a case that accepts `factor` times any of `populations`, since an article may list several."""
    products = [factor * population for population in populations]
    pattern = "|".join(rf"\b{product}\b|\b{product / 1e6:g} million" for product in products)
    return DemoCase(f"What is {factor} times the population of {city}?", "calculator", (pattern,))


def build_weather_case(first_city: str, second_city: str, warmer_city: str, *temperatures: float) -> DemoCase:
    """Return a case whose answer must name `warmer_city` and contain all of `temperatures`."""
    question = f"What's the weather like in {first_city} and {second_city}? Which is warmer?"
    return DemoCase(question, "weather", (rf"{warmer_city} is (the )?warmer", *map(str, temperatures)))


DEMO_CASES = [
    build_arithmetic_case("What is 1337 multiplied by 42?", 56154),
    build_arithmetic_case("What is (123 * 456) + (789 / 3)?", 56351),
    build_arithmetic_case("How many days are in 17 weeks?", 119),
    build_arithmetic_case("Calculate 2^10. What is the square root of 144?", 1024, 12),
    build_reversal_case("Hello, World!"),
    build_birthplace_case("Ray Charles", "Albany"),
    build_population_case(7, "Paris", 2_102_650),
    build_weather_case("Tokyo", "London", "Tokyo", 18.4, 11.2),
]
VARIANT_CASES = [
    build_arithmetic_case("What is 8214 multiplied by 67?", 550338),
    build_arithmetic_case("What is 509 multiplied by 7731?", 3935079),
    build_arithmetic_case("What is (317 * 29) + (984 / 4)?", 9439),
    build_arithmetic_case("What is (58 * 712) - (650 / 5)?", 41166),
    build_arithmetic_case("How many days are in 43 weeks?", 301),
    build_arithmetic_case("How many minutes are in 19 hours?", 1140),
    build_arithmetic_case("Calculate 7^5. What is the square root of 1369?", 16807, 37),
    build_arithmetic_case("Calculate 2^16. What is the square root of 81?", 65536, 9),
    build_reversal_case("Good morning"),
    build_reversal_case("ReAct agents!"),
    build_birthplace_case("Quincy Jones", "Chicago"),
    build_birthplace_case("Hank Crawford", "Memphis"),
    build_population_case(3, "Berlin", 3_850_000),
    build_population_case(12, "Lisbon", 548_703),
    build_weather_case("Oslo", "Cairo", "Cairo", -6.8, 29.3),
    build_weather_case("Madrid", "Sydney", "Sydney", 20.8, 22.6),
]


@contextmanager
def serve_mock_services() -> Iterator[str]:
    """Serve mock Open-Meteo and MediaWiki APIs on loopback, and yield the MediaWiki API's URL."""
    with (
        serve_mediawiki(DATA_DIRECTORY / "wikipedia_articles.jsonl.gz") as mediawiki,
        serve_open_meteo() as open_meteo,
    ):
        os.environ.update({f"THOUGHTLINE_{name.upper()}": url for name, url in open_meteo.settings.items()})
        yield mediawiki.api


def is_expected_answer(case: DemoCase, answer: str) -> bool:
    """Return whether `answer`, without thousands separators, matches every pattern of `case`."""
    normalized_answer = THOUSANDS_SEPARATOR_PATTERN.sub("", answer)
    return all(re.search(pattern, normalized_answer) for pattern in case.expected_patterns)


def run_case(case: DemoCase, *, with_baseline: bool, verbose: bool) -> CaseResult:
    """Run `case` and print its result. A correct run calls the expected tool and has the expected answer."""
    with ThreadPoolExecutor() as executor:
        start_time, first_thought_seconds, events = time.perf_counter(), 0.0, []
        baseline_future = (
            executor.submit(run, case.question, "direct", provider="builtin") if with_baseline else None
        )
        for event in stream(case.question, provider="builtin"):
            events.append(event)
            if isinstance(event, Delta) and not first_thought_seconds:
                first_thought_seconds = time.perf_counter() - start_time
        trace, answer_seconds = Trace(events), time.perf_counter() - start_time
    has_expected_call = any(call.name == case.tool_name for step in trace.steps for call in step.actions)
    is_correct = has_expected_call and is_expected_answer(case, trace.answer)
    label = "right" if is_correct else "WRONG"
    print(f"{label} {first_thought_seconds:4.1f} s {answer_seconds:5.1f} s  {case.question}")
    for step in trace.all_steps if verbose else ():
        print(f"    {step.reply.raw!r} -> {[observation.content for observation in step.observations]}")
    print(f"    agent: {trace.answer or trace.error}", flush=True)
    if baseline_future:
        baseline_answer = baseline_future.result().answer
        baseline_label = "right" if is_expected_answer(case, baseline_answer) else "wrong"
        print(f"    alone ({baseline_label}): {baseline_answer[:100]!r}", flush=True)
    return CaseResult(is_correct, first_thought_seconds, answer_seconds)


def main() -> None:
    """Run every case, then print the accuracy and the median latencies."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--others", action="store_true", help="ask the variants with other values")
    parser.add_argument("--alone", action="store_true", help="do not run the baseline concurrently")
    parser.add_argument("--verbose", action="store_true", help="print every step")
    options = parser.parse_args()
    run("Hello", provider="builtin")  # Warm-up: the page loads the model while the user types.
    results = []
    with serve_mock_services() as mediawiki_url:
        for case in VARIANT_CASES if options.others else DEMO_CASES:
            os.environ["THOUGHTLINE_WIKIPEDIA"] = str(KIWIX_ZIM_PATH) if case.uses_zim else mediawiki_url
            results.append(run_case(case, with_baseline=not options.alone, verbose=options.verbose))
    correct_count = sum(result.is_correct for result in results)
    first_thought_median = statistics.median(result.first_thought_seconds for result in results)
    answer_median = statistics.median(result.answer_seconds for result in results)
    print(
        f"{correct_count} of {len(results)} right. Medians: {first_thought_median:.1f} s to the first "
        f"thought and {answer_median:.1f} s to the answer."
    )


if __name__ == "__main__":
    main()
