"""The full-text index of a JSON Lines file."""

import gzip

from agent.backends.wikipedia.index import PageIndex
from agent.backends.wikipedia.page import WikipediaPage
from tests.support.searching import WikipediaSession


def test_search_reads_both_record_formats_and_reindexes_modified_file(tmp_path, home):
    path = tmp_path / "Pages.JSONL.GZ"
    path.write_bytes(
        gzip.compress(b'\xef\xbb\xbf{"title": "Owl", "sentences": ["It hunts.", " It naps."]}\n\n')
    )
    assert WikipediaSession(path).search_pages("hunting").text == "Owl: It hunts. It naps."
    path.write_bytes(
        gzip.compress(b'{"title": "Owl", "text": "It hoots.", "url": "https://example.org/Owl"}')
    )
    result = WikipediaSession(path).search_pages("Owl")
    assert (result.text, result.sources[0].url) == ("Owl: It hoots.", "https://example.org/Owl")
    assert len(list((home / "wikipedia").iterdir())) == 1


def test_page_index_reuses_existing_file(tmp_path):
    PageIndex(tmp_path / "a.sqlite", [WikipediaPage("Owl", "It hunts.")])
    assert PageIndex(tmp_path / "a.sqlite", []).get_page("owl").text == "It hunts."
