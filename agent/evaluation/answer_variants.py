"""Reverse a spreadsheet's formatting of accepted answers: decimal commas, exponents and localized dates."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time
from decimal import Decimal

from agent.errors import FileError
from agent.tables.dates import MONTH_NAMES, parse_date
from agent.tables.numbers import parse_number
from agent.text.answer_normalization import normalize_answer

MAX_VALUE_CHARACTERS = 40  # A longer answer is not parsed as a number or a date.


def build_answer_variants(file_name: str, answers: Iterable[str], separator: str) -> dict[str, list[str]]:
    """Return the variants that replace each answer that has a spreadsheet's number or date format.

    Args:
        file_name: The dataset's name, for error messages.
        answers: All accepted answers of the dataset, since unambiguous ones determine the locale.
        separator: The file's field delimiter.

    Raises:
        FileError: A number's decimal separator is ambiguous.
    """
    unique_answers = list(dict.fromkeys(filter(None, answers)))
    return _build_number_variants(file_name, unique_answers, separator) | _build_date_variants(unique_answers)


def _build_number_variants(file_name: str, answers: Sequence[str], separator: str) -> dict[str, list[str]]:
    interpretations = {
        answer: parsed_number.interpretations
        for answer in answers
        if len(answer) <= MAX_VALUE_CHARACTERS
        and (parsed_number := parse_number(answer))
        and parsed_number.unit in "$€£%"
    }
    if len(interpretations) < len(answers):  # Among text answers, "(1990)" is not a negative amount.
        interpretations = {
            answer: values for answer, values in interpretations.items() if not answer.endswith((")", "-"))
        }
    # 1,234 is ambiguous only in a semicolon-delimited file, whose locale may use a decimal comma.
    default_decimal_separator = None if separator == ";" else "."
    variants = {}
    for answer, number in _resolve_interpretations(interpretations, default_decimal_separator).items():
        if number is None:
            candidates = " or ".join(map(str, interpretations[answer].values()))
            raise FileError(
                f"In {file_name}, the answer {answer} could be {candidates}. "
                "Write it like 1234 or 1.2340, or save the file as Excel."
            )
        if normalize_answer(answer) != normalize_answer(f"{number:f}"):
            variants[answer] = [f"{number:f}"]
    return variants


def _build_date_variants(answers: Sequence[str]) -> dict[str, list[str]]:
    month_names = MONTH_NAMES.split()
    interpretations = {
        answer: values
        for answer in answers
        if len(answer) <= MAX_VALUE_CHARACTERS and (values := parse_date(answer))
    }
    if len(interpretations) < len(answers):  # A spreadsheet's default format has no full month name.
        interpretations = {
            answer: values
            for answer, values in interpretations.items()
            if set(normalize_answer(answer).split()).isdisjoint(month_names)
        }
    variants = {}
    for answer, timestamp in _resolve_interpretations(interpretations, None).items():
        if timestamp and timestamp.time() == time():
            month = month_names[timestamp.month - 1].title()
            variants[answer] = [
                f"{timestamp.day} {month} {timestamp.year}",
                f"{month} {timestamp.day}, {timestamp.year}",
                str(timestamp.date()),
            ]
    return variants


def _resolve_interpretations[Value: (Decimal, datetime)](
    interpretations: Mapping[str, Mapping[str, Value]], default_convention: str | None
) -> dict[str, Value | None]:
    """Return each answer's value under the convention of the unambiguous answers, or None if it has none.

    Args:
        interpretations: Each answer's value by convention, which is a decimal separator or a date order.
        default_convention: The fallback convention, which applies if the unambiguous answers use no
            convention, or several.
    """
    conventions = {
        convention for values in interpretations.values() if len(values) == 1 for convention in values
    }
    convention = conventions.pop() if len(conventions) == 1 else default_convention
    return {
        answer: next(iter(values.values()))
        if len(set(values.values())) == 1
        else values.get(convention or "")
        for answer, values in interpretations.items()
    }
