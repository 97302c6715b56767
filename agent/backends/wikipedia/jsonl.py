"""Read a .jsonl or .jsonl.gz file of pages."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from agent.backends.wikipedia.page import WikipediaPage
from agent.errors import ToolError


class _PageRecord(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    title: str
    text: str | None = None
    sentences: list[str] | None = None
    url: str | None = None


def read_pages(path: Path) -> Iterator[WikipediaPage]:
    """Yield one page for each non-blank line of `path`.

    Raises:
        ToolError: The file is unreadable, or a line is not a valid page.
    """
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt", encoding="utf-8-sig") as lines:
            for line_number, line in enumerate(lines, 1):
                if line.strip():
                    yield _parse_page(line, f"Line {line_number} of {path.name}")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise ToolError(f"Could not read {path.name} ({error}). It must be JSON Lines in UTF-8.") from None


def _parse_page(line: str, location: str) -> WikipediaPage:
    try:
        record = _PageRecord.model_validate_json(line)
    except ValidationError:
        record = None
    if record is None or (record.text is None and record.sentences is None):
        raise ToolError(f'{location} is not a page. Give each line a "title", and "text" or "sentences".')
    text = record.text or " ".join(sentence.strip() for sentence in record.sentences or ())
    return WikipediaPage(record.title.strip(), text, record.url or "")
