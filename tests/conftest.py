"""Fixtures and markers for the whole suite."""

import os
from collections import Counter

import pytest
from hypothesis import settings as hypothesis_settings

from agent.settings import load_settings
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace
from tests.support.scripted import serve_scripted_model

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis_settings.load_profile("seeded")

ESTIMATED_SECONDS = {"browser": 5, "real_model": 2, "slow": 1, "postgresql": 0.5}  # Per test with the marker.


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty THOUGHTLINE_HOME, which isolates each test from the developer's data, settings and keys."""
    for name in list(os.environ):
        if name.startswith("THOUGHTLINE_") or "API_KEY" in name:
            monkeypatch.delenv(name)
    monkeypatch.setenv("THOUGHTLINE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def model(home, monkeypatch):
    """A scripted model server, configured as the default model."""
    with serve_scripted_model() as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def workspace(home, request):
    if "model" in request.fixturenames:  # It must set its environment variables before settings load.
        request.getfixturevalue("model")
    return Workspace(load_settings())


@pytest.fixture
def context(workspace):
    return ToolContext(workspace)


def pytest_configure(config):
    # xdist would sort the files by test count, which starts the slowest last.
    config.option.loadscopereorder = False


def pytest_collection_modifyitems(config, items):
    add_fixture_markers(items)
    if hasattr(config, "workerinput"):  # Only an xdist worker has it.
        sort_slowest_files_first(items)


def sort_slowest_files_first(items):
    """Leave the quick files for the end, so that the workers finish together."""
    durations = Counter()
    for item in items:
        durations[item.path] += sum(ESTIMATED_SECONDS.get(marker.name, 0) for marker in item.iter_markers())
    items.sort(key=lambda item: (-durations[item.path], item.path))


def add_fixture_markers(items):
    """Mark tests by the fixtures that they use, so that no marker can be forgotten."""
    for item in items:
        database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if database == "postgresql" or "postgres_server" in item.fixturenames:
            item.add_marker("postgresql")
