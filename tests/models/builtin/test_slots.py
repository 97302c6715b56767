"""Slot selection by cached prefix."""

import pytest

from agent.models.builtin.slots import SlotPool


@pytest.fixture
def slot_pool():
    """A pool in which slots 0 and 1 have cached prompts, and slot 2 is unused."""
    pool = SlotPool(3)
    with pool.acquire_slot("", "") as first_slot, pool.acquire_slot("", "") as second_slot:
        first_slot.prompt, second_slot.prompt = "agent one", "agent two"
    return pool


def test_acquire_slot_selects_least_recently_used_for_new_prefix(slot_pool):
    with slot_pool.acquire_slot("baseline", "baseline") as slot:
        assert slot.index == 2


def test_acquire_slot_selects_longest_common_prefix(slot_pool):
    with slot_pool.acquire_slot("agent", "agent one, and more") as slot:
        assert slot.index == 0
