"""Untrusted LaTeX as MathML Core, the subset of MathML that all browsers typeset."""

import html
import re
import unicodedata
from functools import lru_cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from components.rendering.markup import EMPTY_HTML, build_html, join_html

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_FORMULA_CHARACTERS = 4_000
MAX_ELEMENT_DEPTH = 48
TOKEN_TAGS = frozenset({"mi", "mn", "mo", "mtext"})
LAYOUT_TAGS = frozenset(
    {"mrow", "mstyle", "mfrac", "msqrt", "mroot", "mspace", "mpadded", "mphantom"}
    | {"msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"}
)
# Colours are omitted, since they could hide text, and lengths are bounded.
ATTRIBUTE_PATTERNS = {
    name: re.compile(pattern)
    for names, pattern in {
        "accent accentunder displaystyle fence largeop movablelimits stretchy": "true|false",
        "width lspace rspace minsize maxsize": r"(?:[0-3](?:\.\d+)?|\.\d+)(?:em|ex)|0",
        "linethickness": "0",
        "scriptlevel": "[012]",
        "form": "prefix|infix|postfix",
        "mathvariant": "normal",
        "columnalign": "left|center|right",
    }.items()
    for name in names.split()
}
ENCLOSURE_NOTATIONS = ("box", "updiagonalstrike", "downdiagonalstrike")
# A macro can expand exponentially.
MACRO_DEFINITION_PATTERN = re.compile(r"\\(?:def|newcommand|newenvironment|DeclareMathOperator)(?![a-zA-Z])")
# Common input that latex2mathml lacks or misreads, with an equivalent.
LATEX_REPLACEMENTS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(begin|end)\{(?:aligned|align|eqnarray\*?)\}", r"\\\1{align*}"),
        (r"\\(begin|end)\{(?:gather|gathered|multline)\*?\}", r"\\\1{matrix}"),
        (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
        (r"\\(?:begin|end)\{(?:equation\*?|displaymath)\}|\\label\{[^{}]*\}", ""),
        (r"\\\\\[[\d.]+[a-z]{2}\]", r"\\\\"),
        (r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
        (r"\\bm(?![a-zA-Z])", r"\\boldsymbol"),
        (r"(?<!\\)%", r"\\%"),  # Models mean a percentage, and not a comment.
        (r"(?<=\d),(?=\d{3}(?!\d))", "{,}"),
    )
)
# The words in the Unicode names of styled letters. MathML Core has no other way to select these styles.
UNICODE_STYLES = {
    "bold": "BOLD",
    "bold-italic": "BOLD ITALIC",
    "double-struck": "DOUBLE-STRUCK",
    "script": "SCRIPT",
    "fraktur": "FRAKTUR",
    "sans-serif": "SANS-SERIF",
    "monospace": "MONOSPACE",
}
OPERATOR_CHARACTERS = frozenset(":;±∓·⟹⟸⟺⟶⟵⟷⩽⩾")
NO_SPACING = {"lspace": "0", "rspace": "0"}
LIMIT_OPERATORS = ("lim", "max", "min", "sup", "inf")
ORDINARY_CHARACTERS = frozenset("∞∂∇∅")


@lru_cache(maxsize=512)
def convert_formula(latex: str, is_display: bool) -> Markup:
    """Return a `<math>` element with only allowlisted tags and attributes, or empty HTML on failure.

    Args:
        latex: The formula, without delimiters. It fails if it is malformed, too long or too deeply nested,
            defines a macro, or uses an unknown command.
        is_display: Whether the formula has a line of its own.
    """
    if len(latex) > MAX_FORMULA_CHARACTERS or MACRO_DEFINITION_PATTERN.search(latex):
        return EMPTY_HTML
    from latex2mathml.converter import convert_to_element

    for pattern, replacement in LATEX_REPLACEMENTS:
        latex = pattern.sub(replacement, latex)
    display = "block" if is_display else "inline"
    try:
        # The library's own serializer leaves text unescaped.
        content = _render_children(convert_to_element(latex, display=display), 0)
    except Exception:  # The library's errors have no common base class, and include StopIteration.
        return EMPTY_HTML
    return build_html(t'<math display="{display}">{content}</math>')


def _render_children(parent: Element, depth: int) -> Markup:
    if depth > MAX_ELEMENT_DEPTH:
        raise ValueError(f"The formula's depth exceeds MAX_ELEMENT_DEPTH ({MAX_ELEMENT_DEPTH}).")
    if parent.tag in ("mrow", "mtd", "mstyle"):
        _adjust_row_spacing(parent)
    return join_html([_render_element(child, depth + 1) for child in parent])


