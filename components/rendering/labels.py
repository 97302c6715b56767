"""Plain-text labels that describe a run to a reader who does not know ReAct."""

import json
import time
from collections.abc import Sequence
from itertools import groupby

from agent.engine.strategies import get_fallback_title, get_trace_strategy
from agent.events import FellBack
from agent.providers import get_custom_base_url
from agent.text.formatting import append_assistant_names, format_count, format_duration, format_usage
from agent.text.truncation import truncate_to_line
from agent.toolbox.builtin.message_delivery import summarize_delivery
from agent.trace import Step, Trace
from agent.values import Call, ModelChoice
from components.rendering.fork_title import format_fork_title

# By tool name: the title of a pending call and of a completed one, and the form of the call's subject.
CALL_TITLE_TEMPLATES = {
    "calculator": ("Calculate {}", "Calculated {}", "{}"),
    "wikipedia_search": ("Search Wikipedia for {}", "Searched Wikipedia for {}", "“{}”"),
    "wikipedia_lookup": ("Look for {} in the article", "Looked for {} in the article", "“{}”"),
    "weather": ("Check the weather in {}", "Checked the weather in {}", "{}"),
    "text": ("Work on the text {}", "Worked on the text {}", "“{}”"),
    "documents": ("Search your files for {}", "Searched your files for {}", "“{}”"),
    "sql": ("Query {}", "Queried {}", "your data"),
    "web_search": ("Search the web for {}", "Searched the web for {}", "“{}”"),
    "read_page": ("Read {}", "Read {}", "{}"),
    "remember": ("Remember {}", "Remembered {}", "“{}”"),
    "send_message": ("Send a message", "Sent a message", ""),
    "delegate": ("Ask helper agents", "Asked helper agents", ""),
    "create_tool": ("Write the tool {}", "Wrote the tool {}", "{}"),
}
# What providers report when the model has answered or called a tool.
NORMAL_STOP_REASONS = {"", "stop", "end_turn", "stop_sequence", "completed", "eos", "tool_use", "tool_calls"}


def format_step_title(step: Step) -> str:
    """Return a one-line summary of `step`, such as “Calculated 2 × 3 and 4 × 5”."""
    reply = step.reply
    if reply.calls:
        parts = (_get_title_parts(step, call) for call in reply.calls)
        return " · ".join(
            template.replace("{}", " and ".join(subject for _, subject in group))
            for template, group in groupby(parts, key=lambda part: part[0])
        )
    if reply.problem:
        return "Wrote something that could not be used"
    if reply.note_prompt:
        return reply.note_prompt.title
    if reply.answer is not None:
        return "Drafted an answer" if step.is_draft else "Worked out the answer"
    return "You changed the thought" if reply.edited else "Thought it over"


def format_call_title(step: Step, call: Call) -> str:
    """Return a one-line summary of `call`, in the past tense once `step` has its result."""
    template, subject = _get_title_parts(step, call)
    return template.replace("{}", subject)


def _get_title_parts(step: Step, call: Call) -> tuple[str, str]:
    """Return the title's template and subject. Adjacent calls with one template share a title."""
    observation = step.observations_by_call_id.get(call.id)
    argument = truncate_to_line(format_value(next(iter(call.arguments.values()), "")), 70)
    if call.name == "calculator" and "**" not in argument:
        argument = " × ".join(part.strip() for part in argument.split("*"))
    if templates := CALL_TITLE_TEMPLATES.get(call.name):
        pending_template, completed_template, subject = *templates[:2], templates[2].format(argument)
    else:
        pending_template, completed_template = "Use {}", "Used {}"
        subject = f"{call.name} with “{argument}”" if argument else call.name
    if observation and observation.sources and call.name == "sql":
        subject = " and ".join(source.title for source in observation.sources)
    if observation and call.name == "send_message" and (delivery := summarize_delivery(observation.content)):
        return "{}", delivery
    if observation and observation.error:
        return f"Could not {pending_template[0].lower()}{pending_template[1:]}", subject
    return completed_template if observation else pending_template, subject


