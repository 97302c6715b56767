"""Select the prose and the infobox of an article's HTML."""

import re
from typing import TYPE_CHECKING

from agent.backends.wikipedia.page import WikipediaPage
from agent.text.html_text import append_separator, extract_inline_text, parse_html, remove_elements

if TYPE_CHECKING:
    from lxml.html import HtmlElement

BOILERPLATE_CLASSES = (
    "reference references mw-ref reflist mw-editsection navbox hatnote noprint metadata thumb toc"
)
BOILERPLATE_XPATH = " | ".join(
    [
        "//script | //style | //figure | //sup[starts-with(@id, 'cite_ref')]",
        "//*[contains(translate(@style, ' ', ''), 'display:none')]",
        *(
            f"//*[@class][contains(concat(' ', @class, ' '), ' {class_name} ')]"
            for class_name in BOILERPLATE_CLASSES.split()
        ),
    ]
)
PROSE_XPATH = "//*[self::p or self::li or self::dd][not(ancestor::table or ancestor::li or ancestor::dd)]"
INFOBOX_ROW_XPATH = "//table[contains(@class, 'infobox')]//tr[th]"
DISAMBIGUATION_XPATH = "//*[@id='disambigbox' or @id='disambig' or @property='mw:PageProp/disambiguation']"


def parse_html_page(title: str, html: str) -> WikipediaPage:
    """Return a page with the first paragraph, the infobox as "Label: value" lines, then the other prose.

    Args:
        title: The article's title, which is not read from the HTML.
        html: The article. Its canonical link, if any, becomes the page's URL.
    """
    root = parse_html(html)
    is_disambiguation = bool(root.xpath(DISAMBIGUATION_XPATH))
    url = str(root.xpath("string(//link[@rel='canonical']/@href)"))
    remove_elements(root, BOILERPLATE_XPATH)
    append_separator(root, "//br | //td//li", "; ")
    paragraphs = [line for element in root.xpath(PROSE_XPATH) if (line := _extract_line(element))]
    text = "\n".join([*paragraphs[:1], *_extract_infobox_lines(root), *paragraphs[1:]])
    return WikipediaPage(title, text, url if url.startswith("http") else "", (), is_disambiguation)


def _extract_infobox_lines(root: HtmlElement) -> list[str]:
    lines, group_label = [], ""
    for row in root.xpath(INFOBOX_ROW_XPATH):
        label, value = _extract_line(row.find("th")), " ".join(map(_extract_line, row.findall("td")))
        if label.startswith("•"):  # Such as "• Total", under "Population".
            label = f"{group_label} {label.lstrip('• ')}"
        else:
            group_label = label
        if label in ("Born", "Died"):  # A line break separates the date from the location.
            value = re.sub(r"(\d{4}(?: \([^()]*\))?) ?; ", r"\1 in ", value, count=1)
        if label and value:
            lines.append(f"{label}: {value.rstrip('.')}.")
    return lines


def _extract_line(element: HtmlElement) -> str:
    """Return the text of `element` without redundant separators."""
    return extract_inline_text(element).replace(",;", ",").strip("; ")
