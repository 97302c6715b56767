import subprocess
import sys

import pytest

from agent.text.html_text import (
    append_separator,
    extract_block_text,
    extract_inline_text,
    parse_html,
    remove_elements,
)
from tests.support.shared import ROOT

XML_DECLARATION = '<?xml version="1.0" encoding="iso-8859-1"?>'


@pytest.mark.parametrize(
    ("html", "expected"),
    [("", ""), ("<p> Caf&eacute;\n <b>$</b>40", "Café $40"), (f"{XML_DECLARATION}<p>é</p>", "é")],
)
def test_extract_inline_text_returns_one_line(html, expected):
    assert extract_inline_text(parse_html(html)) == expected


def test_remove_elements_keeps_body_and_following_text():
    root = parse_html('<body class="note"><p>Arden<sup class="note"><a>[1]</a></sup> is a port.</p></body>')
    remove_elements(root, "//*[@class='note']")
    assert extract_inline_text(root) == "Arden is a port."


def test_append_separator_marks_element_boundaries():
    root = parse_html("<p>12<br>rising</p>")
    append_separator(root, "//br", "; ")
    assert extract_inline_text(root) == "12; rising"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        pytest.param("", "", id="empty"),
        pytest.param("<p>Hi<h2>Food</h2><li>Tea:\n<b>$</b>4", "Hi\n\n# Food\n\nTea: $4", id="blocks"),
        pytest.param("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "a | b\n\n1 | 2", id="table"),
        pytest.param("a<template><template>b</template>c</template><!-- d -->e", "ae", id="excluded"),
        pytest.param("a</br>b</p>c", "a b c", id="unmatched-end-tags"),
        pytest.param("<html><body>a</body></html><p>b", "a\n\nb", id="text-after-html"),
        pytest.param(f'{XML_DECLARATION}<meta charset="cp1251"><p>é', "é", id="declared-encoding"),
        pytest.param("<div>" * 5_000 + "a", "a", id="deep-nesting"),
    ],
)
def test_extract_block_text_returns_paragraphs(html, expected):
    assert extract_block_text(html, ["template"]) == expected


def test_extract_block_text_continues_after_large_data_url():
    assert extract_block_text(f"<img src='data:,{'A' * 11_000_000}'><p>a", []) == "a"


def test_import_does_not_load_lxml():
    code = "import sys, agent.text.html_text; print('lxml' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "False"
