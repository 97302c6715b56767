"""Chromium, and an app process that uses the scripted model."""

import shutil
import sys
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.app import AppProcess
from tests.support.forked_app import ForkedAppProcess, start_app_fork_server

# The headless shell has the same engine and no browser window, which saves a second of CPU time per page.
CHROMIUM_PROGRAMS = ("chromium-headless-shell", "chromium", "google-chrome")
CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-gpu",
    # Each context would otherwise start renderers for Chromium's own interface, at a second of CPU time.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI",
]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        programs = (*CHROMIUM_PROGRAMS, playwright.chromium.executable_path)
        if not (executable_path := next(filter(None, map(shutil.which, programs)), None)):
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_ARGUMENTS)


@pytest.fixture(scope="session")
def create_app():
    """A function that takes `log_path` and returns an app that is not yet started."""
    if sys.platform != "linux":  # Windows has no fork, and macOS's system libraries are unsafe after one.
        yield AppProcess
        return
    with start_app_fork_server() as socket_path:
        yield partial(ForkedAppProcess, socket_path=socket_path)


@pytest.fixture
def app(create_app, model, tmp_path):
    """The app on the scripted model, not yet started: call `app.start(**variables)`."""
    app = create_app(tmp_path / "app.log")
    yield app
    app.kill()
    assert not app.log_path.exists() or "Traceback" not in app.log_path.read_text(), app.log_path.read_text()


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as context:
        yield context.new_page()
