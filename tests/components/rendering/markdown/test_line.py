import pytest

from components.rendering.markdown import render_markdown_line


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "I need:\n\n1. **tea**\n2. `jam`\n\nThen go.",
            "I need: <strong>tea</strong> · <code>jam</code> · Then go.",
        ),
        ("# Plan\nRead [this](https://a.example)\nnow", "Plan · Read this now"),
        ("Run:\n```sh\nls\ncd <a>\n```\nnext", "Run: <code>ls cd &lt;a&gt;</code> · next"),
        ("So $$x$$ holds", 'So <math display="inline"><mrow><mi>x</mi></mrow></math> holds'),
        ("", ""),
    ],
)
def test_line_joins_blocks(text, expected):
    assert render_markdown_line(text) == expected


def test_long_line_is_truncated_with_balanced_tags():
    assert render_markdown_line(f"**{'a' * 300}** {'b ' * 9_000}") == f"<strong>{'a' * 240}</strong>…"
