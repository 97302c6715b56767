"""Widget state is scoped to its item, drafts persist, and tabs do not overwrite each other's settings."""

import threading
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from agent.attachments import attach_file, list_attachments
from agent.evaluation.scoreboard import list_scoreboards
from agent.settings import load_settings
from agent.toolbox import registry
from agent.toolbox.generated import read_generated_tool, save_generated_tool
from agent.workspace import Workspace
from components.pages.chat.recordings import load_recordings
from components.session.sidebar_state import PREFERENCES_KIND
from tests.support import chatting
from tests.support.app import AppProcess
from tests.support.browsing import (
    click_button,
    find_card,
    find_folded_line,
    select_option,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.http import Response, serve_http
from tests.support.mcp import write_mcp_config
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order, serve_scripted_model


@pytest.fixture(scope="module")
def shared_environment(tmp_path_factory):
    """One app, scripted model and home directory for the module, which saves an app start per test."""
    directory = tmp_path_factory.mktemp("widget-state")
    app = AppProcess(directory / "app.log")
    with serve_scripted_model() as model:
        yield app, model, directory
        app.kill()
    assert "Traceback" not in app.log_path.read_text(), app.log_path.read_text()


@pytest.fixture
def model(home, shared_environment, monkeypatch):
    """The module's scripted model, with the home directory that its tests share."""
    _, model, directory = shared_environment
    for name, value in {**model.variables, "THOUGHTLINE_HOME": str(directory)}.items():
        monkeypatch.setenv(name, value)
    model.script = reply_in_order("Hello.")
    model.requests.clear()
    return model


@pytest.fixture
def workspace(model):
    return Workspace(load_settings())


@pytest.fixture
def app(shared_environment, workspace):
    """The module's app, running, with the default sidebar."""
    app, _, _ = shared_environment
    for kind in (PREFERENCES_KIND, registry.TOOL_TOGGLE_KIND):
        workspace.get_records(kind).clear()
    return app if app.process else app.start()


@pytest.fixture
def page(browser):
    # The viewport is tall, since scrolling closes a dropdown.
    with browser.new_context(viewport={"width": 1440, "height": 1800}, reduced_motion="reduce") as context:
        yield context.new_page()


def wait_until_idle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def open_page(page, name, expected_text):
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text(expected_text)).to_be_visible()
    wait_until_idle(page)


def get_field(page, label):
    # A replaced field stays after its successor until the rerun ends, and two matches fail without a retry.
    return page.get_by_label(label, exact=True).and_(page.locator("input, textarea")).first


def enter_value(page, label, value):
    get_field(page, label).fill(value)
    get_field(page, label).press("Enter")


def make_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def type_into_cell(page, row_index, text):
    page.get_by_test_id("stDataFrame").click(position={"x": 200, "y": 50 + 35 * row_index}, delay=100)
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill(text)


def open_tab(page, url, *sections):
    page.goto(url)
    for section in sections:
        page.locator(".stSidebar").get_by_text(section, exact=True).click()
        wait_until_idle(page)
    return page


def test_tool_editor_does_not_reuse_another_tools_state(app, page, workspace):
    sources = {
        name: f"def {name}(text: str) -> str:\n    return text.{name}()" for name in ("lower", "upper")
    }
    for name, source in sources.items():
        save_generated_tool(workspace, name, "Changes the case.", source)
    page.goto(f"{app.url}/tools")
    dialog = page.get_by_role("dialog")

    def open_editor(name):
        click_button(page.locator(f".st-key-tool-card-{name}"), "Code")
        dialog.get_by_role("tab", name="Edit").click()

    open_editor("lower")
    get_field(dialog, "Description").fill("An unsaved edit.")
    click_button(dialog, "Close")
    open_editor("upper")
    click_button(dialog, "Save")
    expect(dialog).to_have_count(0)
    saved_tool = read_generated_tool(workspace, "upper")
    assert (saved_tool.description, saved_tool.code) == ("Changes the case.", sources["upper"])


def test_attachment_popover_closes_after_removal(app, page, workspace):
    chat_id = workspace.store.create_chat(workspace.owner, "Two files")
    directory = workspace.store.get_files_directory(chat_id)
    for name in ("first.txt", "second.txt"):
        attach_file(directory, name, name.encode())
    page.goto(f"{app.url}/?chat={chat_id}")
    click_button(page, "first.txt")
    click_button(page, "Remove")
    expect(page.get_by_role("button", name="first.txt")).to_have_count(0)
    expect(page.get_by_role("button", name="second.txt")).to_have_attribute("aria-expanded", "false")
    assert [file.name for file in list_attachments(directory)] == ["second.txt"]


