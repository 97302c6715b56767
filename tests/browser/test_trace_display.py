"""How a trace is displayed: evidence, branches, step mode, details and exports."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    click_button,
    expect_answer,
    find_card,
    find_folded_line,
    open_sidebar_section,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.mediawiki import serve_mediawiki
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step

WIKIPEDIA_PAGES = [{"title": "Zedtown", "text": "Zedtown is a port. Its population is 2,746,984."}]
SEARCH_REPLY = make_tool_reply("wikipedia_search", "I need the population.", query="Zedtown")
PARALLEL_CALLS_REPLY = ScriptedReply(
    "Now two sums.", tuple(("calculator", {"expression": f"{factor} * 2746984"}) for factor in (7, 93))
)
ANSWER = "About 2.7 million live there, so it is 19,228,888, says Ada Quill."


@pytest.fixture
def chat_page(app, model, page):
    model.script = reply_by_step(
        SEARCH_REPLY, PARALLEL_CALLS_REPLY, ANSWER, without_tools="About 20 million."
    )
    with serve_mediawiki(WIKIPEDIA_PAGES) as wikipedia:
        page.goto(app.start(THOUGHTLINE_WIKIPEDIA=wikipedia.api).url)
        yield page


@pytest.fixture
def agent_card(chat_page):
    """The card of a finished ReAct run."""
    submit_question(chat_page, "What is 7 times the population of Zedtown?")
    wait_for_finished_turns(chat_page, 1)
    return find_card(chat_page, "Agent (ReAct)")


def test_marks_quote_their_source_and_open_its_step(model, page, agent_card):
    expect(agent_card.locator(".tl-unfound")).to_have_text("Ada Quill", use_inner_text=True)
    expect(agent_card.locator(".tl-claim-count")).to_contain_text("2 of 3 values")
    expect(agent_card.locator("summary").nth(1)).to_contain_text("Unsourced number")
    expect(find_card(page, "Model alone").locator(".tl-claim-count")).to_contain_text("in agent's sources")
    rounded_value = agent_card.get_by_role("link", name="2.7 million")
    for show_tooltip in (rounded_value.hover, rounded_value.focus):
        page.mouse.move(0, 0)
        expect(page.get_by_role("tooltip")).to_have_count(0)
        show_tooltip()
        expect(page.get_by_role("tooltip")).to_contain_text(
            "Zedtown · step 1, rounded Its population is 2,746,984"
        )
        expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=1)
    rounded_value.press("Enter")
    expect(page.locator("mark:focus")).to_have_text("2,746,984")

    model.script = reply_by_step("As I said, 2,746,984, not 41.")
    submit_question(page, "Was it 41?")
    wait_for_finished_turns(page, 2)
    expect(agent_card.locator(".tl-found")).to_contain_text("an earlier question, step 1")
    expect(agent_card.locator(".tl-given")).to_contain_text("From your question")
    expect(agent_card.locator(".tl-unfound")).to_have_count(0)


def test_what_if_branch_is_titled_by_its_edit_and_scrolls_into_view(model, page, agent_card):
    page.set_viewport_size({"width": 800, "height": 600})  # The cards stack.
    agent_card.get_by_role("button", name="What if").first.press("Enter")
    observation_field = page.get_by_label("Observation", exact=True)
    expect(observation_field).to_have_value(re.compile("2,746,984"))
    observation_field.fill(observation_field.input_value().replace("2,746,984", "5,000"))
    model.script = reply_by_step(SEARCH_REPLY, "There are 5,000.")
    click_button(page, "Run from here")
    branch_card = find_card(page, "What if step 1 saw “5,000” instead of “2,746,984”")
    expect(branch_card.locator(".tl-given")).to_contain_text("From your edit in step 1")
    expect(branch_card.locator(".tl-answer")).to_be_in_viewport()
    expect(branch_card.locator("summary").first).to_contain_text("Edited by you")
    assert "Its population is 5,000." in model.requests[-1]["messages"][-1]["content"]
    page.get_by_role("button", name="Agent (ReAct)").click()
    expect_answer(agent_card, ANSWER)


def test_step_mode_pauses_before_each_action(chat_page):
    open_sidebar_section(chat_page, "Advanced")
    chat_page.get_by_text("Step by step").click()
    submit_question(chat_page, "Go slowly.")
    for title in ("Search Wikipedia for “Zedtown”", "Calculate 7 × 2746984"):
        expect(find_folded_line(chat_page, title)).to_be_visible()
        expect(chat_page.get_by_role("img", name="Now: action")).to_be_visible()
        click_button(chat_page, "Next step")
    expect_answer(find_card(chat_page, "Agent (ReAct)"), ANSWER)


def test_details_dialog_shows_the_timeline_and_the_exact_request(model, page, agent_card):
    click_button(agent_card, "Details")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("group", name="Timeline").get_by_text("2 Action: calculator")).to_have_count(2)
    dialog.get_by_role("tab", name="What was sent").click()
    last_request = [request for request in model.requests if "tools" in request][-1]
    expect(dialog.locator("#sent-system pre")).to_have_text(last_request["messages"][0]["content"])
    expect(dialog.get_by_text("New in this step")).to_have_count(3)


def test_exports_work_offline_and_json_round_trips(page, agent_card, tmp_path):
    click_button(page, "Download")
    for label, name in (("HTML", "chat.html"), ("Markdown", "chat.md"), ("import again", "chat.json")):
        with page.expect_download() as download:
            click_button(page.get_by_role("dialog"), label)
        download.value.save_as(tmp_path / name)
    assert "**Thought**: I need the population." in (tmp_path / "chat.md").read_text()

    export_page, requested_urls = page.context.new_page(), []
    export_page.on("request", lambda request: requested_urls.append(request.url))
    export_page.goto((tmp_path / "chat.html").as_uri())
    expect(export_page.get_by_role("button")).to_have_count(0)
    export_page.get_by_role("link", name="19,228,888").hover()
    expect(export_page.get_by_role("tooltip")).to_contain_text("step 2")
    export_page.get_by_role("link", name="19,228,888").click()
    expect(export_page.locator(".tl-fold[open]")).to_contain_text("Now two sums.")
    assert requested_urls == [(tmp_path / "chat.html").as_uri()]

    click_button(page.get_by_role("dialog"), "Close")  # After a download, focus may have left the dialog.
    click_button(page, "Import a chat")
    Path("foreign.json").write_text(json.dumps({"hello": 1}))
    page.get_by_role("dialog").locator("input[type=file]").set_input_files("foreign.json")
    expect(page.get_by_role("dialog")).to_contain_text("not a Thoughtline chat")
    page.get_by_role("dialog").locator("input[type=file]").set_input_files(tmp_path / "chat.json")
    expect(page.get_by_role("button", name="What is 7 times")).to_have_count(2)
    expect_answer(agent_card, ANSWER)
