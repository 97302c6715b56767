"""Personal and shared mode: origin checks, API keys, visitor isolation, share links and OIDC."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.app import find_free_port, wait_for_port
from tests.support.browsing import (
    click_button,
    find_card,
    find_folded_line,
    open_sidebar_section,
    submit_question,
    wait_for_finished_turns,
)
from tests.support.http import Response, serve_http
from tests.support.scripted import SSE_HEADERS, make_tool_reply, reply_by_step
from tests.support.shared import ROOT

TYPED_API_KEY = "typed-0123456789"
# Clicks a trace button with arbitrary data attributes, which sends its command to the server.
SEND_COMMAND_SCRIPT = """data => {
  const container = Object.assign(document.createElement("div"), {className: "tl", innerHTML: "<button>"});
  Object.assign(container.firstChild.dataset, data);
  document.body.appendChild(container).firstChild.click();
}"""


@pytest.fixture
def other_page(browser):
    """A page in a second browser context, which shares no cookies with `page`."""
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as context:
        yield context.new_page()


def read_stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def build_streamlit_command(port, *options):
    return [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", f"--server.port={port}", *options]


def record_websocket_frames(page):
    """Return a list that collects the WebSocket frames that `page` receives."""
    frames = []

    def record_frame(frame):
        frames.append(frame.encode() if isinstance(frame, str) else frame)

    page.on("websocket", lambda websocket: websocket.on("framereceived", record_frame))
    return frames


@pytest.mark.slow
def test_personal_mode_rejects_foreign_host_and_origin_headers(app):
    app.start()
    with httpx2.Client(base_url=app.url, trust_env=False) as client:
        for path in ("/", "/_stcore/health", "/media/a.json"):
            assert client.get(path, headers={"Host": "other.test"}).status_code == 403
            assert client.get(path, headers={"Origin": "http://other.test"}).status_code == 403
    for host, origin in (
        ("other.test", "http://other.test"),
        (f"127.0.0.1:{app.port}", "http://127.0.0.1:1"),
    ):
        with (
            socket.create_connection(("127.0.0.1", app.port)) as connection,
            pytest.raises(InvalidStatus, match="403"),
        ):
            connect(f"ws://{host}/_stcore/stream", sock=connection, origin=origin)


def test_page_makes_no_cross_origin_requests(app, page):
    app.start()
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(app.url)
    expect(page.get_by_text("Try a question")).to_be_visible()
    assert all(url.startswith((app.url, "blob:", "data:")) for url in requested_urls)
    with serve_http(lambda _: Response("")) as other_origin:
        load_image_script = (
            "url => new Promise(done => Object.assign(new Image(), {onerror: () => done(), src: url}))"
        )
        page.evaluate(load_image_script, other_origin.url)
        page.evaluate("url => fetch(url, {mode: 'no-cors'}).then(() => {}, () => {})", other_origin.url)
    assert other_origin.received == []


@pytest.mark.slow
def test_personal_mode_exits_when_bound_to_all_interfaces():
    # Without the welcome message, Streamlit does not look up the machine's public IP address.
    options = ["--server.address=0.0.0.0", "--server.headless=true", "--logger.hideWelcomeMessage=true"]
    command = build_streamlit_command(find_free_port(), *options)
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    error_line = result.stderr.splitlines()[-1]
    assert "did not start" in error_line and "0.0.0.0" in error_line
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_app_binds_to_loopback_and_opens_the_browser_from_any_directory(tmp_path):
    port = find_free_port()
    command = build_streamlit_command(port, "--server.headless=false")
    variables = os.environ | {"BROWSER": "echo opened %s", "HOME": str(tmp_path)}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            browser_output = next(line for line in process.stdout if line.startswith("opened"))
            connections = psutil.Process(process.pid).net_connections()
        finally:
            process.kill()
    assert browser_output == f"opened http://127.0.0.1:{port}\n"
    assert [connection.laddr.ip for connection in connections] == ["127.0.0.1"]


def test_typed_api_key_is_scoped_to_its_browser_and_base_url(app, page, other_page, model, home, tmp_path):
    received_keys = []

    def capture_api_keys(tab):
        received_keys.clear()
        open_sidebar_section(tab, "Connection")
        click_button(tab, "Test connection")
        expect(tab.get_by_text("answered a test request")).to_be_visible()
        return received_keys

    def forward_request(request):
        received_keys.append(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return Response(httpx2.post(model.url, json=request.json, trust_env=False).content, 200, SSE_HEADERS)

    (tmp_path / "secrets.toml").write_text('THOUGHTLINE_API_KEY = "from-the-secrets"')
    with serve_http(forward_request) as provider:
        app.start(THOUGHTLINE_BASE_URL=provider.url, STREAMLIT_SECRETS_FILES=str(tmp_path / "secrets.toml"))
        page.goto(app.url)
        open_sidebar_section(page, "Connection")
        page.get_by_role("textbox", name="API key").fill(TYPED_API_KEY)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Forget my key")).to_be_visible()
        page.reload()
        assert capture_api_keys(page) == [TYPED_API_KEY]
        other_page.goto(app.url)
        assert capture_api_keys(other_page) == ["from-the-secrets"]

        page.get_by_role("textbox", name="Base URL").fill(f"{provider.url}/other")
        page.keyboard.press("Enter")
        expect(page.get_by_placeholder("Only if it needs one")).to_be_visible()
        assert not {TYPED_API_KEY, "from-the-secrets"} & set(capture_api_keys(page))
    assert TYPED_API_KEY.encode() not in read_stored_bytes(home)


def test_shared_mode_isolates_visitors(app, page, other_page, model, home):
    frames = record_websocket_frames(page)
    model.script = reply_by_step(
        make_tool_reply("remember", fact="The user keeps bees."), "Noted, beekeeper."
    )
    page.goto(app.start(THOUGHTLINE_SHARED="true", THOUGHTLINE_API_KEY="the-hosts-own-key").url)
    expect(page.get_by_text("Left today: 500,000 tokens")).to_be_visible()
    submit_question(page, "I keep bees")
    expect(page.get_by_text("Left today: 499,670 tokens")).to_be_visible()
    page.reload()
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Noted, beekeeper.")
    run_id = find_card(page, "Agent (ReAct)").locator("[data-run]").first.get_attribute("data-run")
    [cookie] = (cookie for cookie in page.context.cookies() if cookie["name"] == "thoughtline_browser")
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    assert cookie["value"].encode() not in read_stored_bytes(home)
    for private_value in ("the-hosts-own-key", model.url.removeprefix("http://"), str(home)):
        assert private_value.encode() not in b"".join(frames)

    other_frames = record_websocket_frames(other_page)
    other_page.goto(f"{page.url}&replay={run_id}")
    expect(other_page.get_by_text("Left today: 500,000 tokens")).to_be_visible()
    expect(other_page.locator(".stAlert")).to_contain_text("may have been deleted")
    for command in ("decide", "next", "resume", "retry", "details", "sent", "what_if", "export", "replay"):
        click_button(other_page, "New chat")
        expect(other_page.locator(".stAlert")).to_have_count(0)
        other_page.evaluate(SEND_COMMAND_SCRIPT, {"command": command, "run": run_id, "value": "1"})
        expect(other_page.get_by_text("no longer exists")).to_be_visible()
    other_page.get_by_role("link", name="Memory").click()
    expect(other_page.get_by_text("Nothing yet.")).to_be_visible()
    assert other_frames and not any(b"bees" in frame or b"beekeeper" in frame for frame in other_frames)


def test_share_link_is_read_only_and_revocable(app, page, other_page, model):
    model.script = reply_by_step(
        make_tool_reply("remember", fact="The user keeps bees."), "Noted, beekeeper."
    )
    page.goto(app.start(THOUGHTLINE_SHARED="true").url)
    submit_question(page, "I keep bees")
    wait_for_finished_turns(page, 1)
    run_id = find_card(page, "Agent (ReAct)").locator("[data-run]").first.get_attribute("data-run")
    click_button(page, "Share")
    click_button(page, "Make a read-only link")
    other_page.goto(page.get_by_role("dialog").locator("code").inner_text())
    expect(find_card(other_page, "Agent (ReAct)")).to_contain_text("Noted, beekeeper.")
    expect(other_page.locator(".stMain").locator("[data-command], textarea")).to_have_count(0)
    assert run_id not in other_page.content()
    click_button(page, "Revoke the link")
    expect(page.get_by_role("button", name="Make a read-only link")).to_be_visible()
    other_page.reload()
    expect(other_page.get_by_text("has been revoked")).to_be_visible()


def test_share_link_and_exports_redact_memories_and_base_url(app, model, page):
    fact = "The user keeps bees."
    model.script = reply_by_step(make_tool_reply("remember", fact=fact), "Noted.")
    page.goto(app.start(THOUGHTLINE_SHARED="true").url)
    submit_question(page, "Note my hobby.")
    expect(find_folded_line(page, f"Remembered “{fact}”")).to_be_visible()
    click_button(page.locator(".tl-turn").last, "Download")
    for label in ("Run log of Agent", "A web page", "Text for a document", "A file to import again"):
        with page.expect_download() as download:
            click_button(page, label)
        content = Path(download.value.path()).read_text()
        assert "Noted." in content and "bees" not in content and model.url not in content
    page.reload()
    click_button(page, "Share")
    click_button(page, "Make a read-only link")
    page.goto(page.get_by_role("dialog").locator("code").inner_text())
    expect(find_folded_line(page, "Remembered “[a memory]”")).to_be_visible()
    assert "bees" not in page.content() and model.url not in page.content()


def test_corrupt_chat_shows_an_error_and_is_deleted_once_the_database_unlocks(app, page, home):
    page.goto(app.start().url)
    submit_question(page, "Hi")
    wait_for_finished_turns(page, 1)
    with closing(sqlite3.connect(home / "thoughtline.db", isolation_level=None)) as connection:
        connection.execute("UPDATE events SET body = '{' WHERE position = 1")
        page.reload()
        expect(page.get_by_text("A run in this chat is damaged")).to_be_visible()
        click_button(page, "Delete")
        connection.execute("BEGIN IMMEDIATE")
        click_button(page, "Delete for good")
        expect(page.get_by_role("dialog")).to_contain_text("locked")
    click_button(page, "Delete for good")
    expect(page.get_by_text("Your chats will be listed here.")).to_be_visible()


@pytest.fixture
def oidc_secrets(app, tmp_path):
    """A secrets file for an OIDC provider on loopback, which needs an older Authlib than the app's."""
    if not (program := shutil.which("oidc-provider-mock")):
        pytest.skip("needs `uv tool install oidc-provider-mock==0.4.8 --with 'authlib<1.10'`")
    port, secrets_path = find_free_port(), tmp_path / "secrets.toml"
    secrets_path.write_text(
        f"""THOUGHTLINE_SHARED = "true"
        [auth]
        redirect_uri = "{app.url}/oauth2callback"
        cookie_secret = "0123456789abcdef0123456789abcdef"
        client_id = "thoughtline"
        client_secret = "anything"
        server_metadata_url = "http://127.0.0.1:{port}/.well-known/openid-configuration"
        """
    )
    with subprocess.Popen([program, f"--port={port}"]) as provider:
        try:
            wait_for_port(port, provider)
            yield secrets_path
        finally:
            provider.kill()