def test_mcp_server_popover_closes_after_removal(app, page, workspace):
    disabled_entry = {"command": "unused", "disabled": True}
    write_mcp_config(workspace.settings.home, first=disabled_entry, second=disabled_entry)
    page.goto(f"{app.url}/tools")
    click_button(page.locator(".st-key-server-first"), "Remove")
    click_button(page, "Remove it from mcp.json")
    expect(page.locator(".st-key-server-first")).to_have_count(0)
    expect(page.get_by_role("button", name="Remove it from mcp.json")).to_have_count(0)


def test_model_list_is_scoped_to_its_base_url(app, page, model, workspace):
    with serve_http(lambda _: Response({"data": [{"id": "listed-a"}, {"id": "listed-b"}]})) as other_server:
        configured_model = asdict(workspace.settings.resolve_model())
        workspace.get_records(PREFERENCES_KIND)["sidebar"] = {
            "configured": configured_model | {"max_steps": workspace.settings.max_steps},
            "models": {"compatible": configured_model | {"model": "", "base_url": f"{other_server.url}/v1"}},
        }
        page.goto(app.url)
        click_button(page, "Test connection")
        expect(get_field(page, "Model")).to_have_value("listed-a")
        wait_until_idle(page)
    enter_value(page, "Base URL", "")
    expect(get_field(page, "Base URL")).to_have_value(f"{model.url}/v1")
    wait_until_idle(page)
    get_field(page, "Model").click()
    expect(page.get_by_role("option")).to_have_text(["listed-a"])


def test_expanded_steps_are_scoped_to_their_chat_after_back_navigation(app, page, model, workspace):
    model.script = reply_by_step(make_tool_reply("calculator", expression="2+2"), "4")
    for title in ("Otters", "Volcanoes"):
        chat_id = workspace.store.create_chat(workspace.owner, title)
        for index in range(3):
            chatting.ask_and_wait(workspace, chat_id, f"{title} {index}", "react")
    page.goto(f"{app.url}/?chat={chat_id}")
    click_button(page, "Otters")
    expect(page.locator(".tl-question").first).to_have_text("Otters 0")
    find_folded_line(page, "Calculated 2+2").first.click()
    expect(page.locator(".tl-fold[open]")).to_have_count(1)
    page.go_back()
    expect(page.locator(".tl-question").first).to_have_text("Volcanoes 0")
    expect(page.locator(".tl-fold[open]")).to_have_count(0)


def test_draft_question_persists_until_submitted(app, page, model):
    unblock_event = threading.Event()
    model.script = lambda _: unblock_event.wait(60) and "Finished."
    page.goto(app.url)
    chat_input = page.get_by_placeholder("Ask a question")

    def expect_draft():
        expect(chat_input).to_have_value("Half a question")
        expect(page.get_by_test_id("stFileChipName")).to_have_text(["kept.txt"])

    submit_question(page, "A first question")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    chat_input.fill("Half a question")
    files = [make_file("kept.txt", "Kept."), make_file("removed.txt", "Removed.")]
    page.locator(".stChatInput input[type=file]").set_input_files(files)
    click_button(page, "Remove removed.txt")
    unblock_event.set()
    wait_for_finished_turns(page, 1)
    expect_draft()
    click_button(page, "Present")
    click_button(page, "Leave")
    expect(page.get_by_role("button", name="New chat")).to_be_visible()
    expect_draft()
    click_button(page, "Replay")
    expect(chat_input).to_have_count(0)
    click_button(page, "Close")
    expect_draft()
    open_page(page, "Memory", "Facts that the agent has saved")
    open_page(page, "Chat", "Try a question")
    expect_draft()

    click_button(page, "Send message")
    expect(page.locator(".tl-question")).to_have_text("Half a question")
    expect(page.locator(".stPopover")).to_contain_text("kept.txt")
    click_button(page, "New chat")
    click_button(page, next(iter(load_recordings().values())).title)
    expect(chat_input).to_have_count(0)
    click_button(page, "Close")
    expect(chat_input).to_have_value("")
    expect(page.get_by_test_id("stFileChipName")).to_have_count(0)


