"""Playwright actions and locators for the app's pages."""

import time

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

LAYOUT_TIMEOUT_SECONDS = 10


def submit_question(page, question):
    chat_input = page.get_by_placeholder("Ask a question")
    chat_input.fill(question)
    chat_input.press("Enter")


def click_button(container, name):
    container.get_by_role("button", name=name).first.click()


def open_sidebar_section(page, title):
    """Expand the sidebar's section `title` unless it is expanded, and wait for its widgets."""
    section = page.locator(".stSidebar details").filter(
        has=page.locator("summary").get_by_text(title, exact=True)
    )
    if not section.evaluate("element => element.open"):
        section.locator("summary").click()
    expect(section.locator(".stElementContainer").first).to_be_visible()
    page.wait_for_function("!document.querySelector('.stSidebar').getAnimations({subtree: true}).length")


def select_option(page, label, option):
    """Select `option` in the combobox `label`. Retry, since an expander's animation closes the dropdown."""
    for remaining_attempts in reversed(range(10)):
        combobox = page.get_by_role("combobox", name=label, exact=True)
        combobox.click()
        combobox.fill(option)
        try:
            page.get_by_role("option", name=option).click(timeout=3_000)
            break
        except PlaywrightTimeoutError:
            if not remaining_attempts:
                raise
            combobox.blur()


def find_card(page, title):
    """Return a locator for the last run card whose heading is `title`."""
    return page.locator(".tl-card").filter(has=page.get_by_role("heading", name=title, exact=True)).last


def expect_answer(card, text):
    """Assert the visible text of the answer in `card`, which excludes its tooltips."""
    card.page.mouse.move(0, 0)
    expect(card.locator(".tl-answer")).to_have_text(text, use_inner_text=True)


def wait_for_finished_turns(page, turn_count):
    expect(page.locator(".tl-turn:not(.tl-live)")).to_have_count(turn_count)


def find_folded_line(container, text):
    """Return a locator for the lines of folded steps that contain `text`."""
    return container.locator(".tl-line", has_text=text)


def attach_files(page, paths):
    page.locator(".stChatInput input[type=file]").set_input_files(paths)
    expect(page.get_by_role("button", name="Send message")).to_be_enabled()


def expect_unobscured(locator):
    """Assert that each match is wholly inside the viewport, and not under the top bar or the chat input."""
    expect(locator.first).to_be_visible()
    script = """elements => elements.filter(element => {
      const {top, bottom, left, right} = element.getBoundingClientRect();
      const topBar = document.querySelector('.stAppHeader')?.getBoundingClientRect().bottom ?? 0;
      const bottomBar = document.querySelector('.stBottom')?.getBoundingClientRect().top ?? innerHeight;
      return top === bottom || top < topBar - 1 || bottom > bottomBar + 1 || left < 0 || right > innerWidth;
    }).map(element => element.className + ': ' + element.textContent.slice(0, 40))"""
    deadline = time.monotonic() + LAYOUT_TIMEOUT_SECONDS
    while (obscured_elements := locator.evaluate_all(script)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert obscured_elements == []
