"""Source code as highlighted HTML."""

import re
from functools import cache, lru_cache
from itertools import batched, groupby
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from components.rendering.markup import build_html, join_html

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Some lexers take quadratic time, so the input is bounded and only widely used lexers run.
MAX_HIGHLIGHTED_CHARACTERS = 20_000
MAX_HIGHLIGHTED_LINE_CHARACTERS = 1_000
LANGUAGE_PATTERN = re.compile(
    r"bash|sh|shell|zsh|console|powershell|ps1|bat|c|cpp|c\+\+|csharp|cs|c#|css|scss|dart|diff|docker|"
    r"dockerfile|elixir|go|golang|graphql|haskell|hcl|terraform|html|xml|ini|java|javascript|js|jsx|json|"
    r"jsonl|julia|kotlin|latex|tex|lua|make|makefile|matlab|nginx|perl|php|protobuf|python|python3|py|"
    r"pycon|r|ruby|rb|rust|rs|scala|sql|mysql|postgresql|postgres|tsql|swift|toml|typescript|ts|tsx|yaml|yml"
)
LANGUAGE_ALIASES = {"jsonl": "json", "yml": "yaml"}
LINES_PER_STREAMED_CHUNK = 12
# By prefix of the Pygments token type. The first match applies.
CSS_CLASSES = {
    "tl-comment": ("Comment", "Generic.Prompt", "Generic.Subheading"),
    "tl-keyword": ("Keyword", "Operator.Word", "Name.Tag"),
    "tl-string": ("Literal.String", "Generic.Inserted"),
    "tl-constant": ("Literal.Number", "Name.Constant", "Name.Attribute", "Name.Variable"),
    "tl-function": ("Name.Function", "Name.Class", "Name.Builtin", "Name.Decorator"),
    "tl-deleted": ("Generic.Deleted",),
}


def render_fenced_code(code: str, language: str, is_streaming: bool = False) -> Markup:
    """Return a code block with the name of its language and a Copy button.

    Args:
        code: The untrusted source code.
        language: The name that follows the opening fence, which may be empty or unknown.
        is_streaming: Whether `code` is still growing. Its chunks are then highlighted separately, so the
            colours of a multiline string or comment may be wrong until the block is complete.
    """
    code = code.removesuffix("\n")
    if is_streaming and len(code) <= MAX_HIGHLIGHTED_CHARACTERS:
        *chunks, last_chunk = map(
            "\n".join, batched(code.split("\n"), LINES_PER_STREAMED_CHUNK, strict=False)
        )
        finished_html = [highlight_code(chunk, language) for chunk in chunks]
        html = Markup("\n".join([*finished_html, _highlight_uncached(last_chunk, language)]))
    else:
        html = escape(code) if is_streaming else highlight_code(code, language)
    return build_html(
        t'<div class="tl-code-block"><div class="tl-code-header"><span>{language[:24]}</span>'
        t'<button type="button" class="tl-copy" data-copy-code>Copy</button></div>'
        t'<pre tabindex="0"><code>{html}</code></pre></div>'
    )


@lru_cache(maxsize=256)
def highlight_code(code: str, language: str) -> Markup:
    """Return escaped code, with a `<span>` around each coloured token.

    Args:
        code: The untrusted source code. If it is too long, it is only escaped.
        language: A Pygments alias. Unless `LANGUAGE_PATTERN` matches it, the code is only escaped.
    """
    return _highlight_uncached(code, language)


def _highlight_uncached(code: str, language: str) -> Markup:
    if (
        not LANGUAGE_PATTERN.fullmatch(language.lower())
        or len(code) > MAX_HIGHLIGHTED_CHARACTERS
        or max(map(len, code.split("\n"))) > MAX_HIGHLIGHTED_LINE_CHARACTERS
    ):
        return escape(code)
    tokens = _get_lexer(language.lower()).get_tokens(code + "\n")  # Lexers expect a final newline.
    groups = [
        (css_class, "".join(text for _, text in group))
        for css_class, group in groupby(tokens, key=lambda token: _get_css_class(token[0]))
    ]
    if "".join(text for _, text in groups) != code + "\n":
        return escape(code)  # A lexer may drop or normalize characters, and Copy must yield the exact code.
    groups[-1] = (groups[-1][0], groups[-1][1][:-1])
    return join_html(
        build_html(t'<span class="{css_class}">{text}</span>') if css_class else escape(text)
        for css_class, text in groups
    )


@cache
def _get_lexer(language: str) -> Lexer:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(LANGUAGE_ALIASES.get(language, language), stripnl=False, startinline=True)


@cache
def _get_css_class(token_type: tuple[str, ...]) -> str:
    name = ".".join(token_type)
    return next((css_class for css_class, prefixes in CSS_CLASSES.items() if name.startswith(prefixes)), "")