def test_draft_server_form_persists_across_navigation(app, page):
    page.goto(f"{app.url}/tools")
    page.get_by_text("Add a server").click()
    get_field(page, "Name").fill("drafted")
    get_field(page, "Command or address").fill("no-such-program")
    open_page(page, "Memory", "Facts that the agent has saved")
    open_page(page, "Tools", "Add a server")
    page.get_by_text("Add a server").click()
    expect(get_field(page, "Name")).to_have_value("drafted")
    click_button(page, "Add and connect")
    expect(page.locator(".st-key-server-drafted")).to_contain_text("no-such-program")
    expect(get_field(page, "Name")).to_have_value("")


def test_scoreboard_form_persists_across_sources_pages_and_scoreboards(app, page, model, workspace):
    answer_form_label = "What every strategy is told about the answer's form"
    page.goto(f"{app.url}/scoreboard")
    page.get_by_text("Type them").click()
    expect(page.get_by_role("button", name="Start scoring")).to_be_disabled()
    type_into_cell(page, 0, "First typed?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 question in 2 ways")).to_be_visible()
    page.get_by_text("Advanced").click()
    enter_value(page, answer_form_label, "One word.")
    enter_value(page, "Max iterations", "4")
    page.locator(".stExpander input[type=file]").set_input_files(make_file("notes.txt", "Some notes."))
    expect(page.get_by_text("notes.txt")).to_be_visible()
    select_option(page, "Column 2", "None")
    expect(page.get_by_text("1 question in 1 way")).to_be_visible()
    type_into_cell(page, 2, "Second typed?")  # The cell's editor is still open at the next click.

    page.get_by_text("Upload a file").click()
    expect(page.get_by_text("It needs a column named")).to_be_visible()
    questions_file = make_file("quiz.csv", "question,answer\nA?,1\nB?,2\nC?,3\n")
    page.locator("input[type=file]").first.set_input_files(questions_file)
    expect(page.get_by_text("3 questions in 1 way")).to_be_visible()
    page.get_by_text("Type them").click()
    expect(page.get_by_text("2 questions in 1 way")).to_be_visible()

    open_page(page, "Memory", "Facts that the agent has saved")
    open_page(page, "Scoreboard", "2 questions in 1 way")
    expect(page.locator("[role=grid]")).to_contain_text("Second typed?")
    click_button(page, "Start scoring")
    expect(page.get_by_text("These questions have no accepted answers")).to_be_visible()
    scoreboard = list_scoreboards(workspace)[0]
    assert (scoreboard.size, scoreboard.options.max_steps, scoreboard.options.answer_form) == (
        2,
        4,
        "One word.",
    )
    assert [file.name for file in list_attachments(workspace.store.get_files_directory(scoreboard.id))] == [
        "notes.txt"
    ]

    click_button(page, "New scoreboard")
    page.get_by_text("Upload a file").click()
    expect(page.get_by_text("3 questions in 1 way")).to_be_visible()
    expect(page.get_by_text("notes.txt")).to_have_count(0)
    click_button(page, "Remove")
    expect(page.get_by_role("button", name="Start scoring")).to_be_disabled()


