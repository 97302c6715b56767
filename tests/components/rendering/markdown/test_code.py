import pytest

from components.rendering.markdown import render_markdown
from components.rendering.markdown.code import LANGUAGE_PATTERN, MAX_HIGHLIGHTED_CHARACTERS, highlight_code


def test_code_block_has_language_copy_button_and_highlighting():
    html = render_markdown("```python\nreturn 1\n```")
    assert '<span>python</span><button type="button" class="tl-copy" data-copy-code>Copy</button>' in html
    assert '<span class="tl-keyword">return</span>' in html


@pytest.mark.parametrize(
    ("code", "language"),
    [("if 1", "mermaid"), ("if 1", ""), ("if 1\n" * MAX_HIGHLIGHTED_CHARACTERS, "python")],
    ids=["unknown", "unnamed", "too long"],
)
def test_highlight_code_falls_back_to_plain_text(code, language):
    assert highlight_code(code, language) == code


@pytest.mark.slow
def test_every_language_preserves_the_code(html_parser):
    code = '\n\tif a < 1: "<b>" # &amp;\n\n'
    languages = LANGUAGE_PATTERN.pattern.replace("\\", "").split("|")
    assert {html_parser(highlight_code(code, language)).text for language in languages} == {code}
