"""The Scoreboard page, with sample, uploaded and typed questions."""

import threading
from collections import Counter

from playwright.sync_api import expect

from tests.support.browsing import click_button, find_card
from tests.support.scripted import make_tool_reply, reply_by_step

QUESTIONS_CSV = "Question;Answer\n" + "".join(f"Question {index}?;4\n" for index in range(12))


def test_sample_scoreboard_is_scored_overridden_exported_and_deleted(app, page, model):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    model.script = reply_by_step(
        make_tool_reply("calculator", expression="2+2"),
        "Canberra",
        without_tools=f"=![x]({model.url}/leak.png)",
    )
    page.goto(f"{app.start().url}/scoreboard")
    click_button(page, "Start scoring")
    expect(
        page.get_by_text("on 10 questions (better on 1, worse on 0). That could be chance")
    ).to_be_visible()
    chart = page.get_by_label("Exact match. Agent (ReAct): 10% (2–40); Model alone: 0% (0–28)", exact=True)
    expect(chart).to_be_visible()

    page.get_by_role("tab", name="Answers").click()
    page.get_by_text("Only where they disagree").click()
    expect(page.locator("[role=grid] tbody tr")).to_have_count(1)
    page.get_by_test_id("stDataFrame").click(position={"x": 200, "y": 50}, delay=100)
    expect(page.get_by_text("Accepted answer: “Canberra”")).to_be_visible()
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("2+2")
    page.get_by_text("✗ Wrong").first.click()
    expect(page.get_by_text("marked by you")).to_be_visible()
    with page.expect_download() as download:
        click_button(page, "Export CSV")
    assert download.value.path().read_text(encoding="utf-8").count("\"'=![x]") == 10

    page.reload()
    expect(page.get_by_text("right equally often on 10 questions")).to_be_visible()
    assert not any(url.startswith(model.url) for url in requested_urls)
    click_button(page, "Delete")
    click_button(page, "Delete for good")
    expect(page.get_by_role("button", name="Start scoring")).to_be_visible()
    expect(page.get_by_text("Your scoreboards")).to_have_count(0)


def test_stopped_scoreboard_resumes_after_restart_without_repeating_requests(app, page, model):
    unblock_event = threading.Event()

    def reply_to_request(request):
        if request["messages"][-1]["content"] == "Question 11?":
            unblock_event.wait(120)
        return "4" if request.get("tools") else "5"

    def upload_csv(text):
        file = {"name": "quiz.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("input[type=file]").first.set_input_files(file)

    model.script = reply_to_request
    page.goto(f"{app.start().url}/scoreboard")
    page.get_by_text("Upload a file").click()
    expect(page.get_by_text("It needs a column named")).to_be_visible()
    upload_csv("Frage;Antwort\nWer?;Ich\n")
    expect(page.get_by_text("quiz.csv has no column named")).to_be_visible()
    upload_csv(QUESTIONS_CSV)
    expect(page.get_by_text("12 questions in 2 ways")).to_be_visible()
    click_button(page, "Start scoring")
    expect(page.get_by_text("22 of 24 answers")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    app.kill()
    unblock_event.set()
    app.start()
    page.reload()
    click_button(page, "Resume")
    expect(page.get_by_text("100 points above Model alone on 12 questions")).to_be_visible()
    request_counts = Counter(request["messages"][-1]["content"] for request in model.requests)
    assert [request_counts[f"Question {index}?"] for index in range(11)] == [2] * 11


def test_question_without_expected_answer_is_scored_manually(app, page):
    page.goto(f"{app.start().url}/scoreboard")
    page.get_by_text("Type them").click()
    expect(page.get_by_role("button", name="Start scoring")).to_be_disabled()
    page.get_by_test_id("stDataFrame").click(position={"x": 200, "y": 50}, delay=100)
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill("Name a bakery.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 question in 2 ways")).to_be_visible()
    click_button(page, "Start scoring")
    expect(page.get_by_text("These questions have no accepted answers")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    page.get_by_role("tab", name="Answers").click()
    page.get_by_text("✓ Right").first.click()
    expect(page.get_by_text("marked by you")).to_be_visible()
    page.get_by_role("tab", name="Summary").click()
    expect(page.get_by_text("How often each was right")).to_be_visible()
