"""Asking follow-ups, and Edit, Ask again and Delete on a turn."""

from playwright.sync_api import expect

from tests.support.browsing import (
    click_button,
    expect_answer,
    select_option,
    submit_question,
    wait_for_finished_turns,
)


def test_turn_is_edited_asked_again_and_deleted_with_its_versions_reachable(app, model, page):
    model.script = lambda request: f"You said {request['messages'][-1]['content']}"
    page.goto(app.start().url)
    for turn_count, question in enumerate(("otters", "volcanoes"), 1):
        submit_question(page, question)
        wait_for_finished_turns(page, turn_count)
    first_turn = page.locator(".tl-turn").first
    first_card = first_turn.locator(".tl-card").first

    click_button(first_turn, "Edit")
    page.get_by_role("textbox", name="Question", exact=True).fill("beavers")
    click_button(page.get_by_role("dialog"), "Ask")
    expect(first_turn).to_contain_text("Version 2 of 2")
    expect_answer(first_card, "You said beavers")
    click_button(first_turn, "Ask again")
    expect(first_turn).to_contain_text("Version 3 of 3")
    for expected_version in (2, 1):
        click_button(first_turn, "Previous version")
        expect(first_turn).to_contain_text(f"Version {expected_version} of 3")
    page.reload()
    expect_answer(first_card, "You said otters")

    click_button(first_turn, "Delete")
    click_button(page, "Delete for good")
    expect(page.locator(".tl-question")).to_have_text(["volcanoes"])
    submit_question(page, "glaciers")
    wait_for_finished_turns(page, 2)
    questions = [
        message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"
    ]
    assert questions == ["volcanoes", "glaciers"]


def test_follow_up_uses_changed_settings_and_is_kept_if_rejected(app, model, page, workspace):
    page.goto(app.start().url)
    for turn_count in (1, 2):
        submit_question(page, f"Question {turn_count}")
        wait_for_finished_turns(page, turn_count)
        expect(page.get_by_placeholder("Ask a question")).to_have_value("")
    select_option(page, "Model", "other")
    for turn_count in (3, 4):
        submit_question(page, f"Question {turn_count}")
        wait_for_finished_turns(page, turn_count)
    assert [request["model"] for request in model.requests] == ["scripted"] * 4 + ["other"] * 4

    [chat] = workspace.store.list_chats(workspace.owner)
    workspace.store.delete_chat(workspace.owner, chat.id)
    submit_question(page, "Too late?")
    expect(page.locator(".stAlert")).to_contain_text("no longer exists")
    expect(page.get_by_placeholder("Ask a question")).to_have_value("Too late?")
