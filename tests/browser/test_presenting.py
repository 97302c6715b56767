"""The presenter view and replays."""

from playwright.sync_api import expect

from components.pages.chat.recordings import load_recordings
from tests.support.browsing import (
    attach_files,
    click_button,
    expect_unobscured,
    open_sidebar_section,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.long_run import ATTACHMENT_PATHS, LONG_RUN
from tests.support.scripted import make_tool_reply, reply_by_step
from tests.support.support_desk import reply_from_runs

FONT_SIZES_SCRIPT = "elements => elements.map(element => parseFloat(getComputedStyle(element).fontSize))"


def find_slide_rows(page):
    return page.locator(".tl-fold[open] > .tl-inside > .tl-row")


def test_stored_chat_is_presented_one_beat_per_key(app, model, page):
    model.script = reply_from_runs([LONG_RUN])
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(app.start().url)
    attach_files(page, ATTACHMENT_PATHS)
    for turn_count in (1, 2):
        submit_question(page, f"{turn_count}. {LONG_RUN['question']}")
        wait_for_finished_turns(page, turn_count)
    request_count = len(model.requests)
    sized_elements = page.locator(".tl-turn").last.locator(".tl-question, h3, .tl-label, .tl-answer td, code")
    normal_sizes = sized_elements.evaluate_all(FONT_SIZES_SCRIPT)

    click_button(page, "Present")
    expect(page.get_by_text("Question 2 of 2")).to_be_visible()
    expect(page.get_by_role("button", name="New chat")).to_be_hidden()
    expect(page.locator(".tl-step, .tl-answer")).to_have_count(0)
    for key, phase in (("ArrowRight", "Thought"), ("Space", "Action"), ("PageDown", "Observation")):
        page.keyboard.press(key)
        expect(find_slide_rows(page).last.locator(".tl-label")).to_have_text(phase)
        expect_unobscured(find_slide_rows(page).last.or_(page.locator(".tl-question")))
    for _ in range(7):
        page.keyboard.press("ArrowRight")
    expect(page.locator(".tl-answer")).to_have_count(2)
    expect_unobscured(page.locator(".tl-question, .tl-line.tl-action, .tl-answer, .tl-conflicts"))
    sizes = zip(sized_elements.evaluate_all(FONT_SIZES_SCRIPT), normal_sizes, strict=True)
    [scale] = {round(size / normal_size, 2) for size, normal_size in sizes}
    assert scale > 1.2

    for _ in range(11):
        page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("Question 1 of 2")).to_be_visible()
    expect(page.locator(".tl-answer")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="New chat")).to_be_visible()
    wait_for_finished_turns(page, 2)

    click_button(page.locator(".tl-turn").last, "Replay")
    for speed in ("1×", "2×"):
        click_button(page, f"Speed {speed}")
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    expect(page.locator(".tl-question")).to_contain_text("2. What bonus")
    assert len(model.requests) == request_count


def test_live_presentation_rests_on_the_observation_and_stops_a_paused_run(app, model, page):
    replies = [make_tool_reply("calculator", expression=expression) for expression in ("6*7", "42+1")]
    model.script = reply_by_step(*replies, "It is 43.")
    page.goto(app.start().url)
    open_sidebar_section(page, "Advanced")
    page.get_by_text("Step by step").click()
    expect(page.get_by_role("switch", name="Step by step")).to_be_checked()
    click_button(page, "Present")
    expect(page.get_by_role("button", name="New chat")).to_be_hidden()
    submit_question(page, "Go slowly.")
    expect(page.get_by_role("button", name="Next step")).to_be_visible()
    for phase in ("Thought", "Action", "Observation"):
        page.keyboard.press("ArrowRight")
        expect(find_slide_rows(page).last.locator(".tl-label")).to_have_text(phase)
    expect(page.get_by_role("button", name="Next step")).to_be_visible()  # The run is at its second step.
    expect(page.locator(".tl-step")).to_have_count(1)
    click_button(page, "Stop")
    wait_for_finished_turns(page, 1)
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()


def test_first_recording_explains_each_phase_and_opens_as_a_chat(app, model, page):
    page.goto(app.start().url)
    expect(page.get_by_text("Real runs of SmolLM2")).to_be_visible()
    click_button(page, next(iter(load_recordings().values())).title)
    click_button(page, "Pause")
    click_button(page, "Back")
    for phase in ("Thought", "Action", "Observation"):
        click_button(page, "Next")
        expect(page.locator(".tl-explanation > b")).to_have_text(phase)
        expect_unobscured(page.locator(".tl-explanation"))
    click_button(page, "Open as a chat")
    expect(page.get_by_role("button", name="Details")).to_have_count(2)
    assert model.requests == []
