"""Extract the text of a PDF, Word, HTML, Markdown or text file, page by page."""

import io
import re
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import PurePath
from typing import Any, NamedTuple

from agent.attachments.schema import ProgressCallback
from agent.errors import LimitError
from agent.text.file_decoding import (
    build_corrupt_file_error,
    build_encrypted_file_error,
    check_office_file,
    decode_text,
)
from agent.text.html_text import extract_block_text

MAX_PDF_PAGES = 20_000
MAX_PART_CHARACTERS = 3_000
HEADING_PATTERN = re.compile(r"^#{1,6} +(\S.*)", re.MULTILINE)
CHUNK_SEPARATORS = ("\n\n", ". ", ".\n", "\n", " ")  # In order of preference.
# All other text is kept: a main-content extractor would drop the short sections and lists of a manual.
INVISIBLE_HTML_TAGS = ("script", "style", "template", "title")
WORD_XML_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
WORD_TAG_TEXT = {"p": "\n\n", "br": "\n", "tab": " ", "noBreakHyphen": "-", "lastRenderedPageBreak": "\f"}
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe, even across documents.


class DocumentPage(NamedTuple):
    """The smallest unit of a document that can be cited."""

    text: str
    unit: str = "page"  # "part" in a file without page breaks.
    heading: str = ""


def read_pages(name: str, data: bytes, progress: ProgressCallback) -> list[DocumentPage]:
    """Return the pages of a document, or its parts if it has no reliable page breaks.

    Args:
        name: The file name, whose suffix selects the format.
        data: The file's content.
        progress: The progress callback, which receives the completed fraction after each page of a PDF.

    Raises:
        FileError: The file is corrupt, encrypted or not text.
        LimitError: The file exceeds MAX_PDF_PAGES or the limit on uncompressed size.
    """
    suffix = PurePath(name).suffix.lower()
    if suffix == ".pdf":
        return _read_pdf_pages(name, data, progress)
    if suffix == ".docx":
        text = _read_word_text(name, data)
    else:
        text = re.sub(r"\r\n?", "\n", decode_text(name, data))
        if suffix in (".html", ".htm"):
            text = extract_block_text(text, INVISIBLE_HTML_TAGS)
    pages = text.split("\f")
    # An oversized page means that the file does not record all its page breaks.
    if len(pages) > 1 and max(map(len, pages)) < 2 * MAX_PART_CHARACTERS:
        return [DocumentPage(page) for page in pages]
    return list(_split_into_parts(text))


def split_into_chunks(text: str, max_characters: int) -> Iterator[str]:
    """Yield consecutive chunks, each split at the best of CHUNK_SEPARATORS in its second half.

    Args:
        text: The text to split. Whitespace at the ends of each chunk is stripped.
        max_characters: The maximum length of a chunk.
    """
    start = 0
    while len(text) - start > max_characters:
        separator_indexes = (
            text.rfind(separator, start + max_characters // 2, start + max_characters)
            for separator in CHUNK_SEPARATORS
        )
        end = next((index + 1 for index in separator_indexes if index > 0), start + max_characters)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def _split_into_parts(text: str) -> Iterator[DocumentPage]:
    heading = ""
    for section in re.split(r"\n(?=#{1,6} )", text):
        if match := HEADING_PATTERN.match(section):
            heading = match[1].strip("# ")[:80]
        for chunk in filter(None, split_into_chunks(section, MAX_PART_CHARACTERS)):
            yield DocumentPage(chunk, "part", heading)


def _read_pdf_pages(name: str, data: bytes, progress: ProgressCallback) -> list[DocumentPage]:
    import pypdfium2 as pdfium

    pages = []
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MAX_PDF_PAGES:
                raise LimitError(f"{name} has more than the limit of {MAX_PDF_PAGES:,} pages. Split it.")
            for page in document:
                with closing(page):
                    text = page.get_textpage().get_text_bounded()
                # PDFium encodes an end-of-line hyphen as U+0002 or U+FFFE.
                pages.append(DocumentPage(re.sub("[\r\x02\ufffe]", "", text)))
                progress(len(pages) / len(document))
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise build_encrypted_file_error(name) from None
        raise build_corrupt_file_error(name, "a PDF") from None
    return pages


def _read_word_text(name: str, data: bytes) -> str:
    import docx

    check_office_file(name, data)
    try:
        body = docx.Document(io.BytesIO(data)).element.body
    except zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, EOFError:
        raise build_corrupt_file_error(name, "a Word file") from None
    # Word saves the page breaks that it rendered; other programs save only manual page breaks.
    has_rendered_breaks = body.find(f".//{WORD_XML_NAMESPACE}lastRenderedPageBreak") is not None
    return _extract_word_element_text(body, has_rendered_breaks)


def _extract_word_element_text(element: Any, has_rendered_breaks: bool) -> str:
    """Traverse the XML, because `Document.paragraphs` omits tables, text boxes and tracked insertions."""
    tag = str(element.tag).rpartition("}")[2]
    if tag in ("Fallback", "moveFrom", "del"):
        return ""
    if tag == "br" and element.get(f"{WORD_XML_NAMESPACE}type") == "page":
        return "\n" if has_rendered_breaks else "\f"
    if tag == "pStyle":
        return "# " if element.get(f"{WORD_XML_NAMESPACE}val", "").startswith(("Heading", "Title")) else ""
    child_texts = [_extract_word_element_text(child, has_rendered_breaks) for child in element]
    if tag == "tr":
        return " | ".join(cell.replace("\n", " ").strip(" ") for cell in child_texts if cell) + "\n\n"
    return (element.text or "") if tag == "t" else "".join(child_texts) + WORD_TAG_TEXT.get(tag, "")
