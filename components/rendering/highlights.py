"""The ranges of an observation to which the evidence check links."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from components.rendering.markdown import Mark
from components.rendering.markup import build_html, join_html

# For the other parts of a highlight that spans several elements, since an id must be unique.
CONTINUATION_TAGS = (Markup("<mark>"), Markup("</mark>"))


class Highlight(NamedTuple):
    """A character range of an observation's content, and the id of its `<mark>` element."""

    start: int
    end: int
    element_id: str


def merge_highlights(highlights: Sequence[Highlight]) -> list[Mark]:
    """Return sorted, disjoint marks. Overlapping `highlights` become nested elements around their union."""
    marks: list[Mark] = []
    for start, end, element_id in sorted(set(highlights)):
        mark = Mark(start, end, build_html(t'<mark id="{element_id}">'), Markup("</mark>"))
        if marks and start < marks[-1].end:
            outer = marks.pop()
            opening, closing = outer.opening + mark.opening, mark.closing + outer.closing
            mark = Mark(outer.start, max(outer.end, end), opening, closing)
        marks.append(mark)
    return marks


def slice_marks(marks: Sequence[Mark], start: int, end: int) -> list[Mark]:
    """Return the parts of marks inside a range, with offsets relative to its start.

    Args:
        marks: Sorted, disjoint marks. One that starts before the range gets `CONTINUATION_TAGS`.
        start: The offset of the range's first character.
        end: The offset after its last character.
    """
    return [
        Mark(
            max(mark.start - start, 0),
            min(mark.end, end) - start,
            *(mark[2:] if mark.start >= start else CONTINUATION_TAGS),
        )
        for mark in marks
        if mark.start < end and mark.end > start
    ]


def render_missing_anchors(html: Markup, marks: Sequence[Mark]) -> Markup:
    """Return an empty element for each mark that covers only syntax, so that links to it still resolve.

    Args:
        html: The rendered observation.
        marks: All marks of the observation.
    """
    return join_html(mark.opening + mark.closing for mark in marks if mark.opening not in html)
