"""Queued questions, Retry, What if and a scoreboard's Resume, and which model each of them uses."""

import threading

from playwright.sync_api import expect

from agent.settings import load_settings
from agent.workspace import Workspace
from tests.support.app import find_free_port
from tests.support.browsing import (
    click_button,
    expect_answer,
    find_card,
    open_sidebar_section,
    select_option,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order

ADD_REPLY = make_tool_reply("calculator", expression="1+1")


def test_follow_up_question_is_queued_until_the_previous_answer(app, model, page):
    unblock_event = threading.Event()
    model.script = lambda request: (
        unblock_event.wait(60) and reply_by_step("First answer.", without_tools="Alone.")(request)
    )
    page.goto(app.start().url)
    submit_question(page, "First?")
    expect(find_card(page, "Agent (ReAct)")).to_contain_text(f"scripted at {model.url}/v1")
    submit_question(page, "Second?")
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Queued until the question above has its answer")
    unblock_event.set()
    expect(page.locator(".tl-answer")).to_have_text(["First answer.", "Alone."] * 2, use_inner_text=True)
    assert {request["messages"][2]["content"] for request in model.requests[2:]} == {
        "First answer.",
        "Alone.",
    }


def test_retry_uses_the_sidebar_model(app, model, page):
    page.goto(app.start().url)
    submit_question(page, "First?")
    wait_for_finished_turns(page, 1)
    model.script = reply_by_step(ADD_REPLY, Response({}, 401), without_tools=Response({}, 401))
    submit_question(page, "Second?")
    expect(page.get_by_role("button", name="Retry")).to_have_count(2)
    model.script = reply_in_order("Recovered.")
    open_sidebar_section(page, "Columns to compare")
    page.get_by_text("Show Model alone beside it").click()
    select_option(page, "Model", "other")
    for title in ("Model alone", "Agent (ReAct)"):
        click_button(find_card(page, title), "Retry")
        expect_answer(find_card(page, title), "Recovered.")
        assert model.requests[-1]["model"] == "other"
    expect(find_card(page, "Agent (ReAct)").locator(".tl-model")).to_contain_text("/v1, then other")


def test_what_if_on_a_recording_defaults_to_the_sidebar_model(app, model, page):
    page.goto(f"{app.start().url}/?replay=1-arithmetic")
    click_button(page, "Open as a chat")
    click_button(page, "What if…")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("radio", name="The sidebar's: scripted")).to_be_checked()
    expect(dialog).to_contain_text("The original's: SmolLM2")
    dialog.get_by_role("textbox", name="Observation").fill("999")
    click_button(dialog, "Run from here")
    expect(find_card(page, "What if step 1 saw “999” instead of “5250263”")).to_contain_text("Hello.")


def test_scoreboard_resumes_at_corrected_base_url_and_is_deleted_while_running(app, model, page):
    page.goto(f"{app.start(THOUGHTLINE_BASE_URL=f'http://127.0.0.1:{find_free_port()}/v1').url}/scoreboard")
    click_button(page, "Start scoring")
    expect(page.get_by_text("not connect").first).to_be_visible()
    unblock_event = threading.Event()
    model.script = lambda _: (len(model.requests) < 6 or unblock_event.wait(60)) and "Canberra"
    open_sidebar_section(page, "Connection")
    page.get_by_label("Base URL", exact=True).fill(f"{model.url}/v1")
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Ask the rest at the sidebar's base URL, {model.url}/v1")).to_be_visible()
    page.get_by_role("button", name="Resume").or_(page.get_by_role("button", name="Retry the errors")).click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()

    other_page = page.context.new_page()
    other_page.goto(page.url)
    other_page.get_by_role("tab", name="Answers").click()
    expect(other_page.get_by_text("Only where they disagree")).to_be_visible()
    assert model.requests
    click_button(page, "Delete")
    click_button(page, "Delete for good")
    unblock_event.set()
    expect(page.get_by_role("button", name="Start scoring")).to_be_visible()
    expect(other_page.get_by_text("scoreboard was not found")).to_be_visible()
    with Workspace(load_settings()).store.database.open_read_connection() as connection:
        assert connection.exec_driver_sql("SELECT kind FROM records WHERE kind != 'preferences'").all() == []
