"""A run's Wikipedia state, derived from its trace so that it survives a resume or a fork."""

from dataclasses import dataclass, field

from agent.text.tokenization import normalize_text
from agent.trace import Trace

WIKIPEDIA_TOOL_NAMES = ("wikipedia_search", "wikipedia_lookup")


@dataclass
class SearchHistory:
    """The question, the observations still in the model's context, and the current article."""

    question: str = ""
    observed_text: str = ""
    current_title: str = ""
    lookups: list[tuple[str, str]] = field(default_factory=list)  # Title and keyword, since the last search.


def build_search_history(trace: Trace | None) -> SearchHistory:
    """Replay the Wikipedia calls in `trace`, which is None for a manual tool call."""
    if trace is None:
        return SearchHistory()
    history = SearchHistory(trace.started.question)
    for step in trace.all_steps:
        for call in step.actions:
            observation = step.observations_by_call_id.get(call.id)
            if call.name not in WIKIPEDIA_TOOL_NAMES or not observation or not observation.sources:
                continue
            history.current_title = observation.sources[0].title
            if call.name == "wikipedia_search":
                history.lookups.clear()
            else:
                history.lookups.append(
                    (history.current_title, normalize_text(str(call.arguments.get("keyword", ""))))
                )
            # A trimmed observation is no longer in the model's context. A step with pending calls is
            # skipped so that parallel calls do not depend on their completion order.
            if step.number > trace.trimmed.steps and not step.pending_calls:
                history.observed_text += observation.content + "\n"
    return history
