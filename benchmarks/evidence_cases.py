"""Labelled cases for the evidence check: values that a source supports, and perturbed copies of them.

The labels come from the patterns and substring tests in this module, independently of `agent.evidence`.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from agent.events import Answer, Event, Observation, Started, Thought
from agent.trace import Trace
from agent.values import Call, ModelChoice, Source
from benchmarks.datasets import TUNING_ROW_COUNT, read_dataset

TUNING_ARTICLE_COUNT = 7
ANSWER_TEMPLATES = (
    "{}",
    "The answer is {}.",
    "{} is what the sources give.",
    "From what I read, it was **{}**.",
)
DATE_FORMATS_BY_PATTERN = {
    r"\b\d\d? [A-Z][a-z]+ \d{4}\b": "%d %B %Y",
    r"\b[A-Z][a-z]+ \d\d?, \d{4}\b": "%B %d, %Y",
}
DATE_TEMPLATES = (
    "{0.day} {0:%B %Y}",
    "{0:%B} {0.day}, {0.year}",
    "{0:%Y-%m-%d}",
    "{0:%b}. {0.day}, {0.year}",
)
TWO_WORD_NAME_PATTERN = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+")
YEAR_PATTERN = re.compile(r"(?<=\bin )(?:1[5-9]|20)\d\d\b")
GROUPED_NUMBER_PATTERN = re.compile(r"(?<![\w,.-])[1-9]\d{0,2}(?:,\d{3})+(?![\w,]|\.\d| [mb]illion)")


class ValuePair(NamedTuple):
    """A value that the source text supports, and a similar one that it does not."""

    category: str
    supported_value: str
    unsupported_value: str


@dataclass(frozen=True)
class EvidenceCase:
    """A trace whose answer contains `value`, labelled with whether its observations support that value."""

    category: str
    is_supported: bool
    value: str
    trace: Trace


def build_finished_trace(question: str, pages: list[str], answer: str) -> Trace:
    """Return a trace with one search step for each of `pages`, whose first line is its title."""
    model = ModelChoice("compatible", "scripted")
    events: list[Event] = [Started(question=question, strategy="react", model=model, max_steps=10)]
    for index, page in enumerate(pages):
        title = page.partition("\n")[0]
        call = Call(str(index), "wikipedia_search", {"query": title})
        events.append(Thought(text="", calls=(call,)))
        events.append(Observation(call_id=call.id, content=page, sources=(Source(title),)))
    return Trace([*events, Answer(text=answer)])


def generate_answer_pairs(
    answer: str, all_answers: list[str], source_text: str, rng: random.Random
) -> Iterator[ValuePair]:
    """Pair `answer` with another row's answer and, if it is a two-word name, with a different last word."""
    if not re.search(r"[A-Z\d]", answer) or not re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", source_text):
        return
    prefix_pattern = r"\d" if answer[0].isdigit() else "[A-Z]"
    distractors = [
        candidate
        for candidate in all_answers
        if re.match(prefix_pattern, candidate) and candidate.lower() not in source_text.lower()
    ]
    yield ValuePair("HotpotQA answers", answer, rng.choice(distractors))
    if TWO_WORD_NAME_PATTERN.fullmatch(answer):
        names = [name for name in distractors if TWO_WORD_NAME_PATTERN.fullmatch(name)]
        perturbed_name = f"{answer.split()[0]} {rng.choice(names).split()[1]}"
        if perturbed_name not in source_text:
            yield ValuePair("Names, one word swapped", answer, perturbed_name)


def generate_date_pairs(source_text: str, rng: random.Random) -> Iterator[ValuePair]:
    """Pair dates from `source_text` with dates a day, a month or a year away, in a random format."""
    dates = []
    for pattern, date_format in DATE_FORMATS_BY_PATTERN.items():
        for date_text in re.findall(pattern, source_text):
            try:
                dates.append(datetime.strptime(date_text, date_format))
            except ValueError:
                continue
    for date in dates[:2]:
        perturbed_date = date + timedelta(rng.choice([-365, -31, -1, 1, 31, 365]))
        template = rng.choice(DATE_TEMPLATES)
        if perturbed_date not in dates:
            yield ValuePair("Dates, respelt", template.format(date), template.format(perturbed_date))


def generate_number_pairs(source_text: str, rng: random.Random) -> Iterator[ValuePair]:
    """Pair years and numbers from `source_text` with offset, truncated and scaled values."""
    for year in YEAR_PATTERN.findall(source_text)[:1]:
        if (perturbed_year := str(int(year) + rng.choice([-10, -2, -1, 1, 2, 10]))) not in source_text:
            yield ValuePair("Years", year, perturbed_year)
    literals = GROUPED_NUMBER_PATTERN.findall(source_text)
    values = [int(literal.replace(",", "")) for literal in literals]
    for literal, value in zip(literals[:8], values, strict=False):
        if (offset_value := value + rng.choice([-100, -1, 1, 9])) not in values:
            yield ValuePair("Numbers, respelt", str(value), f"{offset_value:,}")
        if source_text.count(suffix := literal.partition(",")[2]) == 1 and not suffix.startswith("0"):
            yield ValuePair("Numbers, against a part", literal, suffix)
        scaled_text = format_rounded_number(value * rng.choice([0.1, 0.7, 0.85, 1.15, 1.4, 10]))
        if scaled_text not in map(format_rounded_number, values):
            yield ValuePair("Numbers, rounded", format_rounded_number(value), scaled_text)


def format_rounded_number(value: float) -> str:
    """Return `value` to two significant digits, such as "about 2.1 million"."""
    value = float(f"{value:.2g}")
    return f"about {value / 1e6:g} million" if value >= 1e6 else f"about {value:,.0f}"


def generate_cases(*, use_tuning_split: bool) -> Iterator[EvidenceCase]:
    """Yield the cases of the tuning split or of the held-out split. The random seed is fixed."""
    rng = random.Random(0)
    pages_by_title = {
        row["title"]: f"{row['title']}\n{''.join(row['sentences'])}"
        for row in read_dataset("hotpotqa_pages.jsonl.gz")
    }
    titles = list(pages_by_title)
    rows, articles = read_dataset("hotpotqa.jsonl"), read_dataset("wikipedia_articles.jsonl.gz")
    if use_tuning_split:
        rows, articles = rows[:TUNING_ROW_COUNT], articles[:TUNING_ARTICLE_COUNT]
    else:
        rows, articles = rows[TUNING_ROW_COUNT:], articles[TUNING_ARTICLE_COUNT:]
    all_answers = [row["answer"] for row in rows]
    samples = []
    for row in rows:
        page_titles = [*row["supporting_titles"], *rng.sample(titles, 2)]  # Two pages are distractors.
        samples.append((row["question"], [pages_by_title[title] for title in page_titles], row["answer"]))
    samples += [("Tell me about it.", [f"{row['title']}\n{row['text'][:12_000]}"], "") for row in articles]
    for question, pages, answer in samples:
        source_text = "\n".join(pages)
        pairs = [
            *generate_answer_pairs(answer, all_answers, source_text, rng),
            *generate_date_pairs(source_text, rng),
            *generate_number_pairs(source_text, rng),
        ]
        for category, supported_value, unsupported_value in pairs:
            template = rng.choice(ANSWER_TEMPLATES)
            trace = build_finished_trace(question, pages, template.format(supported_value))
            yield EvidenceCase(category, True, supported_value, trace)
            if unsupported_value not in question:
                trace = build_finished_trace(question, pages, template.format(unsupported_value))
                yield EvidenceCase(category, False, unsupported_value, trace)
