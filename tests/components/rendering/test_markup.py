from markupsafe import Markup

from components.rendering.markup import build_html, join_html


def test_build_html_escapes_text_in_attributes_and_content():
    text = "<'&\">"
    escaped_text = "&lt;&#39;&amp;&#34;&gt;"
    assert build_html(t'<p title="{text}">{text}</p>') == f'<p title="{escaped_text}">{escaped_text}</p>'


def test_build_html_does_not_escape_nested_html_twice():
    inner_html = build_html(t"<b>{'&'}</b>")
    assert build_html(t"<p>{inner_html}</p>") == "<p><b>&amp;</b></p>"


def test_build_html_applies_format_specification():
    assert build_html(t"{0.256:.1%}") == "25.6%"


def test_join_html_escapes_plain_string_at_runtime():
    assert join_html([Markup("<br>"), "<br>"]) == "<br>&lt;br&gt;"
