"""What the sidebar shows without scrolling, which sections are expanded, and the product's name."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import open_sidebar_section, select_option

PROJECTOR_VIEWPORT = {"width": 1280, "height": 720}
PHONE_VIEWPORT = {"width": 390, "height": 720}
# The name is CSS-generated text, which no locator matches. Count the headers that show it on screen.
HAS_ONE_NAME_SCRIPT = """() => [...document.querySelectorAll('.stAppHeader, [data-testid=stSidebarHeader]')]
    .filter(header => {
        const style = getComputedStyle(header, '::before'), box = header.getBoundingClientRect();
        const element = document.elementFromPoint(box.left + 50, box.top + box.height / 2);
        return style.content === '"Thoughtline"' && parseFloat(style.width) > 80 && element === header;
    }).length === 1"""


@pytest.fixture
def hosted_app(app, model):
    """The app with a hosted provider that has a key. Its base URL is the scripted model's."""
    return app.start(THOUGHTLINE_PROVIDER="anthropic", THOUGHTLINE_API_KEY="configured-key")


def assert_name_is_visible(page):
    page.wait_for_function(HAS_ONE_NAME_SCRIPT)


def test_main_settings_and_three_other_chats_fit_projector(hosted_app, page, workspace):
    chat_ids = [workspace.store.create_chat("local", f"Chat {index}") for index in range(4)]
    page.set_viewport_size(PROJECTOR_VIEWPORT)
    page.goto(f"{hosted_app.url}/?chat={chat_ids[-1]}")
    sidebar = page.locator(".stSidebar")
    sidebar.get_by_role("button", name="Import a chat").wait_for()
    expect(sidebar.locator(".stSkeleton")).to_have_count(0)  # A placeholder is shorter than its widget.
    for locator in (
        *(sidebar.get_by_role("button", name=name) for name in ("New chat", "Chat 0", "Chat 1", "Chat 2")),
        *(sidebar.get_by_role("combobox", name=name, exact=True) for name in ("Provider", "Model")),
        sidebar.get_by_role("spinbutton", name="Max iterations"),
        sidebar.get_by_text("on: calculator"),
    ):
        expect(locator).to_be_in_viewport(ratio=1)
    expect(sidebar.get_by_role("button", name="Test connection")).to_have_count(0)


def test_connection_expands_for_missing_key_and_stays_expanded_after_typing(hosted_app, page):
    page.goto(hosted_app.url)
    key_input = page.get_by_role("textbox", name="API key")
    select_option(page, "Provider", "Gemini")
    expect(key_input).to_have_attribute("placeholder", "Paste your key")
    select_option(page, "Provider", "Anthropic")
    expect(key_input).to_have_count(0)
    select_option(page, "Provider", "Gemini")
    key_input.fill("typed-key")
    key_input.press("Enter")
    expect(page.get_by_role("button", name="Forget my key")).to_be_visible()
    page.reload()
    expect(page.get_by_placeholder("Search chats")).to_be_visible()
    expect(key_input).to_have_count(0)


def test_connection_that_user_expanded_stays_expanded_for_other_providers(hosted_app, page):
    page.goto(hosted_app.url)
    open_sidebar_section(page, "Connection")
    for provider, placeholder in (("Gemini", "Paste your key"), ("Anthropic", "Using the configured key")):
        select_option(page, "Provider", provider)
        expect(page.get_by_placeholder(placeholder)).to_be_visible()


def test_tool_switch_updates_summary_and_keeps_focus(app, page):
    page.goto(app.start(THOUGHTLINE_TOOLS="calculator,weather").url)
    expect(page.get_by_text("2 on: calculator, weather")).to_be_visible()
    open_sidebar_section(page, "Tools")
    checkbox = page.get_by_role("checkbox", name="weather")
    checkbox.press("Space")
    expect(page.get_by_text("1 on: calculator", exact=True)).to_be_visible()
    expect(checkbox).to_be_focused()


def test_every_page_shows_name_once(app, page, workspace):
    token = workspace.store.share_chat("local", workspace.store.create_chat("local", "Shared"))
    app.start()
    expected_texts = {
        "scoreboard": "Start scoring",
        "tools": "The actions that the agent can take",
        "memory": "Facts that the agent has saved",
        f"shared?link={token}": "A read-only view",
        "": "Try a question",
    }
    for viewport in (PHONE_VIEWPORT, PROJECTOR_VIEWPORT):
        page.set_viewport_size(viewport)
        for path, expected_text in expected_texts.items():
            page.goto(f"{app.url}/{path}")
            expect(page.get_by_text(expected_text)).to_be_visible()
            assert_name_is_visible(page)
    page.locator(".stSidebar").hover()
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    expect(page.get_by_test_id("stExpandSidebarButton")).to_be_visible()
    assert_name_is_visible(page)


def test_sign_in_page_shows_name(app, page, tmp_path):
    secrets_path = tmp_path / "secrets.toml"
    secrets_path.write_text('[auth]\ncookie_secret = "only this"')
    page.goto(app.start(THOUGHTLINE_SHARED="true", STREAMLIT_SECRETS_FILES=str(secrets_path)).url)
    expect(page.get_by_role("heading", name="Thoughtline")).to_be_in_viewport()


def test_assistant_name_does_not_cover_sidebar_on_phone(app, page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"{app.start().url}?assistant=larkfield-support")
    expect(page.locator(".tl-assistant-name")).to_be_visible()
    page.get_by_test_id("stExpandSidebarButton").click()
    new_chat_button = page.get_by_role("button", name="New chat")
    expect(new_chat_button).to_be_in_viewport(ratio=1)
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    expect(new_chat_button).not_to_be_in_viewport()


def test_sidebar_starts_collapsed_on_phone(app, page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(app.start().url)
    expect(page.get_by_test_id("stExpandSidebarButton")).to_be_in_viewport()
    expect(page.get_by_text("New chat")).not_to_be_in_viewport()
    page.get_by_test_id("stExpandSidebarButton").click()
    expect(page.get_by_role("button", name="New chat")).to_be_in_viewport(ratio=1)
    assert_name_is_visible(page)
