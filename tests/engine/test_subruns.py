import threading

from agent import limits, run
from agent.runlog import run_log
from tests.support.scripted import make_tool_reply


def list_descendants(trace):
    return [
        descendant
        for subagent in trace.nested_traces
        for descendant in (subagent, *list_descendants(subagent))
    ]


def test_subagents_run_concurrently_in_separate_contexts_and_add_to_usage(model):
    barrier = threading.Barrier(2, timeout=20)

    def generate_reply(request):
        messages = request["messages"]
        question, step_count = messages[1]["content"], len(messages) // 2 - 1
        if question == "Both?":
            return "4 and 9" if step_count else make_tool_reply("delegate", questions=["2*2", "3*3"])
        barrier.wait()
        return messages[-1]["content"] if step_count else make_tool_reply("calculator", expression=question)

    model.script = generate_reply
    trace = run("Both?")
    assert "Question: 3*3\nAnswer: 9" in trace.steps[0].observations[0].content
    assert sorted(subagent.answer for subagent in trace.nested_traces) == ["4", "9"]
    assert trace.usage.tokens == 6 * 110
    assert len(run_log(trace)["trace"][2]["helpers"]) == 2


def test_recursive_delegation_is_bounded_in_depth_and_steps(model):
    def generate_reply(request):
        if request.get("tool_choice") == "none":
            return "Enough."
        return make_tool_reply("delegate", questions=["a"] * 5)

    model.script = generate_reply
    subagents = list_descendants(run("Go.", max_steps=3, tools=["delegate", "text"]))
    assert max(subagent.started.depth for subagent in subagents) == limits.MAX_SUBAGENT_DEPTH
    assert sum(len(subagent.all_steps) for subagent in subagents) <= 2 * limits.MAX_SUBAGENT_STEPS
    assert sum(subagent.attempt_count for subagent in subagents) <= limits.MAX_SUBAGENT_STEPS
