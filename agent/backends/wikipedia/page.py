"""The page type, and the protocol that every source of pages implements."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from agent.text.passages import split_sentences
from agent.text.proper_nouns import strip_title_qualifier
from agent.text.tokenization import extract_stems, normalize_text
from agent.values import Source

DISAMBIGUATION_PATTERN = re.compile(r"[^.\n]{0,200}\b(may|can|commonly|often) (also )?refers? to:")


@dataclass(frozen=True)
class WikipediaPage:
    """An article, or its lead section, as plain text."""

    title: str
    text: str
    url: str = ""
    aliases: tuple[str, ...] = ()  # Titles that redirect here.
    has_disambiguation_marker: bool = False

    @property
    def source(self) -> Source:
        """The citation for this page."""
        return Source(self.title, self.url)

    @property
    def is_disambiguation(self) -> bool:
        """Whether the page's metadata or first sentence identifies it as a disambiguation page."""
        return self.has_disambiguation_marker or bool(DISAMBIGUATION_PATTERN.match(self.text))

    @cached_property
    def normalized_titles(self) -> set[str]:
        """The normalized title, with and without its qualifier, and the normalized aliases."""
        return {
            normalize_text(title) for title in (self.title, strip_title_qualifier(self.title), *self.aliases)
        } - {""}

    @cached_property
    def sentences(self) -> list[str]:
        """The unique sentences, in order."""
        return list(dict.fromkeys(split_sentences(self.text)))

    @cached_property
    def stem_counts(self) -> Counter[str]:
        """The term frequencies of the title and the text."""
        return Counter(extract_stems(f"{self.title} {self.text}"))

    def find_sentences(self, keyword: str) -> list[str]:
        """Return the sentences with a word that starts with `keyword`, or else those with all its stems."""
        prefix, keyword_stems = f" {normalize_text(keyword)}", set(extract_stems(keyword))
        return [sentence for sentence in self.sentences if prefix in f" {normalize_text(sentence)}"] or [
            sentence
            for sentence in self.sentences
            if keyword_stems and keyword_stems <= set(extract_stems(sentence))
        ]


class Encyclopedia(Protocol):
    """A thread-safe source of pages. A method that cannot read the source raises `ToolError`."""

    is_remote: bool  # Whether a search sends network requests.

    def search_pages(self, query: str) -> list[WikipediaPage]:
        """Return the ranked matches, then pages named in `query`. A page may have only its lead section."""

    def find_mentioned_pages(self, text: str) -> list[WikipediaPage]:
        """Return the pages named in `text`, if they are available without a network request."""

    def get_page(self, title: str) -> WikipediaPage | None:
        """Return the full page with `title`, following a redirect, or None if there is none."""

    def close(self) -> None:
        """Release any connections and cached pages."""
