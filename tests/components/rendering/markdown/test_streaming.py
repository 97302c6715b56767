import pytest

from components.rendering.markdown import render_markdown_blocks, streaming
from components.rendering.markdown.parser import parse_markdown


def test_each_top_level_block_is_one_item():
    blocks = render_markdown_blocks("# A\ntext\n\n- a\n- b\n\n$$\nx\n$$\n---\n```\nx\n```")
    assert [block.split(">")[0].split()[0] for block in blocks] == ["<h4", "<p", "<ul", "<p", "<hr", "<div"]


@pytest.mark.parametrize(
    ("header", "line"), [("", "A paragraph.\n\n"), ("", "1. An item\n"), ("| a |\n|---|\n", "| A row |\n")]
)
def test_growing_text_parses_only_its_end(header, line, monkeypatch):
    sources = []
    monkeypatch.setattr(
        streaming, "parse_markdown", lambda text: sources.append(text) or parse_markdown(text)
    )
    for line_count in range(100):
        render_markdown_blocks(header + line * line_count)
    assert max(map(len, sources)) < 8 * len(line)


def test_partial_closing_fence_is_hidden():
    assert render_markdown_blocks("```\nx\n``") == render_markdown_blocks("```\nx\n```")


def test_checkpoint_is_not_reused_for_text_that_continues_differently():
    render_markdown_blocks("one\n# two\nthree\nfour")
    assert render_markdown_blocks("one\ntwo") == ['<p dir="auto">one<br>\ntwo</p>']
