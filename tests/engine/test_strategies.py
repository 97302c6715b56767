import json
import threading

import pytest

from agent import run
from agent.runlog import run_log
from tests.support.scripted import make_tool_reply, reply_in_order


def make_voter_script(*answers, agent_script=None):
    """Reply to each request without tools with one of `answers`, once all five requests have arrived."""
    remaining_answers, barrier = list(answers), threading.Barrier(5, timeout=20)

    def generate_reply(request):
        if request.get("tools"):
            return agent_script(request)
        barrier.wait()
        return f"Let me see.\nAnswer: {remaining_answers.pop()}"

    return generate_reply


def test_direct_sends_no_tools(model):
    assert run("Hi?", "direct").answer == "Hello."
    assert "tools" not in model.requests[0]


@pytest.mark.parametrize("label", ["\nAnswer:", "\n**Final answer:**", " Answer:"])
def test_cot_separates_reasoning_from_answer(model, label):
    model.script = reply_in_order(f"Two and two make four.{label} 4")
    trace = run("2+2?", "cot")
    assert (trace.steps[0].thought, trace.answer) == ("Two and two make four.", "4")


def test_cot_sc_samples_concurrently_and_groups_equivalent_answers(model):
    model.script = make_voter_script("1,000", "1000", "1000.0", "7", "8")
    trace = run("How many?", "cot-sc")
    assert [vote_count for _, vote_count in trace.vote.tally] == [3, 1, 1]
    assert trace.answer.startswith("1")
    assert trace.usage.tokens == 550
    assert {request["temperature"] for request in model.requests} == {0.7}


def test_rag_searches_with_question_and_sends_one_request(model, tmp_path):
    (tmp_path / "pages.jsonl").write_text(json.dumps({"title": "Zed", "text": "Zed was founded in 1204."}))
    trace = run("When was Zed founded?", "rag", wikipedia=str(tmp_path / "pages.jsonl"))
    [request] = model.requests
    assert "tools" not in request
    assert "founded in 1204" in request["messages"][-1]["content"]
    assert trace.finished
    assert trace.steps[0].actions[0].arguments == {"query": "When was Zed founded?"}


def test_react_cot_sc_falls_back_to_vote_at_max_steps(model):
    agent_script = reply_in_order(make_tool_reply("calculator", expression="1+1"))
    model.script = make_voter_script(*"aabbb", agent_script=agent_script)
    log = run_log(run("Go.", "react-cot-sc", max_steps=1))
    assert (log["final_answer"], log["finished"]) == ("b", True)
    assert "step limit" in log["fallback"]


def test_react_cot_sc_skips_vote_if_agent_answers(model):
    model.script = reply_in_order("Done.")
    assert run("Go.", "react-cot-sc").vote is None


@pytest.mark.parametrize(
    ("answers", "expected", "has_fallback"), [("xxxyz", "x", False), ("xxyyz", "From the agent.", True)]
)
def test_cot_sc_react_falls_back_to_agent_without_majority(model, answers, expected, has_fallback):
    model.script = make_voter_script(*answers, agent_script=reply_in_order("From the agent."))
    trace = run("Go.", "cot-sc-react")
    assert trace.answer == expected
    assert (trace.fallback is not None) == has_fallback
