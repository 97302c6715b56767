"""The whole text of attachments, for a prompt. Reading stops as soon as the text cannot fit."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice

from cachetools import TTLCache, cached

from agent.attachments import document_index
from agent.attachments.databases import QueryableDatabase, list_file_databases
from agent.attachments.schema import Attachment
from agent.errors import ToolError
from agent.text.token_count import estimate_token_count

MAX_CHARACTERS_PER_TOKEN = 8  # No ordinary text has more, so reading can stop at this many times the budget.
SAMPLE_PASSAGE_COUNT = 20
DATABASE_BYTES_PER_TOKEN = 2
CACHE_TTL_SECONDS = 600
BUDGET_ROUNDING_TOKENS = 65_536  # The budget varies with each question, and must not vary the cache key.


def read_files(files: Sequence[Attachment], max_tokens: int, stop_event: threading.Event) -> str | None:
    """Return each page and each table under a heading that cites it, or None if that is too much text.

    Args:
        files: The documents, tables and databases.
        max_tokens: The limit on the estimated token count of the text.
        stop_event: The event that cancels reading when it is set.

    Raises:
        ToolError: An index is missing or corrupt, or reading was cancelled.
    """
    rounded_tokens = (max_tokens // BUDGET_ROUNDING_TOKENS + 1) * BUDGET_ROUNDING_TOKENS
    text = _read_text(files, rounded_tokens * MAX_CHARACTERS_PER_TOKEN, stop_event)
    return text if text is not None and estimate_token_count(text) <= max_tokens else None


def estimate_file_tokens(file: Attachment) -> int:
    """Return the approximate token count of the whole of `file`, from a sample, or 0 if it is unreadable."""
    if file.kind == "table":
        return sum(
            estimate_token_count("\n".join(table.sample)) * (table.row_count or 0) // (len(table.sample) or 1)
            for table in file.tables
        )
    with suppress(OSError, ToolError):
        if file.kind == "database":
            return file.index_path.stat().st_size // DATABASE_BYTES_PER_TOKEN
        return _estimate_document_tokens(file)
    return 0


@cached(TTLCache(1024, CACHE_TTL_SECONDS), key=lambda file: file.index, lock=threading.Lock())
def _estimate_document_tokens(file: Attachment) -> int:
    with closing(document_index.iterate_passages(file)) as passages:
        sample = [passage.text for passage in islice(passages, SAMPLE_PASSAGE_COUNT)]
    return estimate_token_count("\n".join(sample)) * document_index.count_passages(file) // len(sample)


@cached(
    TTLCache(4, CACHE_TTL_SECONDS),
    # An index is named after its file's content.
    key=lambda files, max_characters, _: (*((file.name, file.index) for file in files), max_characters),
    lock=threading.Lock(),
)
def _read_text(files: Sequence[Attachment], max_characters: int, stop_event: threading.Event) -> str | None:
    parts = []
    for file in (file for file in files if file.kind == "document"):
        for part in _iterate_document_parts(file):
            parts.append(part)
            if (max_characters := max_characters - len(part)) < 0:
                return None
    for database in list_file_databases(files):
        texts_by_table = database.dump_tables(max_characters, stop_event)
        if texts_by_table is None:
            return None
        parts += [_format_table(database, name, text) for name, text in texts_by_table.items()]
        max_characters -= sum(map(len, texts_by_table.values()))
    return "\n".join(parts).strip()


def _iterate_document_parts(file: Attachment) -> Iterator[str]:
    previous_citation = ""
    for citation, text in document_index.iterate_passages(file):
        yield text if citation == previous_citation else f"\n[{citation}]\n{text}"
        previous_citation = citation


def _format_table(database: QueryableDatabase, name: str, csv_text: str) -> str:
    """The notes and units are those that the `sql` tool gives, since parsing removed them from the cells."""
    table = database.tables[name]
    units = [
        f"{column} is in {unit}."
        for column, column_type in table.columns.items()
        if (unit := column_type.partition(" in ")[2])
    ]
    notes = [*units, *table.cautions.values(), *table.remarks]
    citation = database.sources.get(name) or f"{database.name}, table {name}"
    return "\n".join([f"\n[{citation}]", *notes, csv_text.rstrip("\n")])
