import pytest

from agent.text.formatting import (
    escape_control_characters,
    format_cost,
    format_count,
    format_duration,
    format_usage,
)
from agent.values import Usage


def test_escape_control_characters_keeps_only_tabs_and_newlines():
    assert escape_control_characters("a\x1b[2J\u202e\tb\r\n") == "a\\x1b[2J\\u202e\tb\n"


@pytest.mark.parametrize(("count", "expected"), [(0, "0 rows"), (1, "1 row"), (1200, "1,200 rows")])
def test_format_count_pluralizes_noun(count, expected):
    assert format_count(count, "row") == expected


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0, "1 ms"), (0.04, "40 ms"), (0.1, "0.1 s"), (61.23, "61.2 s")]
)
def test_format_duration_selects_unit(seconds, expected):
    assert format_duration(seconds) == expected


@pytest.mark.parametrize(("dollars", "expected"), [(0.00123, "0.12¢"), (0.1, "$0.10"), (1234.5, "$1,234.50")])
def test_format_cost_selects_unit(dollars, expected):
    assert format_cost(dollars) == expected


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (Usage(), ""),
        (Usage(input_tokens=1000, output_tokens=200), "1,200 tokens"),
        (Usage(input_tokens=1000, cached_tokens=800, cost=0.25), "1,000 tokens (800 cached) · $0.25"),
    ],
)
def test_format_usage_omits_zero_fields(usage, expected):
    assert format_usage(usage) == expected
