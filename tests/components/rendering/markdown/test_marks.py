import pytest
from markupsafe import Markup

from components.rendering.markdown import Mark, render_markdown


def render_marked(template):
    """Render `template` with a mark on the range between « and »."""
    start, end = template.index("«"), template.index("»") - 1
    text = template.replace("«", "").replace("»", "")
    return render_markdown(text, (Mark(start, end, Markup("<u>"), Markup("</u>")),))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("7 or «7» or 7", "7 or <u>7</u> or 7"),
        ("## Day «7»", "Day <u>7</u></h4>"),
        ("7. «7» and 7", "<u>7</u> and 7"),
        ("- [x] «x» x", "<u>x</u> x"),
        ("> a\r\n> 7\r\n> «7» b", "<u>7</u> b"),
        ("| 7 | 7 |\n|-|-|\n| 7 | a\\|«7» |", "a|<u>7</u>"),
        ("`7 * «7»`", "<code>7 * <u>7</u></code>"),
        ("**«$7»** and $8", "<strong><u>$7</u></strong> and $8"),
        ("\\$«7 days»", "$<u>7 days</u>"),
        ("[7](https://a.example/7) $7^7$ «7» b", " <u>7</u> b"),
        ("«about **7** days»", "about <strong><u>7</u></strong> days"),
        ("$$\n7\n$$ «7» b", "<u>7</u> b"),
    ],
)
def test_mark_wraps_its_own_occurrence(template, expected):
    assert expected in render_marked(template)


@pytest.mark.parametrize(
    "template",
    ["$x^«7»$ 7", "```\n«7»\n```\n7", "[«7»](https://a.example) 7", "[a](https://a.example/«7») 7", "«7». 7"],
)
def test_mark_outside_prose_is_dropped(template):
    assert "<u>" not in render_marked(template)
