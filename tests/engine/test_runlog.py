from agent import run
from agent.runlog import run_log
from tests.support.scripted import make_tool_reply, reply_in_order


def test_run_log_has_documented_format(model):
    model.script = reply_in_order(make_tool_reply("calculator", "I add.", expression="200+300"), "It is 500.")
    log = run_log(run("What is 200 + 300?"))
    thought, action, observation = log["trace"]
    assert (thought["type"], thought["content"]) == ("thought", "I add.")
    assert thought["stop_reason"] == "tool_calls"
    assert (action["operation"], action["input"]) == ("calculator", {"expression": "200+300"})
    assert (observation["content"], observation["error"]) == ("500", False)
    assert (log["task"], log["final_answer"], log["iterations"]) == ("What is 200 + 300?", "It is 500.", 2)
    assert log["evidence"] == [{"text": "500", "found": True, "step": 1, "verdict": "found in step 1"}]
