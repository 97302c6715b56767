"""A chat as a self-contained HTML or Markdown document, and a run as notebook output."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from agent.engine.strategies import get_trace_strategy
from agent.evidence import check_answer
from agent.runtime.archive import Archive
from agent.text.formatting import format_count
from agent.trace import Step, Trace
from components.rendering import labels
from components.rendering.elements import render_aside, render_panel, render_style_scope
from components.rendering.evidence import EVIDENCE_DISCLAIMER
from components.rendering.markup import build_html, join_html
from components.rendering.stylesheet import read_stylesheet
from components.rendering.timeline import render_timeline
from components.rendering.turn import render_static_turns

CONTENT_SECURITY_POLICY = Markup("default-src 'none'; style-src 'unsafe-inline'; img-src data:")
DOCUMENT_CSS = Markup("""
:root { color-scheme: light dark; }
body { background: light-dark(#fff, #10131b); color: light-dark(#1d2130, #e9ebf2);
  font-family: system-ui, sans-serif; margin: 0 auto; max-width: 76rem; padding: 1rem 1rem 4rem; }
""")
EDITED_SUFFIX = " *(edited by the user)*"
# The characters that can start inline Markdown: emphasis, code, a link, an image or a tag.
MARKDOWN_SYNTAX_PATTERN = re.compile(r"[\\`*_\[\]<>$&|~]")


def render_html_document(archive: Archive) -> Markup:
    """Return `archive` as an HTML document that has no scripts and fetches nothing."""
    parts, previous_provenance = [render_style_scope(build_html(t"<h1>{archive.title}</h1>"))], ""
    comparisons = archive.comparisons
    turns = zip(render_static_turns(comparisons, "run"), comparisons, strict=True)
    for index, (turn_html, traces) in enumerate(turns):
        if (provenance := labels.format_models_and_date(traces)) != previous_provenance:
            parts.append(render_style_scope(render_aside(f"Recorded with Thoughtline: {provenance}.")))
        parts += [turn_html, _render_timelines(index, traces)]
        previous_provenance = provenance
    return build_html(
        t'<!doctype html><html lang="en"><meta charset="utf-8">'
        t'<meta http-equiv="Content-Security-Policy" content="{CONTENT_SECURITY_POLICY}">'
        t'<meta name="viewport" content="width=device-width, initial-scale=1">'
        t"<title>{archive.title}</title><style>{read_stylesheet()}{DOCUMENT_CSS}</style>"
        t"<main>{join_html(parts)}</main></html>"
    )


def render_notebook_output(trace: Trace) -> Markup:
    """Return the card of `trace`, with its steps open and its styles, as HTML for a notebook cell."""
    [html] = render_static_turns([[trace]], f"run-{id(trace)}", expand_steps=True)
    return build_html(t"<style>{read_stylesheet()}</style>{html}")


def render_markdown_document(archive: Archive) -> str:
    """Return `archive` as Markdown in which all recorded text is escaped or fenced."""
    blocks = [f"# {_escape_inline_text(archive.title)}"]
    for traces in archive.comparisons:
        blocks.append(f"## {_escape_inline_text(traces[0].started.question)}")
        for trace, title in zip(
            traces, map(_escape_inline_text, labels.format_run_titles(traces)), strict=True
        ):
            model_names = _escape_inline_text(", then ".join(trace.model_names))
            blocks += [f"### {title} · {model_names}", *_format_run_blocks(trace)]
    return "\n\n".join(blocks) + "\n"


def _render_timelines(question_index: int, traces: Sequence[Trace]) -> Markup:
    timelines = join_html(
        render_aside(title) + render_timeline(trace)
        for trace, title in zip(traces, labels.format_run_titles(traces), strict=True)
    )
    panel = render_panel(f"timeline-{question_index}", Markup("Timeline"), timelines, css_class="tl-more")
    return render_style_scope(panel)


def _format_run_blocks(trace: Trace) -> list[str]:
    blocks = list(map(_escape_inline_text, labels.format_run_notes(trace)))
    for step in trace.steps:
        title = _escape_inline_text(labels.format_step_title(step))
        blocks += [f"#### Step {step.number}: {title}", *_format_step_blocks(step)]
    if trace.vote:
        tally_lines = (
            f"- {format_count(vote_count, 'vote')}: {_escape_inline_text(answer)}"
            for answer, vote_count in trace.vote.tally
        )
        blocks.append("\n".join(tally_lines))
    if trace.fallback:
        blocks.append(_escape_inline_text(labels.format_fallback(trace.fallback)))
    if trace.answer:
        heading = f"**Answer** {labels.format_unfinished_warning(trace)}".strip()
        blocks += [heading, _format_code_fence(trace.answer)]
    else:
        blocks.append(f"**No answer** ({trace.status}). {_escape_inline_text(trace.error)}".strip())
    claims = check_answer(trace) if get_trace_strategy(trace).has_sources else []
    claim_lines = dict.fromkeys(
        f"- {_escape_inline_text(claim.text)}: {_escape_inline_text(claim.verdict)}"
        for claim in claims
        if not claim.in_question
    )
    if claim_lines:
        blocks += [EVIDENCE_DISCLAIMER, "\n".join(claim_lines)]
    return [*blocks, _escape_inline_text(trace.summary)]


def _format_step_blocks(step: Step) -> list[str]:
    edited_parts, blocks = step.reply.edited, []
    if step.thought:
        suffix = EDITED_SUFFIX * ("thought" in edited_parts)
        blocks.append(f"**Thought**{suffix}: {_escape_inline_text(step.thought)}")
    for call in step.actions:
        action = f"{call.name} {labels.format_value(call.arguments)}"
        blocks += [f"**Action**{EDITED_SUFFIX * ('action' in edited_parts)}", _format_code_fence(action)]
        blocks += map(_format_subagent_quote, step.subagents.get(call.id, {}).values())
    for observation in step.observations:
        blocks += [
            f"**Observation**{' (error)' * observation.error}{EDITED_SUFFIX * observation.edited}",
            _format_code_fence(observation.content),
        ]
        blocks += [
            f"Source: {_escape_inline_text(f'{source.title} {source.url}')}" for source in observation.sources
        ]
    return blocks


def _format_subagent_quote(subagent: Trace) -> str:
    heading = f"**Helper**: {_escape_inline_text(subagent.started.question)}"
    content = "\n\n".join([heading, *_format_run_blocks(subagent)])
    return "\n".join(f"> {line}" for line in content.splitlines())


def _escape_inline_text(text: str) -> str:
    """Return `text` on one line, with Markdown syntax escaped."""
    return MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", " ".join(text.split()))


def _format_code_fence(text: str) -> str:
    """The fence is longer than any run of backticks in `text`, so that `text` cannot close it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
