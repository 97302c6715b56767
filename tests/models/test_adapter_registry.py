"""Caching, eviction and closing of adapters."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from agent.models.adapter_registry import MAX_CACHED_ADAPTERS, AdapterRegistry
from agent.models.endpoint import Endpoint
from agent.values import ModelChoice
from tests.models.providers import API_KEY, build_text_stream, collect_reply
from tests.support.http import Response, serve_http


@pytest.fixture
def registry():
    with closing(AdapterRegistry()) as registry:
        yield registry


@pytest.fixture
def endpoint():
    with serve_http(lambda _: Response(build_text_stream("compatible"))) as server:
        yield Endpoint(ModelChoice("compatible", "m", server.url), API_KEY, timeout=20)


def test_concurrent_lookups_share_one_adapter(registry, endpoint):
    with ThreadPoolExecutor(8) as executor:
        assert len(set(executor.map(registry.get_or_create_adapter, [endpoint] * 8))) == 1


def test_different_api_key_gets_separate_adapter(registry, endpoint):
    adapter = registry.get_or_create_adapter(endpoint)
    assert registry.get_or_create_adapter(replace(endpoint, key="other-key")) is not adapter


def test_least_recently_used_adapter_is_evicted_but_stays_usable(registry, endpoint):
    endpoints = [replace(endpoint, key=f"key-{index}") for index in range(MAX_CACHED_ADAPTERS)]
    reused_adapter, evicted_adapter, *_ = map(registry.get_or_create_adapter, endpoints)
    registry.get_or_create_adapter(endpoints[0])
    registry.get_or_create_adapter(endpoint)
    assert registry.get_or_create_adapter(endpoints[0]) is reused_adapter
    assert registry.get_or_create_adapter(endpoints[1]) is not evicted_adapter
    assert collect_reply(evicted_adapter).text == "Hi"


def test_close_closes_and_removes_adapters(registry, endpoint):
    adapter = registry.get_or_create_adapter(endpoint)
    registry.close()
    with pytest.raises(RuntimeError, match="client has been closed"):
        collect_reply(adapter)
    assert collect_reply(registry.get_or_create_adapter(endpoint)).text == "Hi"
