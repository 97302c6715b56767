from contextlib import closing

import pytest

from agent.settings import load_settings
from agent.store import DATABASE_FILE, StoreRegistry


@pytest.fixture
def registry():
    with closing(StoreRegistry()) as registry:
        yield registry


def test_open_store_returns_one_store_per_home_directory(registry, tmp_path):
    store = registry.open_store(load_settings())
    assert registry.open_store(load_settings()) is store
    assert registry.open_store(load_settings(home=tmp_path / "other")) is not store


def test_close_checkpoints_write_ahead_log_of_every_store(registry, tmp_path):
    home_directories = [tmp_path / "first", tmp_path / "second"]
    for directory in home_directories:
        registry.open_store(load_settings(home=directory)).create_chat("local", "Chat")
    log_paths = [directory / f"{DATABASE_FILE}-wal" for directory in home_directories]
    assert all(path.exists() for path in log_paths)

    registry.close()

    assert not any(path.exists() for path in log_paths)


def test_open_store_after_close_returns_new_store_with_same_data(registry):
    closed_store = registry.open_store(load_settings())
    chat_id = closed_store.create_chat("local", "Chat")
    registry.close()

    reopened_store = registry.open_store(load_settings())

    assert reopened_store is not closed_store
    assert reopened_store.get_chat("local", chat_id).title == "Chat"
