"""The scripted runs of ../shared/cases/support, whose replies are long Markdown, as hosted models write."""

import json

from tests.support.scripted import ScriptedReply, reply_by_step

PARAMETERS_BY_TOOL = {"sql": "query", "documents": "query", "calculator": "expression"}
ATTACHMENT_NAMES = ("handbook.md", "orders.csv")


def load_runs(case_directory):
    return json.loads((case_directory / "runs.json").read_text(encoding="utf-8"))


def reply_from_runs(runs, word_delay_seconds=0):
    """Return a script that answers a question that contains that of one of `runs` with that run's replies."""

    def build_reply(text, calls=()):
        tool_calls = tuple(
            (call["tool"], {PARAMETERS_BY_TOOL[call["tool"]]: call["input"]}) for call in calls
        )
        return ScriptedReply(text, tool_calls, word_delay_seconds=word_delay_seconds)

    def select_reply(request):
        question = [message["content"] for message in request["messages"] if message["role"] == "user"][-1]
        run = next(run for run in runs if run["question"] in question)
        step_replies = (build_reply(step["thought"], step["calls"]) for step in run["steps"])
        answer, baseline_answer = build_reply(run["answer"]), build_reply(run["baseline_answer"])
        return reply_by_step(*step_replies, answer, without_tools=baseline_answer)(request)

    return select_reply
