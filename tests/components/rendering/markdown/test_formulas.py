import pytest

from components.rendering.markdown import render_markdown


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("Let $x$ be", "inline"),
        ("the $n$th term", "inline"),
        ("$2x + 1$", "inline"),
        ("so $ y = x^2 $ holds", "inline"),
        ("It costs $5, and $x_1$ is free", "inline"),
        ("设$x^2$为", "inline"),
        (r"\(a*b*c\)", "inline"),
        ("$$x$$", "block"),
        (r"So \[ x = 1 \] holds", "block"),
        ("So\n$$\na\n- b\n=\nc\n$$\nholds", "block"),
        ("1. So\n   \\[\n   a\n   + b\n   \\]\n2. Next", "block"),
        ("> $$\n> a\n> $$", "block"),
        ("\\begin{align}\na &= 1 \\\\\nb &= 2\n\\end{align}", "block"),
    ],
)
def test_delimiters_yield_one_formula(text, display):
    html = render_markdown(text)
    assert html.count("<math") == html.count(f'<math display="{display}">') == 1


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}", '<mtd columnalign="right">'),
        (r"\begin{cases} 1 & x \\ 0 & y \end{cases}", "<mtable>"),
        (r"\boxed{7}", 'class="tl-enclose-box"'),
        (r"\mathbb{R} \mathbf{ab}", "ℝ"),
        (r"\mathbf{ab}", "𝐚"),
        (r"20% + 7", "<mn>7</mn>"),
        (r"\text{\$ & <b>}", "$\xa0&amp;\xa0&lt;b&gt;"),
    ],
)
def test_formula_is_typeset(latex, expected):
    assert expected in render_markdown(f"$${latex}$$")


@pytest.mark.parametrize(
    "latex",
    [
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x}",
        r"\class{tl-button}{x}",
        r"\color{white} x",
        r"\hspace{9999em} x",
        r"\text{<script>alert(1)</script>}",
        r"\text{&#x3C;script&#x3E;}",
    ],
)
def test_formula_drops_unsafe_elements_and_attributes(latex):
    html = render_markdown(f"$${latex}$$")
    assert "<math" in html
    assert not any(text in html for text in ("href", "style=", "tl-button", "white", "9999", "<script"))


@pytest.mark.parametrize(
    "latex",
    [
        r"\nosuchcommand{x}",
        r"x^",
        r"\def\a{\a\a}\a",
        r"\newcommand{\a}{\a\a}\a",
        "{" * 900 + "x" + "}" * 900,
        r"\sqrt{" * 60 + "x" + "}" * 60,
        "x+" * 3_000 + "x",
    ],
    ids=["unknown", "malformed", "def", "newcommand", "recursion", "depth", "length"],
)
def test_failed_formula_shows_as_written(latex, html_parser):
    text = f"$$\n{latex}\n$$"
    assert html_parser(render_markdown(text)).text == text


def test_unclosed_formula_ends_at_blank_line():
    assert '$$\nx^2</span></p><p dir="auto"><strong>' in render_markdown("$$\nx^2\n\n**Next**")