def format_stop_reason(step: Step) -> str:
    """Return why the model stopped generating in `step`, or "" if it stopped normally."""
    reason = step.reply.stop_reason
    if step.reply.cut_off:
        return "stopped at the token limit"
    return "" if reason.lower() in NORMAL_STOP_REASONS else f"stopped early ({reason})"


def format_model_label(model: ModelChoice, show_base_url: bool) -> str:
    """Return a model's display name.

    Args:
        model: The selected model. Its base URL is shown only if it differs from the provider's default.
        show_base_url: Whether to include the base URL. False if a visitor or the recipient of an export could
            read the label.
    """
    base_url = get_custom_base_url(model) if show_base_url else ""
    return f"{model.name} at {base_url}" if base_url else model.name


def format_step_metrics(trace: Trace, step: Step) -> str:
    """Return a step's duration and token usage, and any abnormal stop reason.

    Args:
        trace: The run's trace. If it used several models, the step's model is named too.
        step: The step. Its calls run concurrently, so only the slowest adds to the duration.
    """
    model_name = step.model.name if len(trace.model_names) > 1 and not step.reply.scripted else ""
    tool_seconds = max((observation.seconds for observation in step.observations), default=0)
    duration = format_duration(step.reply.seconds + tool_seconds)
    metrics = [model_name, duration, format_usage(step.reply.usage), format_stop_reason(step)]
    return " · ".join(filter(None, metrics))


def format_strategy_titles(traces: Sequence[Trace]) -> list[str]:
    """Return the strategy of each of `traces`, one question's runs, with its assistant if those differ."""
    titles = [get_trace_strategy(trace).title for trace in traces]
    return append_assistant_names(titles, [trace.started.assistant for trace in traces])


def format_run_titles(traces: Sequence[Trace]) -> list[str]:
    """Return `format_strategy_titles` for `traces`, but for a fork, what the user changed."""
    return [
        format_fork_title(trace, traces[:index]) if trace.forks else title
        for index, (trace, title) in enumerate(zip(traces, format_strategy_titles(traces), strict=True))
    ]


def format_run_date(trace: Trace) -> str:
    """Return the local date on which `trace` started, such as “9 January 2027”."""
    return time.strftime("%d %B %Y", time.localtime(trace.started.at)).lstrip("0")


def format_models_and_date(traces: Sequence[Trace]) -> str:
    """Return the distinct model names of `traces`, and the date of the first."""
    model_names = dict.fromkeys(name for trace in traces for name in trace.model_names)
    return f"{' and '.join(model_names)}, {format_run_date(traces[0])}"


def format_run_notes(trace: Trace) -> list[str]:
    """Return a sentence for each fork of `trace` that its title omits, and each truncation of its context."""
    notes = []
    for fork in trace.forks:
        disabled_tools_clause = f", with {', '.join(fork.tools_off)} switched off" if fork.tools_off else ""
        if fork is not trace.forks[-1]:
            notes.append(f"It continues your branch from step {fork.step}{disabled_tools_clause}.")
    if dropped_exchange_count := trace.started.forgotten + trace.trimmed.exchanges:
        questions = format_count(dropped_exchange_count, "question")
        notes.append(f"To fit the model's context, the oldest {questions} had to be left out.")
    if trace.trimmed.steps:
        notes.append(
            f"To fit the model's context, observations up to step {trace.trimmed.steps} "
            f"were later trimmed to {trace.trimmed.characters:,} characters."
        )
    return notes


def format_fallback(event: FellBack) -> str:
    """Return the reason for the fallback `event`, and the strategy that took over."""
    return f"{event.reason} So it fell back on “{get_fallback_title(event)}”."


def format_unfinished_warning(trace: Trace) -> str:
    """Return which limit left the answer of `trace` unfinished, or "" if none did."""
    if not trace.answer or trace.finished:
        return ""
    if trace.all_steps[-1].reply.cut_off:
        return "Unfinished: the answer was cut off at the token limit."
    return "Unfinished: the step limit was reached, so this is the model's best guess."


def format_value(value: object) -> str:
    """Return `value` unchanged if it is a string, and otherwise as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
