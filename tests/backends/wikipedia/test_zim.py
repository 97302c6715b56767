"""Search in real Kiwix archives."""

import sys

import pytest

from agent.backends.wikipedia import zim
from agent.errors import ToolError
from tests.support.searching import WikipediaSession
from tests.support.shared import require_shared_path

UNINDEXED_ARCHIVE = "data/zim/wikipedia_en_ray_charles_2015-06.zim"
INDEXED_ARCHIVE = "data/zim/wikipedia_en_ray_charles_mini_2020-03.zim"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive_name", "max_indexed_articles"),
    [(INDEXED_ARCHIVE, 2_000), (UNINDEXED_ARCHIVE, 2_000), (UNINDEXED_ARCHIVE, 0)],
)
def test_search_finds_answers_in_archive(archive_name, max_indexed_articles, monkeypatch, tmp_path):
    pytest.importorskip("libzim")
    monkeypatch.setattr(zim, "MAX_INDEXED_ARTICLES", max_indexed_articles)
    path = tmp_path / "wiki.zim"
    path.write_bytes(require_shared_path(archive_name).read_bytes())
    for person, birthplace in [("Ray Charles", "Albany, Georgia"), ("Hank Crawford", "Memphis")]:
        question = f"Where was {person} born?"
        for query in (person, question, question.lower(), f"{person}'s birthplace"):
            result = WikipediaSession(path, question).search_pages(query)
            assert birthplace in result.text
            assert result.sources[0].title == person
    result = WikipediaSession(path, "Where was Ray Charles born?").search_pages("Ray Charles")
    assert "Greenville" not in result.text
    session = WikipediaSession(path)
    assert session.search_pages("Elenor rigby").text.startswith("Eleanor Rigby: ")
    assert "McCartney" in session.lookup_keyword("written").text
    assert "Hackford" in WikipediaSession(path, "Who directed the film Ray?").search_pages("Ray").text


def test_open_zim_reports_missing_libzim(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "libzim.reader", None)
    (tmp_path / "a.zim").touch()
    with pytest.raises(ToolError, match="pip install libzim"):
        WikipediaSession("a.zim").search_pages("A")
