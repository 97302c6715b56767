import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.events import Observation
from agent.values import Call, Source, Table
from components.rendering.observations import (
    Highlight,
    render_observation,
    render_tool_call,
    summarize_observation,
)
from tests.support.files import AttachmentChat

GUIDE_CITATION = "guide.md, part 1 (Fees)"
PASSAGE = Observation(
    call_id="1",
    content=f"[{GUIDE_CITATION}]\n## Fees\nPay **9 euros** now.\n== Old ==\nItem | Fee\n\nTea | 4",
    sources=(Source(GUIDE_CITATION),),
)
ROWS = Observation(
    call_id="1",
    content="item | fee\na | b | 4\nlong… | NULL\nA note on 4.",
    table=Table(("item", "fee"), (("a | b", 4), ("long name", None))),
)


def build_observation(result):
    return Observation(call_id="1", content=result.text, sources=result.sources, table=result.table)


def render_highlighted(observation, text):
    start = observation.content.index(text)
    return render_observation(observation, [Highlight(start, start + len(text), "h")])


@pytest.fixture
def chat(tmp_path):
    chat = AttachmentChat(tmp_path / "chat")
    chat.attach_file("fees.csv", "item,fee\n" + "".join(f"item {index},{index}\n" for index in range(100)))
    chat.attach_file("guide.md", "## Fees\nPay **9 euros** now.\n\n## Hours\nWe open at noon.")
    return chat


@pytest.mark.parametrize(
    ("observation", "text", "expected"),
    [
        (ROWS, "4", '<td class="tl-number"><mark id="h">4</mark></td>'),
        (ROWS, "long", '<td><mark id="h">long</mark> name</td>'),
        (ROWS, "b | 4", '<mark id="h">b</mark></td><td class="tl-number"><mark>4</mark>'),
        (ROWS, "note", 'A <mark id="h">note</mark> on 4.'),
        (PASSAGE, "9 euros", '<strong><mark id="h">9 euros</mark></strong>'),
        (PASSAGE, "euros** now", '<mark id="h">euros</mark></strong><mark> now</mark>'),
        (PASSAGE, "Old", '<mark id="h">Old</mark></h4>'),
        (PASSAGE, "4", '<mark id="h">4</mark></span></td>'),
    ],
)
def test_highlight_wraps_its_text(observation, text, expected):
    assert expected in render_highlighted(observation, text)


@given(
    observation=st.sampled_from([ROWS, PASSAGE, Observation(call_id="1", content="1 < 2")]),
    ranges=st.lists(st.tuples(st.integers(0, 90), st.integers(0, 20)), max_size=6),
)
def test_every_highlight_id_appears_once(observation, ranges):
    highlights = [
        Highlight(start, start + length, f"h{index}") for index, (start, length) in enumerate(ranges)
    ]
    html = render_observation(observation, highlights)
    assert sorted(re.findall(' id="(.*?)"', html)) == [highlight.element_id for highlight in highlights]
    assert html.count("<mark") == html.count("</mark>")


def test_truncated_sql_result_shows_once_with_its_notice(chat, html_parser):
    html = render_observation(build_observation(chat.run_sql("SELECT * FROM fees", max_characters=300)))
    text = html_parser(html).text
    assert text.count("item 0") == 1
    assert "Cut: these are the first" in text
    assert '<tr class="tl-unread"><td>item 99' in html


def test_text_that_differs_from_its_table_is_shown_too():
    assert "Two fees." in render_observation(Observation(call_id="1", content="Two fees.", table=ROWS.table))


def test_document_passage_has_no_raw_markdown_or_repeated_title(chat, html_parser):
    html = render_observation(build_observation(chat.search_documents(query="euros")))
    assert html_parser(html).text == f"{GUIDE_CITATION}Pay 9 euros now."


def test_linked_sources_are_listed(html_parser):
    observation = Observation(
        call_id="1", content="Tea: A drink.", sources=(Source("Tea", "https://a.example"),)
    )
    assert html_parser(render_observation(observation)).urls == ["https://a.example"]


@pytest.mark.parametrize(
    ("content", "sources"), [("## **a**", ()), ('Title\n\n{"a": "**b**"}', (Source("Title"),))]
)
def test_other_results_stay_verbatim(content, sources, html_parser):
    html = render_observation(Observation(call_id="1", content=content, sources=sources))
    assert html_parser(html).text.startswith(content)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"content": "1.5"}, "1.5"),
        ({"content": ""}, "No output"),
        ({"content": "Not\nfound", "error": True}, "Error: Not found"),
        ({"content": "a" * 300}, "a" * 199 + "…"),
        ({"content": "", "table": ROWS.table}, "2 rows: item, fee"),
        ({"content": "", "table": Table(("item",), ())}, "No rows"),
        ({"content": "", "table": Table(("item", "fee", "n"), (("tea", 1.5, 2),))}, "1 row: tea · 1.5 · n 2"),
        ({"content": f"[{GUIDE_CITATION}]\n## Fees\nPay **9**.", "sources": PASSAGE.sources}, "Fees: Pay 9."),
    ],
)
def test_summarize_observation_returns_one_plain_line(fields, expected):
    assert summarize_observation(Observation(call_id="1", **fields)) == expected


def test_sql_argument_is_highlighted():
    assert '<span class="tl-keyword">SELECT</span>' in render_tool_call(
        Call("1", "sql", {"query": "SELECT 1"})
    )
