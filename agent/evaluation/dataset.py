"""Read questions and their accepted answers from CSV, TSV, Excel or JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from agent import tables
from agent.errors import FileError, InputError
from agent.evaluation.answer_variants import build_answer_variants
from agent.text.file_decoding import check_file_size, decode_text
from agent.text.truncation import truncate_text

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
DATASET_SUFFIXES = (*tables.TABLE_SUFFIXES, ".txt", *JSON_SUFFIXES)
ANSWER_SEPARATOR = "|"
CODE_FENCE_PATTERN = re.compile(r"```\w*")  # Surrounds questions that were copied from a chat.

# Column names in order of priority: the first pattern that matches any column is used.
QUESTION_COLUMN_PATTERNS = (
    "questions?( text)?",
    "claims?",
    "query",
    "prompts?",
    "problems?",
    "tasks?",
    "input",
    "q",
)
ANSWER_COLUMN_PATTERNS = (
    r"((accepted|correct|expected|gold|golden|right|reference|alternative|other) )?answers?( ?\d+)*|aliases",
    "labels?",
    "expected( output)?|targets?|gold|ground truth|reference",
    "solutions?|a",
)


@dataclass(frozen=True)
class Question:
    """One dataset item. Without `accepted_answers`, it is asked but not scored."""

    text: str
    accepted_answers: tuple[str, ...] = ()


def read_questions(file_name: str, content: bytes) -> list[Question]:
    """Parse a dataset file.

    Args:
        file_name: The dataset's file name, which selects the parser by its suffix, and appears in error
            messages.
        content: The file's bytes. The text encoding is detected.

    Raises:
        FileError: The format is unsupported, the file is malformed, or it has no question column.
        InputError: There are no questions, or an answer has no question.
        LimitError: The file exceeds the size limit.
    """
    check_file_size(file_name, len(content))
    suffix = PurePath(file_name).suffix.lower()
    if suffix not in DATASET_SUFFIXES:
        raise FileError(f"{file_name} has an unsupported file type. Use CSV, TSV, Excel or JSON Lines.")
    if suffix in JSON_SUFFIXES:
        rows = _read_json_rows(file_name, decode_text(file_name, content))
    else:
        rows = _read_table_rows(file_name, content)
    return build_questions(file_name, list(rows))


def build_questions(source_name: str, rows: Sequence[tuple[str, Sequence[str]]]) -> list[Question]:
    """Return a question for each non-empty row, without blank or duplicate answers.

    Args:
        source_name: The origin of the rows, for error messages.
        rows: Pairs of a question's text and its accepted answers.

    Raises:
        InputError: There are no questions, or an answer has no question.
    """
    questions = []
    for text, answers in rows:
        accepted_answers = tuple(dict.fromkeys(filter(None, map(_normalize_whitespace, answers))))
        if text.strip():
            questions.append(Question(_normalize_whitespace(text), accepted_answers))
        elif accepted_answers:
            raise InputError(
                f'In {source_name}, the answer "{truncate_text(accepted_answers[0], 60)}" has no question. '
                "Add one, or remove the row."
            )
    if not questions:
        raise InputError(f"There are no questions in {source_name}. Add at least one.")
    return questions


def split_answers(cell: str) -> list[str]:
    """Return the answers in `cell`, which is a JSON array of strings or is delimited by ANSWER_SEPARATOR."""
    if cell.startswith('["'):
        with suppress(ValueError, RecursionError):
            return [str(answer) for answer in json.loads(cell)]
    return cell.split(ANSWER_SEPARATOR)


def _normalize_whitespace(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _find_columns(header: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """Return the indexes of the names in `header` that match the first of `patterns` that matches any."""
    names = [" ".join(re.findall(r"[^\W_]+", name.lower().replace("(s)", "s"))) for name in header]
    for pattern in patterns:
        if indexes := [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return indexes
    return []


def _read_table_rows(file_name: str, content: bytes) -> Iterator[tuple[str, list[str]]]:
    sheets = tables.read_sheets(file_name, content)
    question_sheets = [sheet for sheet in sheets if _find_columns(sheet.header, QUESTION_COLUMN_PATTERNS)]
    if len(question_sheets) > 1:
        sheet_names = ", ".join(sheet.name for sheet in question_sheets)
        raise FileError(
            f"Several sheets of {file_name} have a question column ({sheet_names}). Save one separately."
        )
    if not question_sheets:
        raise _build_missing_question_error(f"{file_name} has no column", sheets[0].header)
    [sheet] = question_sheets
    question_index = _find_columns(sheet.header, QUESTION_COLUMN_PATTERNS)[0]
    answer_indexes = _find_columns(sheet.header, ANSWER_COLUMN_PATTERNS)
    rows = [
        (
            row[question_index],
            [answer.strip() for index in answer_indexes for answer in split_answers(row[index])],
        )
        for row in sheet.iter_rows()
    ]
    variants = build_answer_variants(
        file_name, (answer for _, answers in rows for answer in answers), sheet.separator
    )
    for text, answers in rows:
        if not CODE_FENCE_PATTERN.fullmatch(text):
            yield text, [variant for answer in answers for variant in variants.get(answer, [answer])]


def _read_json_rows(file_name: str, text: str) -> Iterator[tuple[str, list[str]]]:
    indexes_by_keys: dict[tuple[str, ...], tuple[list[int], list[int]]] = {}
    for location, entry in _read_json_entries(file_name, text):
        if not isinstance(entry, dict):
            raise FileError(f'{location} is not a JSON object. Write {{"question": "…", "answer": "…"}}.')
        keys, values = tuple(entry), list(entry.values())
        if keys not in indexes_by_keys:
            indexes_by_keys[keys] = (
                _find_columns(keys, QUESTION_COLUMN_PATTERNS),
                _find_columns(keys, ANSWER_COLUMN_PATTERNS),
            )
        question_indexes, answer_indexes = indexes_by_keys[keys]
        if not question_indexes:
            raise _build_missing_question_error(f"{location} has no field", keys)
        answers = []
        for value in (values[index] for index in answer_indexes):
            if isinstance(value, list):
                answers += [_format_scalar(location, item) for item in value]
            else:
                answers += split_answers(_format_scalar(location, value))
        yield _format_scalar(location, values[question_indexes[0]]), answers


def _read_json_entries(file_name: str, text: str) -> Iterator[tuple[str, object]]:
    """Yield each value of a JSON array or of JSON Lines, with its location for error messages."""
    if text.lstrip().startswith("["):
        entries = _parse_json(file_name, text)
        assert isinstance(entries, list)
        for entry_number, entry in enumerate(entries, 1):
            yield f"Entry {entry_number} of {file_name}", entry
        return
    for line_number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if line.strip() and not CODE_FENCE_PATTERN.fullmatch(line.strip()):
            location = f"Line {line_number} of {file_name}"
            yield location, _parse_json(location, line.strip())


def _parse_json(location: str, text: str) -> object:
    """Parse `text`, keeping numbers as strings so that they lose no digits."""
    try:
        return json.loads(text, parse_int=str, parse_float=_expand_exponent, parse_constant=lambda _: None)
    except ValueError, RecursionError:
        raise FileError(f"{location} is not valid JSON. Write one object on each line.") from None


def _expand_exponent(literal: str) -> str:
    return f"{float(literal):.15f}".rstrip("0").rstrip(".") if "e" in literal.lower() else literal


def _format_scalar(location: str, value: object) -> str:
    if isinstance(value, dict | list):
        raise FileError(
            f"{location} has a nested value for its question or answer. Replace it with a string."
        )
    # A lone surrogate is valid JSON, but databases and model APIs reject it.
    return "" if value is None else str(value).encode(errors="replace").decode()


def _build_missing_question_error(message_prefix: str, column_names: Sequence[str]) -> FileError:
    quoted_names = ", ".join(f'"{truncate_text(name, 40)}"' for name in column_names[:8]) or "no fields"
    return FileError(
        f'{message_prefix} named "question" (it has {quoted_names}). '
        'Name the questions "question" and the answers "answer".'
    )
