"""The Tools and Memory pages, and generated and MCP tools in the chat."""

import json
import re
import shlex
from pathlib import Path

from playwright.sync_api import expect

from agent.backends import memory
from tests.support.browsing import click_button, expect_answer, find_card, submit_question
from tests.support.http import Response, serve_http
from tests.support.mcp import CALCULATOR_SERVER, build_faulty_server_entry, write_mcp_config
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step
from tests.support.shared import ROOT

TOOL_API_KEY = "0123456789abcdef0123456789abcdef"


def find_tool_card(page, name):
    return page.locator(f".st-key-tool-card-{name}")


def try_tool(page, name, **fields):
    click_button(find_tool_card(page, name), "Try")
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label, exact=True).fill(value)
    click_button(dialog, "Run")
    return dialog


def close_dialog(dialog):
    click_button(dialog, "Close")
    expect(dialog).to_have_count(0)


def reply_then_echo_observation(*replies):
    """Return a script that sends `replies`, then answers with the last observation to expose its value."""
    select_reply = reply_by_step(*replies, None)
    return lambda request: select_reply(request) or f"Result: {request['messages'][-1]['content']}"


def make_create_tool_reply(name, code):
    return make_tool_reply("create_tool", name=name, description="Does what its name says.", code=code)


def test_generated_tool_persists_after_restart_and_is_edited_and_deleted(app, model, page):
    model.script = reply_then_echo_observation(
        make_create_tool_reply("reverse", "def reverse(text: str) -> str:\n    return text[::-1]"),
        make_tool_reply("reverse", text="hello world"),
    )
    page.goto(app.start().url)
    submit_question(page, "Create a tool to reverse strings, then reverse 'hello world'")
    expect_answer(find_card(page, "Agent (ReAct)"), "Result: dlrow olleh")

    app.kill()
    page.goto(f"{app.start().url}/tools")
    click_button(find_tool_card(page, "reverse"), "Code")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("code")).to_contain_text("text[::-1]")
    dialog.get_by_role("tab", name="Edit").click()
    dialog.get_by_role("textbox", name="Code").fill("def reverse(text: str) -> str\n    return text")
    click_button(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("Syntax")
    dialog.get_by_role("textbox", name="Code").fill(
        "def reverse(text: str) -> str:\n    return text[::-1] * 2"
    )
    click_button(dialog, "Save")
    expect(dialog).to_have_count(0)
    expect(try_tool(page, "reverse", text="ab")).to_contain_text("baba")
    close_dialog(dialog)
    click_button(find_tool_card(page, "reverse"), "Code")
    click_button(dialog, "Delete")
    click_button(page, "Delete it for good")
    expect(page.get_by_text("None yet.")).to_be_visible()


def test_tool_secret_is_sent_only_after_approval_and_is_redacted_elsewhere(app, model, page, home):
    (home / ".env.tools").write_text(f"OPENWEATHER_TOOL_API_KEY={TOOL_API_KEY}\n")

    def respond_with_weather(request):
        is_authorized = request.query == {"q": "St. Gallen", "appid": TOOL_API_KEY}
        return Response(f"4 degrees, for the key {TOOL_API_KEY}") if is_authorized else Response("No.", 401)

    with serve_http(respond_with_weather) as service:
        code = (
            "def city_weather(city: str) -> str:\n"
            "    key = get_secret('OPENWEATHER_TOOL_API_KEY')\n"
            f"    return http_request('{service.url}', params={{'q': city, 'appid': key}})['text']"
        )
        model.script = reply_then_echo_observation(
            make_create_tool_reply("city_weather", code), make_tool_reply("city_weather", city="St. Gallen")
        )
        page.goto(app.start(THOUGHTLINE_PRIVATE_HOSTS="127.0.0.1").url)
        submit_question(page, "Write a weather tool, and get the weather in St. Gallen.")
        approval_prompt = page.locator(".tl-ask")
        expect(approval_prompt).to_contain_text(service.url)
        page.reload()
        expect(approval_prompt).to_contain_text("OPENWEATHER_TOOL_API_KEY")
        chat_url = page.url
        app.kill()
        app.start(THOUGHTLINE_PRIVATE_HOSTS="127.0.0.1")
        page.goto(chat_url)
        expect(approval_prompt).to_be_visible()
        assert service.received == []
        page.wait_for_load_state("networkidle")  # The script that handles clicks in a trace loads last.
        click_button(approval_prompt, "Allow once")
        expect_answer(find_card(page, "Agent (ReAct)"), "Result: 4 degrees, for the key [secret]")

    click_button(page.locator(".tl-turn").last, "Download")
    exports = []
    for label in ("Run log of Agent", "(HTML)", "(Markdown)", "import again"):
        with page.expect_download() as download:
            click_button(page, label)
        exports.append(Path(download.value.path()).read_text())
    assert all("4 degrees" in export for export in exports)
    assert json.loads(exports[0])["tools_created"] == ["city_weather"]
    stored_files = [
        path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name != ".env.tools"
    ]
    assert TOOL_API_KEY not in repr(
        [model.requests, exports, stored_files, app.log_path.read_text(), page.content()]
    )


def test_mcp_server_added_in_the_form_replaces_the_calculator_with_approval(app, model, page):
    parallel_calls_reply = ScriptedReply(
        "Both parts.", (("multiply", {"a": 123, "b": 456}), ("divide", {"a": 789, "b": 3}))
    )

    def reply_to_request(request):
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        if len(results) == 2:
            return make_tool_reply("add", a=int(results[0]), b=int(results[1]))
        return (
            f"Result: {results[-1]}"
            if results
            else parallel_calls_reply
            if request.get("tools")
            else "No idea."
        )

    model.script = reply_to_request
    page.goto(f"{app.start().url}/tools")
    find_tool_card(page, "calculator").get_by_text("calculator", exact=True).click()
    expect(find_tool_card(page, "calculator").get_by_text("Off", exact=True)).to_be_visible()
    page.get_by_text("Add a server").click()
    page.get_by_label("Name", exact=True).fill("sums")
    page.get_by_label("Command or address").fill(
        shlex.join([CALCULATOR_SERVER["command"], *CALCULATOR_SERVER["args"]])
    )
    click_button(page, "Add and connect")
    expect(find_tool_card(page, "divide")).to_contain_text("Divide a by b.")

    page.get_by_role("link", name="Chat").click()
    submit_question(page, "(123 * 456) + (789 / 3)")
    pending_decisions = {"multiply": "Always allow", "divide": "Allow once", "add": "Allow once"}
    while pending_decisions:
        approval_prompt = page.locator(
            ".tl-ask", has_text=re.compile(f"tool ({'|'.join(pending_decisions)}) of the MCP server sums")
        )
        click_button(
            approval_prompt,
            pending_decisions.pop(re.search(r"tool (\w+)", approval_prompt.text_content())[1]),
        )
    expect_answer(find_card(page, "Agent (ReAct)"), "Result: 56351")
    tool_names = {tool["function"]["name"] for request in model.requests for tool in request.get("tools", ())}
    assert "calculator" not in tool_names

    page.get_by_role("link", name="Tools").click()
    dialog = try_tool(page, "multiply", a="6", b="7")
    expect(dialog.locator(".tl-result")).to_have_text("42")
    close_dialog(dialog)
    click_button(page, "Revoke")
    expect(page.get_by_text("The agent asks you each time.")).to_be_visible()
    click_button(try_tool(page, "multiply", a="6", b="7"), "Deny")
    expect(dialog).to_contain_text("nothing was done")


def test_invalid_tool_file_and_mcp_config_show_errors(app, page, home):
    (home / "tools").mkdir()
    (home / "tools" / "broken.py").write_text("import no_such_library")
    (home / "mcp.json").write_text("{\n// mine\n}")
    page.goto(f"{app.start().url}/tools")
    expect(page.get_by_role("alert").first).to_contain_text("broken.py")
    expect(page.get_by_role("alert").last).to_contain_text("no comments")


def test_crashed_mcp_server_is_reconnected_and_removed(app, page, home):
    (home / "mcp.json").write_text("{")  # The corrected file must load without a restart.
    page.goto(f"{app.start().url}/tools")
    expect(page.get_by_role("alert")).to_contain_text("mcp.json")
    write_mcp_config(home, faulty=build_faulty_server_entry("crash"))
    page.reload()
    dialog = try_tool(page, "crash", result="1")
    click_button(dialog, "Allow once")
    expect(dialog).to_contain_text("during the call")
    close_dialog(dialog)
    server_card = page.locator(".st-key-server-faulty")
    expect(server_card).to_contain_text("Out of cheese")
    click_button(server_card, "Reconnect")
    expect(server_card).to_contain_text("Connected")
    click_button(server_card, "Remove")
    click_button(page, "Remove it from mcp.json")
    expect(server_card).to_have_count(0)


def test_try_dialog_runs_sql_on_an_uploaded_file(app, page):
    page.goto(f"{app.start().url}/tools")
    click_button(find_tool_card(page, "sql"), "Try")
    dialog = page.get_by_role("dialog")
    dialog.locator("input[type=file]").set_input_files(ROOT / "examples" / "sales.csv")
    expect(dialog).to_contain_text("sales.csv")
    dialog.get_by_label("query", exact=True).fill("select count(*) > 0 as filled from sales")
    click_button(dialog, "Run")
    expect(dialog.locator(".tl-table")).to_contain_text("filledTrue")


def test_shared_mode_lists_only_allowlisted_tools(app, page, home):
    (home / "tools").mkdir()
    (home / "tools" / "broken.py").write_text("(")
    write_mcp_config(
        home,
        faulty=build_faulty_server_entry("offered", "private", env={"TOKEN": TOOL_API_KEY}),
        missing={"command": "no-such-program"},
    )
    page.goto(f"{app.start(THOUGHTLINE_SHARED='true', THOUGHTLINE_TOOLS='calculator,offered').url}/tools")
    expect(find_tool_card(page, "offered")).to_be_visible()
    expect(page.get_by_text("The agent asks you each time.")).to_be_visible()
    expect(page.locator("[class*=st-key-tool-card]")).to_have_count(2)
    page_text = page.locator("body").text_content()
    private_values = (
        TOOL_API_KEY,
        str(home),
        "_server.py",
        "no-such-program",
        "broken.py",
        "Add a server",
        "Reconnect",
    )
    assert [text for text in private_values if text in page_text] == []


def test_memory_page_lists_edits_and_deletes_facts(app, model, page, workspace):
    fact = "The user pays $5 and $6 for *tea* ![x](y)."
    model.script = reply_by_step(make_tool_reply("remember", fact=fact), "Noted.")
    page.goto(app.start().url)
    submit_question(page, "Remember what I pay.")
    expect_answer(find_card(page, "Agent (ReAct)"), "Noted.")
    page.get_by_role("link", name="Memory").click()
    expect(page.locator("[class*=st-key-fact]")).to_contain_text(fact)
    click_button(page, "Edit")
    page.get_by_role("textbox", name="Fact").fill("The user drinks coffee.")
    click_button(page, "Save")
    expect(page.locator("[class*=st-key-fact]")).to_contain_text("The user drinks coffee.")
    click_button(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("will be erased for good")
    assert len(memory.load_facts(workspace)) == 1
    click_button(page, "Delete for good")
    expect(page.get_by_text("Nothing yet.")).to_be_visible()
    assert memory.load_facts(workspace) == {}