def test_oidc_scopes_chats_to_the_user_not_the_browser(app, page, other_page, oidc_secrets):
    def sign_in_user(tab, username):
        click_button(tab, "Sign in")
        tab.get_by_placeholder("sub").fill(username)
        click_button(tab, "Authorize")
        expect(tab.get_by_text(f"Signed in as {username}")).to_be_visible()

    for tab in (page, other_page):  # The provider's form links to an external style sheet.
        tab.route(lambda url: "//127.0.0.1" not in url, lambda route: route.abort())
    app.start(STREAMLIT_SECRETS_FILES=str(oidc_secrets))
    page.goto(app.url)
    sign_in_user(page, "ada")
    submit_question(page, "Ada's question")
    expect(find_card(page, "Agent (ReAct)")).to_contain_text("Hello.")

    other_page.goto(page.url)
    expect(other_page.get_by_text("Sign in to watch")).to_be_visible()
    expect(other_page.get_by_placeholder("Ask a question")).to_have_count(0)
    sign_in_user(other_page, "ada")
    expect(other_page.get_by_role("button", name="Ada's question")).to_be_visible()

    chat_url = page.url
    click_button(page, "Sign out")
    click_button(page, "End session")  # The provider's own confirmation.
    sign_in_user(page, "bob")
    page.goto(chat_url)
    expect(page.get_by_text("chat was not found")).to_be_visible()
