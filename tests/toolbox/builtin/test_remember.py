from dataclasses import replace

import pytest

from agent import run
from agent.backends import memory
from agent.runtime import archive
from agent.runtime.runner import get_runner
from agent.toolbox import registry
from agent.toolbox.builtin.remember import remember
from tests.support.scripted import make_tool_reply, reply_in_order

FACT = "The user lives in Ghent."
PRIVATE_FACT = "The user keeps bees."


def test_fact_is_in_later_prompts_except_direct_strategy(model, workspace):
    model.script = reply_in_order(make_tool_reply("remember", fact=FACT), "Noted.")
    assert run("Remember where I live.").steps[0].observations[0].content.startswith("Saved")

    def is_fact_in_prompt(**options):
        run("Where do I live?", **options)
        return "Ghent" in repr(model.requests[-1]["messages"])

    assert (
        is_fact_in_prompt()
        and is_fact_in_prompt(protocol="text", max_steps=1)
        and not is_fact_in_prompt(strategy="direct")
    )
    registry.set_tool_enabled(workspace, "remember", False)
    assert not is_fact_in_prompt()


def test_facts_are_hidden_from_scored_runs_and_other_owners(workspace):
    memory.add_fact(workspace, FACT)
    assert FACT in remember.get_instructions(workspace)
    assert remember.get_instructions(replace(workspace, is_scored=True)) is None
    assert remember.get_instructions(replace(workspace, owner="another")) == ""


def test_remember_is_disabled_by_default_for_builtin_model(workspace):
    def is_remember_enabled():
        return "remember" in registry.list_enabled_tools(
            workspace, {"remember": remember}, workspace.settings.resolve_model("builtin")
        )

    assert not is_remember_enabled()
    registry.set_tool_enabled(workspace, "remember", True)
    assert is_remember_enabled()


def read_home_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize("is_edit", [False, True])
def test_delete_or_edit_erases_fact_from_storage(model, workspace, home, protocol, is_edit):
    remember_reply = (
        make_tool_reply("remember", f"I save: {PRIVATE_FACT}", fact=PRIVATE_FACT)
        if protocol == "native"
        else f"Action: remember[{PRIVATE_FACT}]"
    )
    model.script = reply_in_order(remember_reply, "Action: Finish[Noted.]")
    for question in ("Note my hobby.", "Something unrelated?"):
        run(question, store=True, protocol=protocol)
    assert PRIVATE_FACT in model.requests[-1]["messages"][0]["content"]
    [fact_id] = memory.load_facts(workspace)
    if is_edit:
        memory.edit_fact(workspace, fact_id, "The user moved.")
    else:
        memory.delete_fact(workspace, fact_id)
    assert b"keeps bees" not in read_home_bytes(home) and len(memory.load_facts(workspace)) == is_edit
    rows = workspace.store.list_latest_runs("local")
    assert [get_runner(workspace).get_trace("local", row.id).status for row in rows] == ["done", "done"]


def test_archive_excludes_facts(model, workspace):
    model.script = reply_in_order(make_tool_reply("remember", fact=PRIVATE_FACT), "Noted.")
    for question in ("Note my hobby.", "Something unrelated?"):
        run(question, store=True)
    archive_text = archive.serialize_archive(
        archive.build_archive(workspace, "Chats", workspace.store.list_latest_runs("local"))
    )
    assert archive_text.count("Noted.") > 1 and "keeps bees" not in archive_text
