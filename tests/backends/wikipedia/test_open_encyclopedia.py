"""Source selection, and the registry of open sources."""

from unittest.mock import Mock

import pytest
import requests

from agent.backends.wikipedia import EncyclopediaRegistry, open_encyclopedia
from agent.errors import ToolError
from agent.settings import load_settings
from tests.support.searching import WikipediaSession


def test_language_code_selects_wikipedia_over_https(monkeypatch):
    mock_get = Mock(side_effect=requests.ConnectionError)
    monkeypatch.setattr(requests.Session, "get", mock_get)
    with pytest.raises(ToolError, match="Could not reach"):
        open_encyclopedia(load_settings(wikipedia="DE")).get_page("Arden")
    assert mock_get.call_args.args == ("https://de.wikipedia.org/w/api.php",)


@pytest.mark.parametrize(
    ("file_name", "content", "expected_message"),
    [
        ("a.jsonl", b'{"title": "A", "text": "a"}\n{"title": "B"}', "Line 2 of a.jsonl"),
        ("a.jsonl", b"title,text", "Line 1 of a.jsonl"),
        ("a.jsonl.gz", b"plain", "Could not read a.jsonl.gz"),
        ("a.zim", b"plain", "Could not read a.zim|needs libzim"),
        ("a.zim", None, "There is no file"),
        ("a.txt", b"", "not a source of Wikipedia"),
    ],
)
def test_invalid_source_raises_and_leaves_no_index(tmp_path, home, file_name, content, expected_message):
    if content is not None:
        (tmp_path / file_name).write_bytes(content)
    with pytest.raises(ToolError, match=expected_message):
        WikipediaSession(file_name).search_pages("A")
    assert not list(home.glob("wikipedia/*"))


def test_registry_reuses_source_until_closed():
    registry = EncyclopediaRegistry()
    encyclopedia = registry.get_encyclopedia("source", Mock)
    assert registry.get_encyclopedia("source", Mock) is encyclopedia
    registry.close()
    encyclopedia.close.assert_called_once_with()
    assert registry.get_encyclopedia("source", Mock) is not encyclopedia
