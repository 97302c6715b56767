"""The chat page: runs, the sidebar, chat history and attachments."""

import json
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browsing import (
    attach_files,
    click_button,
    expect_answer,
    find_card,
    find_folded_line,
    open_sidebar_section,
    select_option,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.http import Response, serve_http
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step, reply_in_order
from tests.support.shared import ROOT

MULTIPLY_REPLY = make_tool_reply("calculator", "I should multiply.", expression="1337*42")


def block_after_tool_result(script, unblock_event):
    """Wrap `script` so that a request that ends with a tool result blocks until `unblock_event` is set."""

    def wait_and_reply(request):
        if request["messages"][-1]["role"] == "tool":
            unblock_event.wait(60)
        return script(request)

    return wait_and_reply


def test_example_question_shows_trace_baseline_and_run_log(app, model, page):
    model.script = reply_by_step(MULTIPLY_REPLY, "It is 56,154.", without_tools="About 56,000.")
    page.goto(app.start().url)
    click_button(page, "What is 1337 multiplied by 42?")
    agent_card = find_card(page, "Agent (ReAct)")
    expect_answer(agent_card, "It is 56,154.")
    expect_answer(find_card(page, "Model alone"), "About 56,000.")
    find_folded_line(agent_card, "Calculated 1337 × 42").click()
    expect(agent_card.locator(".tl-row")).to_have_text(
        ["ThoughtI should multiply.", "ActionCalculated 1337 × 42calculator(1337*42)", "Observation56154"]
    )
    expect(agent_card).not_to_contain_text("stopped")
    click_button(page, "Download")
    with page.expect_download() as download:
        click_button(page, "Run log of Agent")
    assert json.loads(Path(download.value.path()).read_text())["final_answer"] == "It is 56,154."


def test_rerun_and_reload_neither_cancel_nor_duplicate_a_run(app, model, page):
    unblock_event = threading.Event()
    model.script = block_after_tool_result(reply_by_step(MULTIPLY_REPLY, "It is 56,154."), unblock_event)
    page.goto(app.start().url)
    submit_question(page, "Multiply.")
    expect(page.get_by_role("img", name="Now: observation")).to_be_visible()
    expect(page.get_by_text("See how an AI agent")).to_have_count(0)
    page.get_by_text("Advanced").click()
    expect(page.get_by_label("Max tokens")).to_be_visible()
    page.reload()
    expect(find_folded_line(page, "I should multiply.")).to_be_visible()
    unblock_event.set()
    expect_answer(find_card(page, "Agent (ReAct)"), "It is 56,154.")
    assert len(model.requests) == 3


def test_expanded_step_stays_expanded_when_the_run_finishes(app, model, page):
    unblock_event = threading.Event()
    second_reply = ScriptedReply("Now a long thought " * 3, (("calculator", {"expression": "1+1"}),))
    script = reply_by_step(MULTIPLY_REPLY, second_reply, "It is 56,154.")
    model.script = lambda request: (
        (len(request["messages"]) < 6 or unblock_event.wait(60)) and script(request)
    )
    page.goto(app.start().url)
    submit_question(page, "Multiply.")
    expect(find_folded_line(page, "Calculated 1+1")).to_be_visible()
    expect(page.locator(".tl-fold[open]")).to_have_count(0)
    find_folded_line(page, "Calculated 1337 × 42").click()
    unblock_event.set()
    expect(page.locator(".tl-fold[open] mark")).to_have_text("56154")
    expect(page.locator(".tl-fold[open]")).to_have_count(1)


def test_stop_cancels_a_blocked_request_and_keeps_completed_steps(app, model, page):
    unblock_event = threading.Event()
    model.script = block_after_tool_result(reply_by_step(MULTIPLY_REPLY, "It is 56,154."), unblock_event)
    page.goto(app.start().url)
    submit_question(page, "Multiply.")
    expect(find_folded_line(page, "Calculated 1337 × 42")).to_be_visible()
    click_button(page, "Stop")
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Stopped. The steps so far are kept.")
    expect(page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)
    unblock_event.set()
    click_button(page, "Resume")
    expect_answer(find_card(page, "Agent (ReAct)"), "It is 56,154.")
    expect(find_folded_line(page, "Calculated 1337 × 42")).to_have_count(1)


def test_interrupted_run_resumes_after_app_restart(app, model, page):
    unblock_event = threading.Event()
    model.script = block_after_tool_result(reply_by_step(MULTIPLY_REPLY, "It is 56,154."), unblock_event)
    page.goto(app.start().url)
    submit_question(page, "Multiply.")
    expect(find_folded_line(page, "Calculated 1337 × 42")).to_be_visible()
    app.kill()
    unblock_event.set()
    app.start()
    page.reload()
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Interrupted")
    click_button(page, "Resume")
    expect_answer(find_card(page, "Agent (ReAct)"), "It is 56,154.")


def test_retry_after_authentication_error_uses_new_api_key(app, model, page):
    model.script = reply_in_order(Response({"error": {"message": "Bad key"}}, 401), "Welcome back.")
    page.goto(app.start().url)
    open_sidebar_section(page, "Columns to compare")
    page.get_by_text("Show Model alone beside it").click()
    submit_question(page, "Hello?")
    expect(page.get_by_role("alert")).to_contain_text("key")
    open_sidebar_section(page, "Connection")
    page.get_by_role("textbox", name="API key").fill("typed-secret-key")
    page.keyboard.press("Enter")
    expect(page.get_by_placeholder("Using the key that you typed")).to_be_visible()
    click_button(page, "Retry")
    expect(page.get_by_text("Welcome back.", exact=True)).to_be_visible()
    assert len(model.requests) == 2
    assert model.received[-1].headers["Authorization"] == "Bearer typed-secret-key"


def test_untrusted_markup_is_escaped_and_loads_no_images(app, model, page):
    with serve_http(lambda _: Response()) as image_server:
        image_markup = f"![x]({image_server.url}/a) <img src={image_server.url}/b>"
        answer = f"2*3*4 costs $5 and $6 :red[x]\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n{image_markup}"
        model.script = reply_by_step(
            make_tool_reply("text", image_markup, text=image_markup), answer, without_tools=image_markup
        )
        page.goto(app.start().url)
        submit_question(page, image_markup)
        agent_card = find_card(page, "Agent (ReAct)")
        expect(agent_card.locator(".tl-answer")).to_contain_text(
            "2*3*4 costs $5 and $6 :red[x]", use_inner_text=True
        )
        expect(agent_card.get_by_role("cell")).to_have_text(["1", "2"], use_inner_text=True)
        agent_card.locator("summary").first.click()
        click_button(agent_card, "What was sent")
        expect(page.get_by_role("dialog")).to_contain_text("<img src=")
        expect(page.locator(".stSidebar")).to_contain_text("![x](http")
        assert image_server.received == [] and page.locator(f"img[src*='{image_server.url}']").count() == 0


def test_sidebar_settings_persist_after_reload_and_apply_to_the_run(app, model, page):
    page.goto(app.start().url)
    page.get_by_label("Max iterations", exact=True).fill("3")
    page.keyboard.press("Enter")
    open_sidebar_section(page, "Tools")
    weather_checkbox = page.locator(".stSidebar").get_by_role("checkbox", name="weather")
    expect(weather_checkbox).to_be_checked()
    page.locator(".stSidebar").get_by_text("weather", exact=True).click()
    expect(weather_checkbox).not_to_be_checked()
    open_sidebar_section(page, "Connection")
    click_button(page, "Test connection")
    expect(page.locator(".stSidebar .stAlert")).to_contain_text("scripted")
    page.reload()
    expect(page.get_by_label("Max iterations", exact=True)).to_have_value("3")
    submit_question(page, "Hello?")
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Hello.")
    tool_names = [tool["function"]["name"] for request in model.requests for tool in request.get("tools", [])]
    assert "calculator" in tool_names and not {"weather", "sql", "documents", "send_message"} & set(
        tool_names
    )


def test_majority_vote_column_uses_its_model_override(app, model, page):
    model.script = reply_by_step("Paris.", without_tools="Thinking.\nAnswer: Paris")
    page.set_viewport_size({"width": 1440, "height": 1600})  # A scroll would close the dropdown.
    page.goto(app.start().url)
    page.get_by_text("Columns to compare").click()
    select_option(page, "Column 3", "Majority vote")
    page.get_by_role("combobox", name="Model for column 3").fill("other")
    page.keyboard.press("Enter")
    page.get_by_text("Columns to compare").click()
    expect(page.get_by_role("combobox", name="Column 3", exact=True)).to_have_count(0)
    submit_question(page, "Capital of France?")
    expect(find_card(page, "Majority vote").get_by_role("group", name="Tally")).to_have_text("Paris5 of 5")
    assert sorted(request["model"] for request in model.requests) == ["other"] * 5 + ["scripted"] * 2


def test_chat_history_supports_search_open_rename_and_delete(app, model, page):
    model.script = lambda request: f"About {request['messages'][-1]['content'].split()[0]}."
    page.goto(app.start().url)
    for topic in ("Otters", "Volcanoes"):
        submit_question(page, f"{topic} please")
        expect_answer(find_card(page, "Agent (ReAct)"), f"About {topic}.")
        click_button(page, "New chat")
        expect(page.get_by_text("Try a question")).to_be_visible()
    page.get_by_placeholder("Search chats").press_sequentially("otter")
    expect(page.get_by_role("button", name="Volcanoes")).to_have_count(0)
    click_button(page, "Otters please")
    expect_answer(find_card(page, "Model alone"), "About Otters.")
    click_button(page, "Rename")
    page.get_by_label("Title").fill("Otter facts")
    click_button(page, "Save")
    expect(page.get_by_role("button", name="Otter facts")).to_be_visible()
    chat_url = page.url
    click_button(page.locator(".stSidebar"), "Delete")
    click_button(page, "Delete for good")
    expect(page.get_by_text("No chat holds those words.")).to_be_visible()
    page.goto(chat_url)
    expect(page.get_by_text("chat was not found")).to_be_visible()


def test_long_chat_hides_older_questions_until_requested(app, model, page):
    model.script = reply_by_step(MULTIPLY_REPLY, "It is 56,154.")
    page.goto(app.start().url)
    for index in range(8):
        submit_question(page, f"Question {index}")
        expect(page.locator(".tl-turn:not(.tl-live)").last).to_contain_text(f"Question {index}")
    expect(page.locator(".tl-question")).to_have_text([f"Question {index}" for index in range(2, 8)])
    expect(page.locator(".tl-question").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".tl-question").nth(4)).not_to_be_in_viewport()
    click_button(page, "Show earlier questions")
    expect(page.locator(".tl-question")).to_have_count(8)


