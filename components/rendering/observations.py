"""Tool calls and their results as HTML."""

from collections.abc import Sequence

from markupsafe import Markup

from agent.events import Observation
from agent.text.formatting import format_count
from agent.text.truncation import truncate_to_line
from agent.values import Call, Image, Table
from components.rendering import labels
from components.rendering.charts import render_table_chart
from components.rendering.elements import EDITED_BADGE_HTML, render_aside
from components.rendering.highlights import Highlight, merge_highlights, render_missing_anchors, slice_marks
from components.rendering.markdown import Mark, render_link
from components.rendering.markdown.code import highlight_code
from components.rendering.markdown.marks import wrap_ranges
from components.rendering.markup import EMPTY_HTML, build_html, join_html
from components.rendering.passages import is_passage, render_passages, summarize_passages
from components.rendering.tables import format_cell, locate_cells, render_table

__all__ = [
    "Highlight",
    "render_observation",
    "render_table_chart",
    "render_tool_call",
    "summarize_observation",
]

ERROR_LABEL_HTML = Markup('<b class="tl-failed">Error: </b>')
IMAGE_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_INLINE_ARGUMENT_CHARACTERS = 120
MAX_SUMMARY_CHARACTERS = 200
MAX_SUMMARY_CELL_CHARACTERS = 60
# By tool name and parameter name.
ARGUMENT_LANGUAGES = {("sql", "query"): "sql", ("create_tool", "code"): "python"}


def render_tool_call(call: Call) -> Markup:
    """Return `call` in function-call notation, with code and each long or multiline argument in a block."""
    inline_arguments, argument_blocks = [], []
    has_several_arguments = len(call.arguments) > 1
    for name, value in call.arguments.items():
        text, language = labels.format_value(value), ARGUMENT_LANGUAGES.get((call.name, name), "")
        if language or "\n" in text or len(text) > MAX_INLINE_ARGUMENT_CHARACTERS:
            inline_arguments.append(f"{name}: …" if has_several_arguments else name)
            argument_blocks += [
                render_aside(name) if has_several_arguments else EMPTY_HTML,
                build_html(t'<pre class="tl-argument">{highlight_code(text, language)}</pre>'),
            ]
        else:
            inline_arguments.append(f"{name}: {text}" if has_several_arguments else text)
    html = build_html(t'<code class="tl-call"><b>{call.name}</b>({", ".join(inline_arguments)})</code>')
    return join_html([html, *argument_blocks])


def render_observation(observation: Observation, highlights: Sequence[Highlight] = ()) -> Markup:
    """Return a tool's result with its chart, images and sources.

    Args:
        observation: The tool result. Rows are shown as a table and passages as formatted text. Any other
            content is shown verbatim, as the model received it.
        highlights: The ranges of the content to highlight, which may overlap. Each id is emitted once.
    """
    marks, sources = merge_highlights(highlights), observation.sources
    if observation.table and observation.table.rows:
        content = _render_table_result(observation, observation.table, marks)
    elif is_passage(observation):
        passages = render_passages(observation, marks)
        content = build_html(t'<div class="tl-result tl-passages" tabindex="0">{passages}</div>')
        sources = tuple(
            source for source in sources if source.url or f"[{source.title}" not in observation.content
        )
    else:
        content = _render_verbatim(observation, marks)
    parts = [render_missing_anchors(content, marks), content, *map(_render_image, observation.images)]
    if observation.omitted:
        parts.append(
            render_aside(f"{observation.omitted:,} more characters were trimmed to fit the model's context.")
        )
    if sources:
        links = Markup(" · ").join(render_link(source.title, source.url) for source in sources)
        parts.append(render_aside("Source: " if len(sources) == 1 else "Sources: ", links))
    if observation.edited:
        parts.append(EDITED_BADGE_HTML)
    return join_html(parts)


def summarize_observation(observation: Observation) -> str:
    """Return `observation` as one line of plain text, of at most `MAX_SUMMARY_CHARACTERS` characters."""
    if observation.error:
        summary = f"Error: {observation.content}"
    elif observation.table and not observation.edited:
        summary = _summarize_table(observation.table)
    elif is_passage(observation):
        summary = summarize_passages(observation)
    else:
        summary = observation.content
    placeholder = format_count(len(observation.images), "image") if observation.images else "No output"
    return truncate_to_line(summary, MAX_SUMMARY_CHARACTERS) or placeholder


def _summarize_table(table: Table) -> str:
    if not table.rows:
        return "No rows"
    if len(table.rows) > 1:
        return f"{format_count(len(table.rows), 'row')}: {', '.join(table.columns)}"
    # An integer or a boolean means little without its column name, and so does any number with no text.
    has_text = any(isinstance(value, str) for value in table.rows[0])
    unnamed_types = (str, float) if has_text else ()
    cells = (
        format_cell(value) if isinstance(value, unnamed_types) else f"{name} {format_cell(value)}"
        for name, value in zip(table.columns, table.rows[0], strict=True)
    )
    return "1 row: " + " · ".join(
        truncate_to_line(cell, MAX_SUMMARY_CELL_CHARACTERS) for cell in cells if cell
    )


def _render_table_result(observation: Observation, table: Table, marks: Sequence[Mark]) -> Markup:
    content = observation.content
    layout = locate_cells(table, content)
    html = render_table_chart(table) + render_table(table, layout, marks)
    if not layout.end:  # A custom tool's text may say something other than its table.
        return html + render_aside("As the model read it:") + _render_verbatim(observation, marks)
    if notes := content[layout.end :]:
        notes_html = wrap_ranges(notes, slice_marks(marks, layout.end, len(content)))
        html += build_html(t'<div class="tl-table-notes">{notes_html}</div>')
    if len(layout.cell_spans) <= len(table.rows):
        html += render_aside("The model did not read the rows in grey italics.")
    return html


def _render_verbatim(observation: Observation, marks: Sequence[Mark]) -> Markup:
    label = ERROR_LABEL_HTML if observation.error else EMPTY_HTML
    content = wrap_ranges(observation.content, marks)
    return build_html(t'<div class="tl-result" tabindex="0" dir="auto">{label}{content}</div>')


def _render_image(image: Image) -> Markup:
    if image.media_type not in IMAGE_MEDIA_TYPES:
        return render_aside(
            f"The tool also returned an image of type {image.media_type}, which is not shown."
        )
    return build_html(t'<img alt="Image from the tool" src="data:{image.media_type};base64,{image.base64}">')
