"""The HTML elements from which cards, steps and timelines are built."""

from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from components.rendering.beats import ANSWERS_BEAT, Beat
from components.rendering.markup import EMPTY_HTML, build_html, join_html

Phase = Literal["thought", "action", "observation"]
NoteKind = Literal["info", "warning", "error", "ask"]

PHASES: tuple[Phase, ...] = ("thought", "action", "observation")
EDITED_BADGE_HTML = Markup('<span class="tl-edited">Edited by you</span>')
SPINNER_HTML = Markup('<span class="tl-working" aria-hidden="true"></span>')
OPEN_ATTRIBUTE = Markup(" open")
ALERT_ATTRIBUTE = Markup(' role="alert"')


@dataclass(frozen=True)
class ViewOptions:
    """How one run is rendered."""

    key: str  # Prefixes element ids, so it is unique on the page. With buttons, it is the run's id.
    show_buttons: bool = False
    expand_steps: bool = False  # Every step panel is initially open.
    show_base_url: bool = False  # Never for a visitor, a share link or an export.
    panel_path: str = ""  # Distinguishes a subagent's panel ids from those of its parent.
    beat: Beat = ANSWERS_BEAT  # A slide shows nothing that comes after its beat.


def render_style_scope(html: Markup) -> Markup:
    """Wrap `html` in the element to which the stylesheets and the listeners of the scripts apply."""
    return build_html(t'<div class="tl">{html}</div>')


def render_button(
    view: ViewOptions,
    command: str,
    label: str,
    value: object = "",
    primary: bool = False,
    accessible_name: str = "",
) -> Markup:
    """Return a button whose clicks bridge.js reports to the Streamlit script.

    Args:
        view: The run's view state, which supplies the run's id. Without `show_buttons`, the result is
            empty.
        command: The command that `handle_command` dispatches on.
        label: The visible text.
        value: The command's argument, which reaches Python as a string.
        primary: Whether the button has the accent colour.
        accessible_name: The name for screen readers, if `label` is only a symbol.
    """
    if not view.show_buttons:
        return EMPTY_HTML
    css_class = "tl-button tl-primary" if primary else "tl-button"
    aria_label = build_html(t' aria-label="{accessible_name}"') if accessible_name else EMPTY_HTML
    return build_html(
        t'<button type="button" class="{css_class}" data-command="{command}" data-run="{view.key}" '
        t'data-value="{value}"{aria_label}>{label}</button>'
    )


def render_view_button(command: str, label: str, primary: bool = False) -> Markup:
    """Return a button whose clicks live_view.js sends to the live view, with no script run.

    Args:
        command: The argument for the view's `handle_command`.
        label: The visible text.
        primary: Whether the button has the accent colour.
    """
    return build_html(
        t'<button type="button" class="tl-button{" tl-primary" * primary}" data-view-command="{command}">'
        t"{label}</button>"
    )


def render_phase_row(phase: Phase, html: Markup, label: str = "") -> Markup:
    """Return one labelled row of a step.

    Args:
        phase: The row's phase, which determines the colour and icon.
        html: The content beside the label.
        label: Replaces the phase's name.
    """
    return build_html(
        t'<div class="tl-row tl-{phase}"><div class="tl-label">{label or phase.title()}</div>'
        t'<div class="tl-content">{html}</div></div>'
    )


def render_note(text: str, kind: NoteKind = "info", html: Markup = EMPTY_HTML) -> Markup:
    """Return a boxed message.

    Args:
        text: The message.
        kind: The note's kind, which determines the colour. Screen readers announce "error" and "ask"
            immediately.
        html: Content below the message, such as buttons.
    """
    role = ALERT_ATTRIBUTE if kind in ("error", "ask") else EMPTY_HTML
    return build_html(t'<div class="tl-note tl-{kind}"{role}><p>{text}</p>{html}</div>')


def render_aside(text: str, html: Markup = EMPTY_HTML) -> Markup:
    """Return a paragraph of secondary text.

    Args:
        text: The start of the paragraph.
        html: Inline content after `text`, such as links or a badge.
    """
    return build_html(t'<p class="tl-aside">{text}{html}</p>')


def render_code_block(text: str) -> Markup:
    """Return `text` in a monospace block that preserves whitespace."""
    return build_html(t'<pre class="tl-code">{text}</pre>')


def render_toolbar(*buttons: Markup, metrics_text: str = "") -> Markup:
    """Return a row of metrics and buttons, or empty HTML if there are neither.

    Args:
        *buttons: Results of `render_button`, which may be empty.
        metrics_text: The metrics summary, shown before the buttons, such as a duration and a token count.
    """
    if not metrics_text and not any(buttons):
        return EMPTY_HTML
    metrics = build_html(t'<span class="tl-figures">{metrics_text}</span>') if metrics_text else EMPTY_HTML
    return build_html(t'<div class="tl-toolbar">{metrics}{join_html(buttons)}</div>')


def render_panel(
    element_id: str, summary: Markup, body: Markup, is_open: bool = False, css_class: str = "tl-panel"
) -> Markup:
    """Return a collapsible `<details>` element.

    Args:
        element_id: The panel's element id, which must be stable across redraws, since turn.js restores the
            open state by id.
        summary: The heading, which is always visible.
        body: The content that is hidden while collapsed.
        is_open: The state until the user toggles the panel.
        css_class: The CSS class: "tl-panel" for a bordered panel, "tl-more" for a plain one, or "tl-fold".
    """
    return build_html(
        t'<details class="{css_class}" id="{element_id}"{OPEN_ATTRIBUTE if is_open else EMPTY_HTML}>'
        t'<summary>{summary}</summary><div class="tl-inside">{body}</div></details>'
    )


def render_chart(accessible_name: str, rows: Markup) -> Markup:
    """Return a horizontal bar chart.

    Args:
        accessible_name: The chart's name for screen readers.
        rows: Concatenated results of `render_bar_row`.
    """
    return build_html(t'<div class="tl-chart" role="group" aria-label="{accessible_name}">{rows}</div>')


def render_bar_row(
    label: str, width_fraction: float, value_text: str, phase: Phase = "thought", offset_fraction: float = 0
) -> Markup:
    """Return one row of a bar chart.

    Args:
        label: The text before the bar.
        width_fraction: The bar's share of the track, from 0 to 1.
        value_text: The text after the bar.
        phase: The row's phase, which determines the bar's colour.
        offset_fraction: The share of the track that precedes the bar.
    """
    return build_html(
        t'<span>{label}</span><span class="tl-track"><span class="tl-bar tl-{phase}" '
        t'style="margin-left:{offset_fraction:.1%};width:{width_fraction:.1%}"></span></span>'
        t"<span>{value_text}</span>"
    )
