"""Traces built from events, with no model."""

from agent import events as ev
from agent.trace import Trace
from agent.values import Call, ModelChoice


def start_trace(strategy="react", question="How long?", protocol="native"):
    model = ModelChoice("openai", "first", protocol=protocol)
    return Trace([ev.Started(question=question, strategy=strategy, model=model, max_steps=9)])


def add_step(trace, thought="I look it up.", results=(("documents", "returns", "Within 45 days."),)):
    """Add a step with one call for each (tool name, argument, observation) in `results`."""
    calls = [
        Call(f"call-{len(trace.all_steps)}-{index}", name, {"query": argument})
        for index, (name, argument, _) in enumerate(results)
    ]
    trace.add_event(ev.Thought(text=thought, calls=tuple(calls), stop_reason="tool_calls"))
    for call, (_, _, content) in zip(calls, results, strict=True):
        trace.add_event(ev.Observation(call_id=call.id, content=content))
    return trace


def finish_trace(trace, answer, **reply_fields):
    for event in (
        ev.Thought(text="", answer=answer, **reply_fields),
        ev.Answer(text=answer),
        ev.Ended(outcome="done"),
    ):
        trace.add_event(event)
    return trace
