from html.parser import HTMLParser

import pytest


class ParsedHtml(HTMLParser):
    """The tag names, URLs and text content of an HTML string."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.urls, self.text = set(), [], ""
        self.feed(str(html))  # The parser concatenates its input, which `Markup` would escape.

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="session")
def html_parser():
    return ParsedHtml
