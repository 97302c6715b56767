"""An assistant from its creation to a colleague's presentation, in Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from agent.runtime.assistants import library
from tests.support.assistants import FILES, get_system_prompt
from tests.support.browsing import (
    attach_files,
    click_button,
    expect_unobscured,
    find_card,
    find_folded_line,
    select_option,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.shared import require_shared_path
from tests.support.support_desk import ATTACHMENT_NAMES, load_runs, reply_from_runs

INSTRUCTIONS = "You are Acme's support desk.\n\n- Cite the **handbook**."


def select_menu_item(page, name):
    click_button(page, "Assistants")
    page.get_by_role("menuitem", name=name).click()
    return page.get_by_role("dialog")


def download_file(page, button_name, path):
    with page.expect_download() as download:
        click_button(page, button_name)
    download.value.save_as(path)


def test_assistant_is_built_rehearsed_exported_presented_and_asked(app, create_app, page, model, tmp_path):
    case_directory = require_shared_path("cases/support")
    new_run, *prepared_runs = load_runs(case_directory)[:4]
    model.script = reply_from_runs([new_run, *prepared_runs])
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(app.start().url)

    click_button(page, "Make your own")
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("textbox", name="Name").fill("Acme desk")
    dialog.get_by_role("textbox", name="Instructions").fill(INSTRUCTIONS)
    dialog.get_by_role("textbox", name="Prepared").fill("\n".join(run["question"] for run in prepared_runs))
    dialog.locator("input[type=file]").set_input_files([case_directory / name for name in ATTACHMENT_NAMES])
    expect(dialog.get_by_role("button", name="Remove orders.csv")).to_be_visible()
    click_button(dialog, "Save")
    click_button(page, "Rehearse")
    click_button(page, "Ask these questions")
    wait_for_finished_turns(page, 3)
    click_button(page, "Keep as recordings")
    click_button(page, "Save recordings")
    expect(page.get_by_role("button", name="Present 3 recordings")).to_be_visible()
    select_menu_item(page, "Export")
    download_file(page, "(zip)", tmp_path / "acme.zip")
    download_file(page, "(HTML)", tmp_path / "acme.html")
    assert (tmp_path / "acme.html").read_text("utf-8").count('class="tl-question"') == 3
    app.kill()

    model.requests.clear()
    colleague_app = create_app(tmp_path / "colleague.log")
    # An empty variable counts as unset. The cache directory has no built-in model.
    variables = dict.fromkeys(model.variables, "") | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    page.goto(colleague_app.start(THOUGHTLINE_HOME=str(tmp_path / "colleague"), **variables).url)
    click_button(page, "Import one")
    dialog.locator("input[type=file]").set_input_files(tmp_path / "acme.zip")
    expect(dialog).to_contain_text("Cite the **handbook**.")
    dialog.get_by_role("button", name="Import", exact=True).click()
    present_by_keyboard(page, [run["question"] for run in prepared_runs])
    assert model.requests == []

    select_option(page, "Provider", "Compatible server")
    base_url_input = page.get_by_role("textbox", name="Base URL")
    base_url_input.fill(model.variables["THOUGHTLINE_BASE_URL"])
    base_url_input.press("Enter")
    click_button(page, "Test connection")
    expect(page.get_by_role("combobox", name="Model", exact=True)).to_have_value("scripted")
    click_button(page, "Files pasted in")
    expect(page.get_by_role("button", name="Files pasted in")).to_have_count(0)
    submit_question(page, new_run["question"])
    wait_for_finished_turns(page, 1)
    agent_card = find_card(page, "Agent (ReAct)")
    expect(find_folded_line(agent_card, "Maria Lopez")).to_be_visible()
    expect(find_folded_line(agent_card, "Late deliveries: If")).to_be_visible()
    expect_unobscured(page.locator(".tl-card, .tl-usage-note"))
    assert {INSTRUCTIONS in get_system_prompt(request) for request in model.requests} == {True}

    page.get_by_role("group", name="Prepared questions").get_by_role("button").last.click()
    wait_for_finished_turns(page, 2)
    expect(page.get_by_role("heading", name="Acme desk")).to_be_in_viewport()


def present_by_keyboard(page, questions):
    button = page.get_by_role("button", name="Present 3 recordings")
    expect(button).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    for _ in range(80):
        page.keyboard.press("Tab")
        if button.evaluate("element => element === document.activeElement"):
            break
    page.keyboard.press("Enter")
    slides = page.locator(".tl-slides")
    for question in questions:
        expect(slides.locator(".tl-question")).to_have_text(question)
        expect(slides.locator(".tl-recording-label")).to_contain_text("Recording · scripted, ")
        while not slides.locator(".tl-answer").count():
            previous_html = slides.inner_html()
            page.keyboard.press("ArrowRight")
            page.wait_for_function(
                "html => document.querySelector('.tl-slides').innerHTML !== html", arg=previous_html
            )
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Escape")
    expect(button).to_be_visible()


def test_chat_setup_is_saved_edited_duplicated_and_deleted(app, page, workspace):
    for name, text in FILES.items():
        Path(name).write_text(text)
    page.goto(app.start().url)
    attach_files(page, [Path(name).absolute() for name in FILES])
    submit_question(page, "Who ordered?")
    wait_for_finished_turns(page, 1)
    heading = page.locator(".tl-assistant-name")

    dialog = select_menu_item(page, "Save this set-up")
    click_button(dialog, "Save")
    expect(dialog).to_contain_text("The assistant has no name.")
    dialog.get_by_role("textbox", name="Name").fill("Desk")
    click_button(dialog, "Save")
    expect(heading).to_have_text("Desk")
    assistant = library.find_assistant(workspace, "desk")
    assert {name: path.read_text() for name, path in assistant.locate_files().items()} == FILES
    assert (assistant.definition.questions, assistant.definition.max_steps) == (("Who ordered?",), 10)

    select_menu_item(page, "Edit").get_by_role("textbox", name="Name").fill("<b>Shop</b> *desk*")
    click_button(dialog, "Save")
    expect(heading).to_have_text("<b>Shop</b> *desk*")
    expect(page.get_by_role("combobox", name="Assistant", exact=True)).to_have_value("<b>Shop</b> *desk*")
    select_menu_item(page, "Duplicate")
    expect(heading).to_have_text("<b>Shop</b> *desk* (2)")
    click_button(select_menu_item(page, "Delete"), "Delete for good")
    expect(heading).to_have_count(0)
    assert [item.id for item in library.list_assistants(workspace).values() if item.origin == "own"] == [
        "desk"
    ]
