"""Parse HTML and convert it to plain text. Callers choose which elements to keep."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml.html import HtmlElement

BLOCK_TAG_PATTERN = re.compile(
    "p|div|br|li|tr|d[dt]|h[1-6]|pre|table|section|article|header|footer|nav|blockquote"
)
BLOCK_END_TAG_PATTERN = re.compile(rf"</(?:{BLOCK_TAG_PATTERN.pattern})\s*>", re.IGNORECASE)
WHITESPACE_PATTERN = re.compile(r"\s+")
# lxml rejects an empty document, and a string that starts with an XML encoding declaration.
DOCUMENT_PREFIX = "<meta>"


def parse_html(html: str) -> HtmlElement:
    """Return the root element of `html`, which may be empty, a fragment or malformed."""
    import lxml.html

    return lxml.html.document_fromstring(DOCUMENT_PREFIX + html)


def remove_elements(root: HtmlElement, xpath: str) -> None:
    """Remove elements with their descendants, and keep the text that follows each.

    Args:
        root: The document to modify.
        xpath: An XPath expression, which selects the elements. A match on `html` or `body` is ignored.
    """
    for element in root.xpath(xpath):
        if element.tag not in ("html", "body"):
            element.drop_tree()


def append_separator(root: HtmlElement, xpath: str, separator: str) -> None:
    """Insert text after elements, so that their boundaries survive `extract_inline_text`.

    Args:
        root: The document to modify.
        xpath: An XPath expression, which selects the elements, such as line breaks.
        separator: The text to insert after each.
    """
    for element in root.xpath(xpath):
        element.tail = separator + (element.tail or "")


def extract_inline_text(element: HtmlElement) -> str:
    """Return the text of `element` and its descendants on one line, with whitespace collapsed."""
    return " ".join(element.text_content().split())


def extract_block_text(html: str, excluded_tags: Collection[str]) -> str:
    """Return one paragraph per block element, with "# " before a heading and " | " between table cells.

    Args:
        html: A document or fragment. It is streamed, because a tree drops text beyond a nesting limit.
        excluded_tags: The lowercase names of elements whose text is omitted.
    """
    import lxml.etree

    # The parser ignores an unmatched end tag, such as </br>, which would join the adjacent words.
    html = BLOCK_END_TAG_PATTERN.sub(r" \g<0>", html)
    parser = lxml.etree.HTMLParser(target=_BlockTextTarget(excluded_tags), huge_tree=True)
    return str(lxml.etree.fromstring(DOCUMENT_PREFIX + html, parser))


class _BlockTextTarget:
    """Collects text from parser events. The method names are lxml's parser target interface."""

    def __init__(self, excluded_tags: Collection[str]) -> None:
        self._excluded_tags = excluded_tags
        self._excluded_depth = 0
        self._fragments: list[str] = []

    def start(self, tag: str, attributes: object) -> None:
        if tag in self._excluded_tags:
            self._excluded_depth += 1
        elif tag in ("td", "th"):
            self._fragments.append(" | ")
        elif BLOCK_TAG_PATTERN.fullmatch(tag):
            self._fragments.append("\n# " if tag[1:].isdigit() else "\n")

    def end(self, tag: str) -> None:
        if tag in self._excluded_tags:
            self._excluded_depth -= 1
        elif BLOCK_TAG_PATTERN.fullmatch(tag):
            self._fragments.append("\n")

    def data(self, text: str) -> None:
        if not self._excluded_depth:
            self._fragments.append(WHITESPACE_PATTERN.sub(" ", text))

    def close(self) -> str:
        lines = (line.strip(" |") for line in "".join(self._fragments).split("\n"))
        return "\n\n".join(filter(None, lines))