def _render_element(element: Element, depth: int) -> Markup:
    _adjust_scripts(element)
    if element.tag in TOKEN_TAGS and not len(element):
        content = escape(_normalize_token(element))
        tag = element.tag
    else:
        content = _render_children(element, depth)
        tag = element.tag if element.tag in LAYOUT_TAGS else "mrow"
    attributes = join_html(
        build_html(t' {name}="{value}"')
        for name, value in element.items()
        if name in ATTRIBUTE_PATTERNS and ATTRIBUTE_PATTERNS[name].fullmatch(value)
    )
    if (notation := element.get("notation")) in ENCLOSURE_NOTATIONS:  # MathML Core has no <menclose>.
        attributes += build_html(t' class="tl-enclose-{notation}"')
    return build_html(t"<{tag}{attributes}>{content}</{tag}>")


def _normalize_token(element: Element) -> str:
    """Return the text of the token `element`, and correct its tag and attributes."""
    text = re.sub(r"&#x\w+;", lambda match: html.unescape(match[0]), element.text or "")
    if re.search(r"\\[a-zA-Z]", text):
        raise ValueError(f"The formula has an unknown command: {text!r}.")
    text = re.sub(r"\\([$%&#_{}])", r"\1", text)
    if element.tag == "mi" and text in OPERATOR_CHARACTERS:
        element.tag = "mo"
    elif element.tag == "mo" and text in ORDINARY_CHARACTERS:
        element.tag = "mi"
        element.set("mathvariant", "normal")
    if element.tag == "mo" and text in ("/", "|", "‖", "."):
        element.attrib |= NO_SPACING
    if style := UNICODE_STYLES.get(element.get("mathvariant", "")):
        return "".join(_apply_unicode_style(character, style) for character in text)
    return text


def _apply_unicode_style(character: str, style: str) -> str:
    name = re.sub("LATIN |GREEK |LETTER ", "", unicodedata.name(character, ""))
    # A few styled letters, such as ℝ and ℭ, predate the Mathematical Alphanumeric Symbols block.
    for styled_name in (f"MATHEMATICAL {style} {name}", f"{style.replace('FRAKTUR', 'BLACK-LETTER')} {name}"):
        try:
            return unicodedata.lookup(styled_name)
        except KeyError:
            continue
    return character


def _adjust_scripts(element: Element) -> None:
    """Position primes, limits and accents as TeX does."""
    if len(element) != 2:
        return
    base, script = element
    if element.tag == "msup" and html.unescape(script.text or "") in ("′", "″", "‴"):
        element.tag = "mrow"  # The glyph is already raised.
    elif element.tag == "msub" and base.text in LIMIT_OPERATORS:
        element.tag = "munder"
        base.set("movablelimits", "true")
    elif element.tag == "mover" and script.tag == "mo" and len(list(base.itertext())) == 1:
        element.set("accent", "true")
        script.set("stretchy", "false")


def _adjust_row_spacing(row: Element) -> None:
    """Apply TeX's spacing to unary signs and function names, which browsers do not infer."""
    children = list(row)
    if len(children) == 1 and children[0].tag == "mo":  # Braces remove an operator's spacing, as in 1{,}000.
        children[0].attrib |= NO_SPACING
    for previous, child, following in zip([None, *children], children, [*children[1:], None], strict=False):
        follows_operator = previous is not None and previous.tag == "mo"
        if child.tag == "mo" and child.text in ("&#x02212;", "&#x0002B;"):
            if follows_operator and previous is not None and not _is_postfix_operator(previous):
                child.set("form", "prefix")
        elif _is_function_name(name := child[0] if child.tag in ("msub", "msup") and len(child) else child):
            name.tag = "mo"
            name.set("lspace", "0" if previous is None or follows_operator else "0.17em")
            name.set("rspace", "0" if following is None or following.tag == "mo" else "0.17em")


def _is_postfix_operator(element: Element) -> bool:
    return html.unescape(element.text or "") in tuple(")]}|‖!⟩⌋⌉…⋯∞") or element.get("form") == "postfix"


def _is_function_name(element: Element) -> bool:
    return element.tag in ("mi", "mo") and bool(re.fullmatch("[A-Za-z]{2,}", element.text or ""))
