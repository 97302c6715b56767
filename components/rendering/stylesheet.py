"""The CSS of rendered traces, for the page, exports and notebooks."""

from functools import cache
from pathlib import Path

from markupsafe import Markup

STYLES_DIRECTORY = Path(__file__).with_name("styles")


@cache
def read_stylesheet() -> Markup:
    """Return the files of STYLES_DIRECTORY in name order, as the content of a `<style>` element."""
    return Markup(
        "".join(path.read_text(encoding="utf-8") for path in sorted(STYLES_DIRECTORY.glob("*.css")))
    )