def test_expanded_step_is_scoped_to_its_scoreboard_question(app, page, model):
    model.script = reply_by_step(make_tool_reply("calculator", "I should add.", expression="2+2"), "4")
    page.goto(f"{app.url}/scoreboard")
    page.get_by_text("Advanced").click()
    enter_value(page, "Then ask at most", "2")
    expect(page.get_by_text("2 questions in 2 ways")).to_be_visible()
    click_button(page, "Start scoring")
    expect(page.get_by_text("on 2 questions")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    page.get_by_role("tab", name="Answers").click()
    find_folded_line(page, "Calculated 2+2").click()
    expect(page.locator(".tl-fold[open]")).to_have_count(1)
    first_question = page.locator(".tl-question").text_content()
    enter_value(page, "Open question", "2")
    expect(page.locator(".tl-question")).not_to_have_text(first_question)
    expect(page.locator(".tl-fold[open]")).to_have_count(0)


def test_each_tab_saves_only_changed_settings_and_uses_displayed_values(app, page, model):
    first_tab = open_tab(page, app.url, "Columns to compare")
    second_tab = open_tab(page.context.new_page(), app.url, "Columns to compare", "Advanced")
    enter_value(first_tab, "Model", "first-model")
    enter_value(first_tab, "Max iterations", "3")
    select_option(first_tab, "Column 3", "Majority vote")
    expect(get_field(first_tab, "Model for column 3")).to_be_visible()
    enter_value(second_tab, "Max tokens", "77")
    enter_value(second_tab, "Model for column 2", "second-model")
    submit_question(second_tab, "Which model?")
    expect(find_card(second_tab, "Agent (ReAct)")).to_contain_text("Hello.")
    expect(find_card(second_tab, "Model alone")).to_contain_text("Hello.")
    expect(get_field(second_tab, "Model")).to_have_value("scripted")
    assert sorted(request["model"] for request in model.requests) == ["scripted", "second-model"]

    open_tab(first_tab, app.url, "Columns to compare", "Advanced")
    expected_values = {
        "Model": "first-model",
        "Max iterations": "3",
        "Max tokens": "77",
        "Model for column 2": "second-model",
        "Model for column 3": "The sidebar's model",
    }
    for label, value in expected_values.items():
        expect(get_field(first_tab, label)).to_have_value(value)
    enter_value(first_tab, "Max tokens", "")
    submit_question(first_tab, "With the default limit?")
    expect(find_card(first_tab, "Agent (ReAct)")).to_contain_text("Hello.")
    expect(get_field(first_tab, "Max tokens")).to_have_value("")


def test_tool_toggle_syncs_from_another_tab_on_focus(app, page, workspace):
    first_tab = open_tab(page, app.url, "Tools")
    checkbox = first_tab.get_by_role("checkbox", name="weather")
    expect(checkbox).to_be_checked()
    second_tab = open_tab(page.context.new_page(), f"{app.url}/tools")
    weather_card = second_tab.locator(".st-key-tool-card-weather")
    weather_card.get_by_text("weather", exact=True).click()
    expect(weather_card.get_by_text("Off", exact=True)).to_be_visible()
    first_tab.get_by_placeholder("Ask a question").click()
    expect(checkbox).not_to_be_checked()


def test_tool_toggle_shows_its_stored_value_during_a_run(app, page, model, workspace):
    unblock_event = threading.Event()
    model.script = lambda _: unblock_event.wait(60) and "Finished."
    open_tab(page, app.url, "Tools")
    submit_question(page, "A slow question")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    for index, is_enabled in enumerate((False, True)):
        page.locator(".stSidebar").get_by_text("weather", exact=True).first.click()
        # The chat list renders after the checkbox, so a new entry shows that the checkbox was rerendered.
        workspace.store.create_chat(workspace.owner, f"Marker {index}")
        enter_value(page, "Max iterations", str(index + 3))
        expect(page.get_by_role("button", name=f"Marker {index}")).to_be_visible()
        assert workspace.get_records(registry.TOOL_TOGGLE_KIND)["weather"] == {"on": is_enabled}
        expect(page.get_by_role("checkbox", name="weather").first).to_be_checked(checked=is_enabled)
    unblock_event.set()


def test_dismissed_dialog_discards_its_state_during_a_run(app, model, page):
    unblock_event = threading.Event()
    script = reply_by_step(make_tool_reply("calculator", expression="1+1"), "Two.")
    model.script = lambda request: (
        ("Wait." not in str(request["messages"]) or unblock_event.wait(60)) and script(request)
    )
    page.goto(app.url)
    submit_question(page, "Sum?")
    wait_for_finished_turns(page, 1)
    submit_question(page, "Wait.")
    for _ in range(2):
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        click_button(page, "Rename")
        title_input = page.get_by_role("dialog").get_by_role("textbox", name="Title")
        expect(title_input).to_have_value("Sum?")
        title_input.fill("Unsaved title")
        title_input.blur()
        click_button(page.get_by_role("dialog"), "Close")
        expect(page.get_by_role("dialog")).to_have_count(0)
    unblock_event.set()
    wait_for_finished_turns(page, 2)


def test_submitted_question_is_restored_after_server_restart(app, page):
    page.goto(app.url)
    expect(page.get_by_placeholder("Ask a question")).to_be_visible()
    wait_until_idle(page)
    app.kill()
    app_root = page.get_by_test_id("stApp")
    expect(app_root).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    app.start()
    expect(app_root).to_have_attribute("data-test-connection-state", "CONNECTED")
    submit_question(page, "Still there?")
    expect(page.get_by_placeholder("Ask a question")).to_have_value("Still there?")
    expect(page.get_by_role("alert")).to_contain_text("The connection was reset")
    click_button(page, "Send message")
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Hello.")
