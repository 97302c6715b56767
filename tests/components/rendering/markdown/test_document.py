import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.rendering.markdown import render_markdown

SYNTAX_TOKENS = [*'!*_`<>[]()\n\\"', "img src=x", "http://a/b", "javascript:x", " "]


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 = 24",
        "$5 and $6",
        "$HOME/bin:$path",
        ":red[x]",
        "2**3 and 4**2",
        "(1+2)*(3+4)*5",
        "2 * 3 * 4",
        "__init__",
        "<b>&amp;</b>",
        "($12.00) and then $1.20",
        "5$ or 6$",
        "US$5-$10",
        "$5-$10, or $5/$6",
        "$ 5 or $ 6",
        "It costs $5 (in US$).",
        "价格$5，折扣后4$",
        "$HOME/$USER",
        "Rated $$ or $$$",
        "snake_case_name",
    ],
)
def test_render_markdown_preserves_text_that_resembles_markup(text, html_parser):
    assert html_parser(render_markdown(text)).text.strip() == text


def test_render_markdown_supports_tables_lists_code_and_emphasis(html_parser):
    html = render_markdown("| a | b |\n|---|---|\n| **1** | *two* |\n\n- one\n\n```\nx = 1\n```")
    assert html_parser(html).tags >= {"table", "strong", "em", "li", "pre"}


@given(text=st.lists(st.sampled_from(SYNTAX_TOKENS)).map("".join))
def test_render_markdown_never_emits_image_or_script(text, html_parser):
    document = html_parser(render_markdown(text))
    assert not document.tags & {"img", "script"}
    assert not any(url.startswith("javascript:") for url in document.urls)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("在**30天**内", "在<strong>30天</strong>内"),
        ("**注意：**请", "<strong>注意：</strong>请"),
        ("是**“重点”**吗", "是<strong>“重点”</strong>吗"),
        ("~~old~~ _new_", "<s>old</s> <em>new</em>"),
        ("# Title", '<h4 class="tl-h1" dir="auto">Title</h4>'),
        ("שלום", '<p dir="auto">'),
        ("- [x] tea", 'disabled checked aria-label="Done"'),
        ("3. tea", '<ol start="3"'),
        ("| a |\n|--:|\n| 1 |", '<td class="tl-align-right">'),
        ("| a |\n|---|\n| 1<br>2 |", "1<br>"),
        (r"See \[1\]", "See [1]"),
    ],
)
def test_render_markdown_emits_expected_html(text, expected):
    assert expected in render_markdown(text)


@pytest.mark.parametrize("url", ["/settings", "//host.example", "data:image/png;base64,AA", "file:///a"])
def test_link_requires_web_or_mail_scheme(url, html_parser):
    assert html_parser(render_markdown(f"[a]({url})")).urls == []
