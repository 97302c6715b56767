"""Why a run is waiting or did not finish, with the buttons that continue it."""

from markupsafe import Markup

from agent.events import Asked, Paused, Progress, Retrying
from agent.trace import Trace
from agent.values import Permission
from components.rendering.elements import (
    ViewOptions,
    render_button,
    render_code_block,
    render_note,
    render_toolbar,
)
from components.rendering.markup import EMPTY_HTML, build_html

RESUMABLE_STATUS_MESSAGES = {
    "stopped": "Stopped. The steps so far are kept.",
    "interrupted": "Interrupted: the app was closed during this run. The steps so far are kept.",
}


def render_status(trace: Trace, view: ViewOptions) -> Markup:
    """Return a note on the state of `trace` with the buttons that `view` allows, or empty HTML."""
    event_count = len(trace.events)
    voter_notices = (voter.notice for voter in list(trace.voters.values()) if not trace.ended)
    match trace.waiting or trace.notice or next(voter_notices, None):
        case Asked(permission=permission):
            return _render_approval_request(view, permission, event_count)
        case Paused():
            button = render_button(view, "next", "Next step", event_count, primary=True)
            return render_note("Paused before the action.", html=render_toolbar(button))
        case Retrying(reason=reason, attempt=attempt, wait=backoff_seconds):
            message = f"{reason} Trying again in {backoff_seconds:.0f} s (retry {attempt})."
            return render_note(message, "warning")
        case Progress(text=text, queued=True):
            return render_note(text, html=render_toolbar(render_button(view, "skip_queue", "Start now")))
        case Progress(text=text, fraction=fraction):
            attribute = EMPTY_HTML if fraction is None else build_html(t' value="{fraction:.3f}"')
            progress_bar = build_html(t'<progress aria-label="Progress"{attribute}></progress>')
            return render_note(text, html=progress_bar)
    if trace.status == "failed":
        button = render_button(view, "retry", "Retry", primary=True)
        return render_note(trace.error, "error", render_toolbar(button))
    if trace.status in RESUMABLE_STATUS_MESSAGES:
        button = render_button(view, "resume", "Resume", primary=True)
        return render_note(RESUMABLE_STATUS_MESSAGES[trace.status], html=render_toolbar(button))
    return EMPTY_HTML


def _render_approval_request(view: ViewOptions, permission: Permission, event_count: int) -> Markup:
    always_button = render_button(view, "decide", permission.always_label, f"always {event_count}")
    toolbar = render_toolbar(
        render_button(view, "decide", "Allow once", f"once {event_count}", primary=True),
        always_button if permission.may_be_remembered else EMPTY_HTML,
        render_button(view, "decide", "Deny", f"deny {event_count}"),
    )
    details = render_code_block(permission.details) if permission.details else EMPTY_HTML
    return render_note(f"Your approval is needed. {permission.description}", "ask", details + toolbar)
