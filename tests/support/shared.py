"""The repository root, and third-party data sets, which are stored outside it in ../shared."""

import gzip
import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED_DIRECTORY = ROOT.parent / "shared"


def require_shared_path(name):
    """Return the path of ../shared/`name`, or skip the test if it does not exist."""
    if not (SHARED_DIRECTORY / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED_DIRECTORY / name


def read_shared_rows(name):
    open_file = gzip.open if name.endswith(".gz") else open
    with open_file(require_shared_path(name), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
