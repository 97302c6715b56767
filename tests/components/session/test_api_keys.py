from types import SimpleNamespace

import pytest

from agent.errors import LimitError
from components.session import api_keys
from components.session.api_keys import (
    IDLE_TIMEOUT_SECONDS,
    MAX_BROWSERS,
    MAX_KEY_CHARACTERS,
    MAX_KEYS_PER_BROWSER,
    ApiKeyCache,
)

SCOPE = ("compatible", "http://localhost/v1")


@pytest.fixture
def clock(monkeypatch):
    fake_clock = SimpleNamespace(seconds=0, time=lambda: fake_clock.seconds)
    monkeypatch.setattr(api_keys, "time", fake_clock)
    return fake_clock


@pytest.fixture
def cache(clock):
    return ApiKeyCache()


def test_get_keys_renews_idle_timeout(cache, clock):
    for client_id in ("active", "idle"):
        cache.set_key(client_id, SCOPE, "key")
    clock.seconds = IDLE_TIMEOUT_SECONDS - 1
    assert cache.get_keys("active") == {SCOPE: "key"}
    clock.seconds = IDLE_TIMEOUT_SECONDS + 1
    assert cache.get_keys("idle") == {}
    assert cache.get_keys("active") == {SCOPE: "key"}


def test_set_key_with_empty_key_deletes_previous_key(cache):
    cache.set_key("client", SCOPE, "key")
    cache.set_key("client", SCOPE, "")
    assert cache.get_keys("client") == {}


def test_cache_evicts_oldest_client_and_ignores_clients_without_keys(cache):
    for index in range(MAX_BROWSERS + 1):
        cache.set_key(str(index), SCOPE, "key")
        cache.get_keys(f"without keys {index}")
    assert cache.get_keys("0") == {}
    assert cache.get_keys("1") == {SCOPE: "key"}


def test_set_key_limits_key_count_per_client(cache):
    scopes = [("compatible", str(index)) for index in range(MAX_KEYS_PER_BROWSER + 5)]
    for scope in scopes:
        cache.set_key("client", scope, "key")
    assert list(cache.get_keys("client")) == scopes[5:]


def test_set_key_rejects_oversized_key(cache):
    with pytest.raises(LimitError, match="too long"):
        cache.set_key("client", SCOPE, "k" * (MAX_KEY_CHARACTERS + 1))


def test_close_discards_all_keys(cache):
    cache.set_key("client", SCOPE, "key")
    cache.close()
    assert cache.get_keys("client") == {}
