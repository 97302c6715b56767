"""The exact request that the model received at a step, and the size of each request."""

from markupsafe import Markup

from agent.models.base import Message, Request
from agent.text.formatting import format_count
from agent.trace import Trace
from components.rendering import labels
from components.rendering.elements import (
    render_aside,
    render_bar_row,
    render_chart,
    render_code_block,
    render_panel,
)
from components.rendering.markup import EMPTY_HTML, build_html, join_html
from components.rendering.observations import render_tool_call

ROLE_LABELS = {"user": "User", "assistant": "Model", "tool": "Tool result"}
NEW_MESSAGE_BADGE_HTML = Markup(' <span class="tl-edited">New in this step</span>')


def render_request_size_chart(trace: Trace, selected_step_number: int) -> Markup:
    """Return a bar chart of the input tokens of each step.

    Args:
        trace: The run's trace. Steps whose usage was not reported are omitted.
        selected_step_number: The step that is labelled "this one".
    """
    token_counts = {
        step.number: step.reply.usage.input_tokens
        for step in trace.all_steps
        if step.reply.usage.input_tokens
    }
    bars = join_html(
        render_bar_row(
            f"Step {step_number}{' (this one)' * (step_number == selected_step_number)}",
            token_count / max(token_counts.values()),
            f"{token_count:,} tokens",
        )
        for step_number, token_count in token_counts.items()
    )
    return render_chart("Size of each request", bars)


def render_request(request: Request, previous_request: Request | None, raw_reply: str) -> Markup:
    """Return the system prompt, tools, messages and grammar of a request, then the reply.

    Args:
        request: The request of the selected step.
        previous_request: The preceding step's request, if any. Messages that differ from it get a badge.
        raw_reply: The model's unparsed output, or "" to omit it.
    """
    summary = Markup("Instructions (the system prompt)")
    parts = [
        render_panel("sent-system", summary, render_code_block(request.system), previous_request is None)
    ]
    if request.tools:
        definitions = join_html(
            render_aside(tool.name)
            + render_code_block(f"{tool.description}\n{labels.format_value(tool.parameters)}")
            for tool in request.tools
        )
        summary = build_html(t"{format_count(len(request.tools), 'tool')} on offer")
        parts.append(render_panel("sent-tools", summary, definitions))
    previous_messages = previous_request.messages if previous_request else ()
    previous_contents = [(message.role, message.text) for message in previous_messages]
    for index, message in enumerate(request.messages):
        is_changed = previous_contents[index : index + 1] != [(message.role, message.text)]
        parts.append(_render_message(message, is_new=bool(previous_contents) and is_changed))
    if request.grammar:
        summary = Markup("The grammar that the reply had to follow")
        parts.append(render_panel("sent-grammar", summary, render_code_block(request.grammar)))
    if raw_reply:
        summary = Markup("The reply's text, as it was written")
        parts.append(render_panel("sent-reply", summary, render_code_block(raw_reply)))
    return join_html(parts)


def _render_message(message: Message, is_new: bool) -> Markup:
    label = render_aside(ROLE_LABELS[message.role], NEW_MESSAGE_BADGE_HTML if is_new else EMPTY_HTML)
    content = render_code_block(message.text) if message.text else EMPTY_HTML
    return join_html([label, content, *map(render_tool_call, message.calls)])
