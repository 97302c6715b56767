"""Markdown tokens as HTML. Each token renders independently, so any slice of a token list can be cached."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from components.rendering.markdown.code import render_fenced_code
from components.rendering.markdown.formulas import convert_formula
from components.rendering.markup import build_html

if TYPE_CHECKING:
    from markdown_it.token import Token

LINK_ATTRIBUTES = Markup('target="_blank" rel="noopener noreferrer"')
# A formula cannot wrap, so a longer one gets a scroll container.
MAX_INLINE_FORMULA_GLYPHS = 20


def render_tokens(tokens: Iterable[Token]) -> Markup:
    """Return the HTML of block or inline `tokens`."""
    return Markup("".join(map(_render_token, tokens)))


def render_link(title: str, url: str) -> Markup:
    """Return a link that opens in a new tab.

    Args:
        title: The visible text.
        url: The untrusted link target. Unless its scheme is HTTP or HTTPS, only `title` is rendered.
    """
    if not url.lower().startswith(("https://", "http://")):
        return escape(title)
    return build_html(t'<a {LINK_ATTRIBUTES} href="{url}">{title}</a>')


def _render_token(token: Token) -> str:
    """Return HTML. `token.tag` is a constant of the parser, and everything else is escaped."""
    match token.type:
        case "text":
            return _render_text(token)
        case "inline":
            html = render_tokens(token.children or ())
            return f'<span class="tl-short-cell">{html}</span>' if token.meta.get("is_short_cell") else html
        case "code_inline":
            return f"<code>{_render_text(token)}</code>"
        case "softbreak" | "hardbreak":
            return "<br>\n"
        case "link_open":
            return f'<a {LINK_ATTRIBUTES} href="{escape(token.attrs["href"])}">'
        case "fence" | "code_block":
            language = next(iter(token.info.split()), "")
            return render_fenced_code(token.content, language, token.meta.get("is_streaming", False))
        case "inline_formula" | "display_formula":
            return _render_formula(token)
        case "block_formula_open":
            return f"<p>{_render_formula(token)}"
        case "heading_open":
            # The page's outline has h2 for the question and h3 for the card, and no level may be skipped.
            return f'<h4 class="tl-{token.tag}" dir="auto">'
        case "heading_close":
            return "</h4>"
        case "table_open":
            return '<div class="tl-table" tabindex="0" dir="auto"><table>'
        case "table_close":
            return "</table></div>"
        case "th_open" | "td_open" if "style" in token.attrs:
            alignment = str(token.attrs["style"]).removeprefix("text-align:")
            return f'<{token.tag} class="tl-align-{escape(alignment)}">'
        case "ordered_list_open" if "start" in token.attrs:
            return f'<ol start="{escape(token.attrs["start"])}" dir="auto">'
        case "list_item_open" if "checked" in token.meta:
            state = 'checked aria-label="Done"' if token.meta["checked"] else 'aria-label="Not done"'
            return f'<li class="tl-task"><input type="checkbox" disabled {state}>'
    if token.nesting < 0:
        return f"</{token.tag}>"
    # dir="auto" ignores descendants that have the attribute, so only the outermost block has it.
    return f'<{token.tag} dir="auto">' if token.block and not token.level else f"<{token.tag}>"


def _render_text(token: Token) -> Markup:
    marked_html: Markup | None = token.meta.get("marked_html")
    return marked_html or escape(token.content)


def _render_formula(token: Token) -> Markup:
    is_display = token.type != "inline_formula"
    mathml = convert_formula(token.content, is_display) if token.content.strip() else None
    if not mathml:
        return build_html(t'<span class="tl-formula-source">{token.meta["source"]}</span>')
    if is_display:
        return build_html(t'<span class="tl-formula" tabindex="0">{mathml}</span>')
    if len(token.content) > MAX_INLINE_FORMULA_GLYPHS and len(mathml.striptags()) > MAX_INLINE_FORMULA_GLYPHS:
        return build_html(t'<span class="tl-long-formula" tabindex="0">{mathml}</span>')
    return mathml
