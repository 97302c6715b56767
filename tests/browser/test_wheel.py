"""The built wheel contains the app, its theme and its recordings."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.app import find_free_port, wait_for_port
from tests.support.browsing import find_card, submit_question
from tests.support.shared import ROOT


def test_wheel_serves_the_themed_app_from_any_directory(model, page, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    port = find_free_port()
    variables = {"STREAMLIT_SERVER_PORT": str(port), "STREAMLIT_SERVER_HEADLESS": "true"}
    variables["PYTHONPATH"] = str(Path("site").absolute())
    with subprocess.Popen([sys.executable, "-m", "agent"], env=os.environ | variables) as process:
        try:
            assert wait_for_port(port, process)
            page.goto(f"http://127.0.0.1:{port}")
            expect(page.get_by_text("Real runs of")).to_be_visible()
            expect(page.get_by_role("button", name="New chat")).to_have_css(
                "background-color", "rgb(79, 70, 229)"
            )
            submit_question(page, "Hello?")
            expect(find_card(page, "Agent (ReAct)").locator(".tl-answer")).to_have_text("Hello.")
        finally:
            process.kill()
