"""The samples of a self-consistency vote, and their tally."""

from markupsafe import Markup

from agent.engine.inspection import preview_partial_reply
from agent.text.truncation import truncate_to_line
from agent.trace import Trace
from components.rendering.elements import (
    SPINNER_HTML,
    ViewOptions,
    render_bar_row,
    render_chart,
    render_panel,
    render_phase_row,
)
from components.rendering.folded_step import render_fold_summary, render_line, render_line_parts
from components.rendering.markdown import render_markdown, render_markdown_blocks, render_markdown_line
from components.rendering.markup import EMPTY_HTML, build_html, join_html


def render_votes(trace: Trace, view: ViewOptions) -> list[Markup]:
    """Return a folded panel for each voter, then the tally once the vote is complete.

    Args:
        trace: The parent run. Without voters or a vote, the result is empty.
        view: The run's view state, which supplies the prefix of the element ids.
    """
    parts = [_render_voter(trace, voter, index, view) for index, voter in sorted(trace.voters.items())]
    if vote := trace.vote:
        bars = (
            render_bar_row(truncate_to_line(answer, 60), count / vote.voters, f"{count} of {vote.voters}")
            for answer, count in vote.tally
        )
        parts.append(render_chart("Tally of the vote", join_html(bars)))
    return parts


def _render_voter(parent: Trace, voter: Trace, index: int, view: ViewOptions) -> Markup:
    reply = preview_partial_reply(voter)
    thought = voter.all_steps[-1].thought if voter.all_steps else reply.thought or reply.unclassified
    is_running = parent.status == voter.status == "running"
    outcome = voter.answer or voter.error or ("Thinking" if is_running else "Stopped")
    parts = [
        build_html(t'<b class="tl-part">{render_markdown_line(outcome)}</b> '),
        build_html(t'<span class="tl-part tl-absent">{render_markdown_line(thought)}</span>'),
    ]
    line = render_line("thought", render_line_parts(parts), SPINNER_HTML * is_running, label="Vote")
    if not thought:
        thought_row = EMPTY_HTML
    elif voter.all_steps:
        thought_row = render_phase_row("thought", render_markdown(thought))
    else:
        blocks = join_html(render_markdown_blocks(thought))  # Cached, so a frame does not parse all of it.
        thought_row = render_phase_row(
            "thought", build_html(t'<div class="tl-markdown">{blocks}</div>'), "Writing"
        )
    panel = render_panel(
        f"{view.key}-voter-{index}",
        render_fold_summary(index + 1, [line], f"Vote {index + 1} · {voter.summary}"),
        thought_row + render_phase_row("thought", render_markdown(outcome), label="Vote"),
        view.expand_steps,
        "tl-fold",
    )
    return build_html(t'<div class="tl-step tl-voter">{panel}</div>')
