"""Builders for the finished traces that the evidence tests check."""

from agent import events
from agent.trace import Trace
from agent.values import Call, ModelChoice, Source


def make_search_step(content, query="topic", **fields):
    return "wikipedia_search", {"query": query}, content, {"sources": (Source("A page"),), **fields}


def make_calculator_step(expression, result, **fields):
    return "calculator", {"expression": expression}, result, fields


def make_finished_trace(answer, *steps, question="Tell me.", strategy="react", history=()):
    """Build a trace. Each step is (tool name, arguments, result, other observation fields).

    The field "reply" holds fields of the step's Thought.
    """
    model = ModelChoice("compatible", "scripted")
    trace_events = [
        events.Started(question=question, strategy=strategy, model=model, max_steps=10, history=history)
    ]
    for step_number, (name, arguments, content, fields) in enumerate(steps, 1):
        call, fields = Call(f"call{step_number}", name, arguments), dict(fields)
        trace_events.append(events.Thought(calls=(call,), **{"text": "", **fields.pop("reply", {})}))
        if subagent_trace := fields.pop("subagent_trace", None):
            trace_events += [
                events.Nested(call_id=call.id, index=0, event=event) for event in subagent_trace.events
            ]
        trace_events.append(events.Observation(call_id=call.id, content=content, **fields))
    return Trace([*trace_events, events.Answer(text=answer), events.Ended(outcome="done")])
