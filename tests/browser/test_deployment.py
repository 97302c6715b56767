"""The deployment of docs/hosting.md: nginx with TLS, two processes and PostgreSQL."""

import shutil
import subprocess
import threading
import time
from contextlib import contextmanager

import psutil
import pytest
import trustme
from playwright.sync_api import expect

from tests.support.app import AppProcess, find_free_port
from tests.support.browsing import attach_files, click_button, find_card, submit_question
from tests.support.http import Response, serve_http
from tests.support.postgres import serve_postgres
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step
from tests.support.shared import ROOT

PUBLIC_HOST = "chat.localhost"  # Chromium resolves it to loopback, but the app treats it as a public host.


@contextmanager
def serve_nginx(directory, apps):
    """Run examples/nginx.conf as a reverse proxy for `apps`, and yield its URL."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or pytest.skip("needs nginx")
    port, site_config = find_free_port(), (ROOT / "examples/nginx.conf").read_text()
    trustme.CA().issue_cert(PUBLIC_HOST).private_key_and_cert_chain_pem.write_to_path(directory / "both.pem")
    replacements = {
        "127.0.0.1:8501": f"127.0.0.1:{apps[0].port}",
        "127.0.0.1:8502": f"127.0.0.1:{apps[1].port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "chat.example.com": PUBLIC_HOST,
        "/etc/ssl/thoughtline/fullchain.pem": directory / "both.pem",
        "/etc/ssl/thoughtline/privkey.pem": directory / "both.pem",
        "/var/log/nginx": directory,
    }
    for original, replacement in replacements.items():
        site_config = site_config.replace(original, str(replacement))
    temp_path_kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_directives = "".join(f"{kind}_temp_path {directory / kind};" for kind in temp_path_kinds)
    main_directives = f"daemon off; master_process off; pid {directory}/pid; events {{}}"
    (directory / "nginx.conf").write_text(
        f"{main_directives} http {{ access_log off; {temp_directives}\n{site_config} }}"
    )
    with subprocess.Popen(
        [program, "-c", directory / "nginx.conf", "-e", directory / "nginx.log"]
    ) as process:
        try:
            while not (directory / "pid").exists():
                assert process.poll() is None
                time.sleep(0.05)
            yield f"https://{PUBLIC_HOST}:{port}"
        finally:
            process.kill()


@pytest.fixture
def apps(app):
    second_app = AppProcess(app.log_path)
    with serve_postgres() as url:
        variables = {
            "THOUGHTLINE_SHARED": "true",
            "THOUGHTLINE_PUBLIC_HOSTS": PUBLIC_HOST,
            "THOUGHTLINE_DATABASE_URL": url,
            "THOUGHTLINE_PRIVATE_HOSTS": "127.0.0.1",
        }
        try:
            yield [app.start(**variables), second_app.start(**variables)]
        finally:
            app.kill()
            second_app.kill()


def count_client_connections(app):
    connections = psutil.Process(app.process.pid).net_connections()
    return sum(
        connection.laddr.port == app.port and connection.status == "ESTABLISHED" for connection in connections
    )


def test_proxy_transfers_files_and_fails_over_to_the_other_process(apps, browser, model, tmp_path):
    model.script = reply_by_step(make_tool_reply("documents", query="bonus"), "See the handbook.")
    with serve_nginx(tmp_path, apps) as url, browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(url)
        attach_files(page, ROOT / "examples/handbook.md")
        submit_question(page, "What is the bonus?")
        expect(find_card(page, "Agent (ReAct)")).to_contain_text("handbook.md, part")
        click_button(page.locator(".tl-turn").last, "Download")
        for label in ("Run log of Agent", "A file to import again"):
            with page.expect_download() as download:
                click_button(page, label)
            content = download.value.path().read_text()
            assert "See the handbook." in content
            assert model.url not in content
        [cookie] = (cookie for cookie in context.cookies() if "thoughtline" in cookie["name"])
        assert (cookie["name"], cookie["secure"]) == ("__Host-thoughtline_browser", True)

        active_app = max(apps, key=count_client_connections)
        active_app.kill()
        page.reload()
        expect(find_card(page, "Agent (ReAct)")).to_contain_text("See the handbook.")
        expect(page.get_by_role("button", name="handbook.md")).to_be_visible()


def test_run_is_polled_approved_and_stopped_from_another_process(apps, page, model):
    unblock_event = threading.Event()
    with serve_http(lambda _: Response("Otters hold hands.")) as web_server:
        script = reply_by_step(
            make_tool_reply("calculator", expression="6*7"),
            make_tool_reply("read_page", url=web_server.url),
            ScriptedReply("On and " * 2000, word_delay_seconds=0.1),
        )
        model.script = lambda request: unblock_event.wait(120) and script(request)
        page.goto(apps[0].url)
        submit_question(page, "Tell me about otters")
        expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
        other_page = page.context.new_page()  # Cookies are shared between the ports of a host.
        other_page.goto(page.url.replace(apps[0].url, apps[1].url))
        expect(other_page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
        unblock_event.set()
        expect(find_card(other_page, "Agent (ReAct)")).to_contain_text("6*7")
        expect(other_page.get_by_role("button", name="Allow once")).to_be_visible()
        assert web_server.received == []
        click_button(other_page, "Allow once")
        expect(find_card(other_page, "Agent (ReAct)")).to_contain_text("On and On and")

        page.reload()  # The run has moved to the process that approved it.
        expect(find_card(page, "Agent (ReAct)")).to_contain_text("Otters hold hands.")
        page.get_by_role("button", name="Stop", exact=True).click()
        for tab in (page, other_page):
            expect(find_card(tab, "Agent (ReAct)").get_by_role("button", name="Resume")).to_be_visible()
        assert len(web_server.received) == 1
