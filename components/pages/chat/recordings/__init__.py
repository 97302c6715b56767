"""Recorded runs that the welcome view replays without a model. examples/record.py generates them."""

from functools import cache
from pathlib import Path

from agent.runtime import archive


@cache
def load_recordings() -> dict[str, archive.Archive]:
    """Return the bundled recordings by file stem, in file name order."""
    return {
        path.stem: archive.parse_archive(path.read_bytes())
        for path in sorted(Path(__file__).parent.glob("*.json"))
    }
