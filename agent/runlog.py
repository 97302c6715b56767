"""A run as one JSON object: what `--json` prints and the page downloads."""

from dataclasses import asdict
from datetime import UTC, datetime

from agent.providers import get_custom_base_url
from agent.trace import Step, Trace
from agent.values import Json


def run_log(trace: Trace) -> Json:
    """Build the run log of `trace`. docs/python.md describes its keys."""
    from agent.evidence import check_answer

    started = trace.started
    votes = [{"answer": answer, "votes": count} for answer, count in trace.vote.tally] if trace.vote else None
    return {
        "timestamp": datetime.fromtimestamp(started.at, UTC).isoformat(timespec="seconds"),
        "provider": trace.model.provider,
        "model": trace.model.name,
        "models": trace.model_names,
        "base_url": get_custom_base_url(trace.model) or None,
        "strategy": started.strategy,
        "assistant": started.assistant or None,
        "instructions": started.instructions or None,
        "task": started.question,
        "trace": [entry for step in trace.steps for entry in _build_step_entries(step)],
        "final_answer": trace.answer or None,
        "finished": trace.finished,
        "status": trace.status,
        "error": trace.error or None,
        "iterations": min(len(trace.all_steps), trace.attempt_count + trace.finished),
        "tools_created": trace.tools_created,
        "usage": asdict(trace.usage),
        "seconds": round(trace.seconds, 3),
        "evidence": [
            {"text": claim.text, "found": claim.found, "step": claim.step, "verdict": claim.verdict}
            for claim in check_answer(trace)
        ],
        "votes": votes,
        "fallback": trace.fallback.reason if trace.fallback else None,
    }


def _build_step_entries(step: Step) -> list[Json]:
    reply = step.reply
    entries: list[Json] = []
    if reply.text:
        entries.append(
            {
                "type": "thought",
                "content": reply.text,
                "edited": "thought" in reply.edited,
                "stop_reason": reply.stop_reason,
                "usage": asdict(reply.usage),
                "seconds": round(reply.seconds, 3),
            }
        )
    for call in reply.calls:
        action = {"type": "action", "operation": call.name, "input": call.arguments}
        entries.append(action | {"edited": "action" in reply.edited})
    for observation in step.observations:
        entry: Json = {
            "type": "observation",
            "content": observation.content,
            "error": observation.error,
            "edited": observation.edited,
            "sources": [asdict(source) for source in observation.sources],
        }
        if subagents := step.subagents.get(observation.call_id):
            entry["helpers"] = [run_log(subagents[index]) for index in sorted(subagents)]
        entries.append(entry)
    return [entry | {"step": step.number, "model": step.model.name} for entry in entries]