def test_attachments_are_cited_by_the_agent_and_hidden_from_the_baseline(app, model, page):
    sql_reply = make_tool_reply("sql", query="SELECT region, count(*) AS sales FROM sales GROUP BY 1")
    model.script = reply_by_step(make_tool_reply("documents", query="bonus"), sql_reply, "See above.")
    page.goto(app.start().url)
    attach_files(page, [ROOT / "examples/handbook.md", ROOT / "examples/sales.csv"])
    submit_question(page, "What is the bonus?")
    agent_card = find_card(page, "Agent (ReAct)")
    expect(agent_card.locator(".tl-answer")).to_have_text("See above.")
    expect(agent_card).to_contain_text("handbook.md, part")
    expect(find_folded_line(agent_card, "Queried sales.csv")).to_be_visible()
    expect(agent_card.get_by_role("img", name="Bar chart of sales by region")).to_be_visible()
    expect(page.get_by_text("The model alone is told nothing of them.")).to_be_visible()
    [baseline_request] = (request for request in model.requests if "tools" not in request)
    assert "handbook" not in json.dumps(baseline_request)


def test_corrupt_attachment_shows_an_error_and_keeps_the_question(app, page):
    page.goto(app.start().url)
    submit_question(page, "Hello?")
    wait_for_finished_turns(page, 1)
    corrupt_pdf = {"name": "bad.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.7 truncated"}
    page.locator(".stChatInput input[type=file]").set_input_files(corrupt_pdf)
    expect(page.get_by_role("button", name="Send message")).to_be_enabled()
    submit_question(page, "And this?")
    expect(page.locator(".stAlert")).to_contain_text("damaged")
    expect(page.get_by_placeholder("Ask a question")).to_have_value("And this?")
