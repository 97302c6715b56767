"""What a turn with long Markdown shows inside the viewport of a projector, a tablet and a phone."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browsing import (
    attach_files,
    expect_unobscured,
    find_card,
    find_folded_line,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.chatting import ask_and_wait
from tests.support.http import Response
from tests.support.long_run import ATTACHMENT_PATHS, CODE, LONG_RUN
from tests.support.scripted import SSE_HEADERS, make_tool_reply, reply_by_step
from tests.support.support_desk import reply_from_runs

PROJECTOR, TABLET, PHONE = (
    {"width": width, "height": height} for width, height in ((1280, 720), (1024, 768), (390, 844))
)
OVERFLOW_SCRIPT = """() => [...document.querySelectorAll('.tl-turn, .tl-card, .tl-card > *, .tl-card button')]
  .filter(element => element.getBoundingClientRect().right > innerWidth).length"""


@pytest.fixture
def page(browser):
    with browser.new_context(
        viewport=PROJECTOR, has_touch=True, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        yield context.new_page()


@pytest.fixture
def agent_card(app, model, page):
    """The card of a finished three-step run, which is the chat's second turn."""
    model.script = reply_from_runs([LONG_RUN])
    page.goto(app.start().url)
    attach_files(page, ATTACHMENT_PATHS)
    for turn_count in (1, 2):
        submit_question(page, LONG_RUN["question"])
        wait_for_finished_turns(page, turn_count)
    return find_card(page, "Agent (ReAct)")


def test_finished_turn_fits_each_screen_and_rests_at_its_question(page, agent_card):
    turn = page.locator(".tl-turn").last
    for viewport in (PROJECTOR, TABLET):
        page.set_viewport_size(viewport)
        expect(agent_card.locator(".tl-line")).to_have_count(9)
        expect_unobscured(turn.locator(".tl-question, h3, .tl-line, .tl-answer, .tl-footer, .tl-conflicts"))
        expect_unobscured(agent_card.get_by_role("button", name="What if"))
        expect(turn.locator(".tl-answer-label")).to_have_text(["Answer", "Answer"])
        assert len({answer.bounding_box()["y"] for answer in turn.locator(".tl-answer").all()}) == 1
        assert page.evaluate(OVERFLOW_SCRIPT) == 0
    expect(turn.locator(".tl-conflicts")).to_contain_text("says 45 days where Model alone says 30 days")
    expect(agent_card.locator(".tl-unfound, .tl-flag")).to_have_count(0)

    page.set_viewport_size(PHONE)
    page.reload()
    expect(turn.locator(".tl-tab")).to_have_text(["Agent (ReAct)", "Model alone"])
    expect_unobscured(turn.locator(".tl-question, .tl-tab"))
    expect_unobscured(agent_card.locator(".tl-line, .tl-answer"))
    assert page.evaluate(OVERFLOW_SCRIPT) == 0
    agent_card.get_by_role("link", name="$443.88").first.tap()
    expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=1)
    expect(page.locator(".tl-fold[open]")).to_have_count(0)
    turn.get_by_role("button", name="Model alone").tap()
    expect(turn.locator(".tl-card:visible h3")).to_have_text("Model alone")


def test_turn_works_by_keyboard_and_has_no_serious_accessibility_violations(page, agent_card):
    closing_line = agent_card.get_by_text("draft the note to payroll")
    expect(closing_line).not_to_be_in_viewport()
    agent_card.get_by_role("button", name="Show all").press("Enter")
    closing_line.scroll_into_view_if_needed()
    expect_unobscured(closing_line)
    expect(agent_card.locator(".tl-answer mfrac")).to_be_visible()
    for button, expected_text in (("[data-copy-code]", CODE), ("[data-copy]", LONG_RUN["answer"])):
        agent_card.locator(f".tl-outcome {button}").press("Enter")
        expect(agent_card.locator(f".tl-outcome {button}")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()").strip() == expected_text.strip()
    agent_card.locator("summary").first.press("Enter")
    expect(agent_card.locator(".tl-fold[open]")).to_have_count(1)
    expect(agent_card.locator(".tl-fold[open] td mark")).to_contain_text(["11097"])

    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        page.reload()
        agent_card.get_by_role("button", name="Open all").press("Enter")
        expect(agent_card.locator(".tl-fold[open]")).to_have_count(3)
        violations = Axe().run(page).response["violations"]
        assert [
            (violation["id"], node["html"][:200])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ] == []


def test_live_run_keeps_question_titles_and_newest_words_in_view(app, model, page):
    word_gate = threading.Semaphore(0)

    def generate_answer():
        for text in ("It begins here. ", "More words follow. " * 400 + "It ends here."):
            yield f'data: {{"choices": [{{"delta": {{"content": "{text}"}}}}]}}\n\n'
            word_gate.acquire(timeout=60)
        yield 'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'

    step_replies = [make_tool_reply("calculator", expression=f"{index}+1") for index in range(8)]
    model.script = reply_by_step(*step_replies, Response(generate_answer(), 200, SSE_HEADERS))
    page.goto(app.start().url)
    submit_question(page, "Count to eight.")
    agent_card = find_card(page, "Agent (ReAct)")
    expect(agent_card.locator(".tl-streaming")).to_have_text("WritingIt begins here.")
    expect_unobscured(page.locator(".tl-question, h3, .tl-head .tl-loop, .tl-streaming, .tl-group > summary"))
    expect(find_folded_line(agent_card, "5 more steps")).to_be_visible()

    word_gate.release()
    expect(agent_card.locator(".tl-answer")).to_contain_text("It ends here.")
    expect(agent_card.locator(".tl-streaming")).to_have_count(0)
    page.wait_for_function(
        "answer => answer.scrollTop && answer.scrollTop + answer.clientHeight > answer.scrollHeight - 2",
        arg=agent_card.locator(".tl-answer").element_handle(),
    )
    expect_unobscured(page.locator(".tl-question, h3, .tl-answer"))
    find_folded_line(agent_card, "5 more steps").click()
    page.mouse.wheel(0, 250)
    expect(find_folded_line(agent_card, "Calculated 0+1")).not_to_be_in_viewport()
    expect_unobscured(page.locator(".tl-question, h3"))

    word_gate.release()
    expect(agent_card.locator(".tl-answer-label")).to_have_text("Answer")
    expect(agent_card.locator(".tl-answer")).to_have_js_property("scrollTop", 0)


def test_three_columns_stack_before_they_get_cramped(app, model, page, workspace):
    model.script = reply_by_step(
        make_tool_reply("calculator", expression="1+1"), "2", without_tools="So.\nAnswer: 2"
    )
    chat_id = workspace.store.create_chat(workspace.owner, "Three columns")
    ask_and_wait(workspace, chat_id, "What is 1+1?", "direct,react,cot-sc")
    page.goto(f"{app.start().url}/?chat={chat_id}")
    wait_for_finished_turns(page, 1)
    for width, expected_row_count in ((1920, 1), (1024, 2)):
        page.set_viewport_size({"width": width, "height": 768})
        boxes = [card.bounding_box() for card in page.locator(".tl-card").all()]
        assert len({box["y"] for box in boxes}) == expected_row_count
        assert min(box["width"] for box in boxes) > 300
    page.set_viewport_size(PHONE)
    page.reload()
    expect(page.locator(".tl-tab")).to_have_text(["Agent (ReAct)", "Model alone", "Majority vote"])
    expect(page.locator(".tl-card:visible h3")).to_have_text("Agent (ReAct)")
