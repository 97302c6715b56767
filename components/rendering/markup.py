"""HTML that is escaped by default.

`Markup` is HTML and `str` is text. Untrusted text (a model's reply, a tool's result) is escaped wherever
it is interpolated, which prevents cross-site scripting, and mypy rejects a `str` where HTML is expected.
Adding a `str` to `Markup` escapes it too, so pass `str(html)` to a library that concatenates its input.
"""

from collections.abc import Iterable
from string.templatelib import Template

from markupsafe import Markup, escape

EMPTY_HTML = Markup()


def build_html(template: Template) -> Markup:
    """Return the t-string `template` as HTML, escaping each interpolated value that is not `Markup`.

    It does the work of `Markup.format` several times faster. Format specifications apply; `!r` does not.
    """
    parts: list[str] = []
    for part in template:
        if isinstance(part, str):
            parts.append(part)
        elif isinstance(value := part.value, Markup):
            parts.append(value)
        else:
            parts.append(escape(format(value, part.format_spec)))
    return Markup("".join(parts))


def join_html(parts: Iterable[Markup]) -> Markup:
    """Concatenate `parts`. Unlike `Markup.join`, it does not copy each part first."""
    return Markup("".join([part if isinstance(part, Markup) else escape(part) for part in parts]))
