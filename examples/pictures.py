"""Capture the README's images from a run of the built-in model in Chromium: python -m examples.pictures"""

import io
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

from tests.support.app import AppProcess

EXAMPLES_DIRECTORY = Path(__file__).parent
OUTPUT_DIRECTORY = EXAMPLES_DIRECTORY.parent / "docs" / "pictures"
QUESTION = "What bonus does Amara earn?"
ATTACHMENT_PATHS = [EXAMPLES_DIRECTORY / "handbook.md", EXAMPLES_DIRECTORY / "sales.csv"]
MAX_FRAMES = 48  # Limits the animation to about ten seconds, whatever the run's duration.
FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 200, 4000
GIF_WIDTH = 1000


def capture_frames(page: Page) -> list[Image.Image]:
    """Submit QUESTION on `page`, and return one screenshot per second until every run has ended."""
    chat_input = page.get_by_placeholder("Ask a question")
    page.locator(".stChatInput input[type=file]").set_input_files(ATTACHMENT_PATHS)
    chat_input.fill(QUESTION)
    expect(page.get_by_role("button", name="Send message")).to_be_enabled()
    screenshots = [page.screenshot()]
    chat_input.press("Enter")
    stop_buttons = page.get_by_role("button", name="Stop", exact=True)
    stop_buttons.first.wait_for()
    while stop_buttons.count():
        screenshots.append(page.screenshot())
        time.sleep(1)
    page.locator("a.tl-value").first.hover()  # Shows the value's source.
    time.sleep(1)
    screenshots.append(page.screenshot())
    return [Image.open(io.BytesIO(screenshot)).convert("RGB") for screenshot in screenshots]


def save_images(frames: list[Image.Image]) -> None:
    """Save the last of `frames` as chat.png, and an evenly spaced sample of them as run.gif."""
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    frames[-1].quantize().save(OUTPUT_DIRECTORY / "chat.png", optimize=True)
    sampled_frames = [*frames[: -1 : len(frames) // MAX_FRAMES + 1], frames[-1]]
    first_frame, *later_frames = (
        frame.resize((GIF_WIDTH, frame.height * GIF_WIDTH // frame.width)) for frame in sampled_frames
    )
    durations = [FRAME_MILLISECONDS] * len(later_frames) + [LAST_FRAME_MILLISECONDS]
    first_frame.save(
        OUTPUT_DIRECTORY / "run.gif", save_all=True, append_images=later_frames, duration=durations, loop=0
    )


def main() -> None:
    """Start the app, and overwrite the images in OUTPUT_DIRECTORY."""
    with TemporaryDirectory() as home, sync_playwright() as playwright:
        app = AppProcess(Path(home) / "app.log").start(THOUGHTLINE_HOME=home, THOUGHTLINE_PROVIDER="builtin")
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(app.url)
            time.sleep(10)  # Wait for the model to load, as it does while a user types.
            save_images(capture_frames(page))
        finally:
            app.kill()


if __name__ == "__main__":
    main()
