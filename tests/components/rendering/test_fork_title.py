import pytest

from agent.engine.fork import StepEdit, fork_trace
from agent.values import Call
from components.rendering.fork_title import format_fork_title
from tests.support.traces import add_step, start_trace


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"observations": {"call-0-0": "Within 60 days."}}, "saw “60” instead of “45”"),
        ({"observations": {"call-0-0": "Within days."}}, "saw no “45”"),
        ({"observations": {"call-0-0": "Within 45 days. Or never."}}, "saw “Or never”"),
        ({"thought": "I guess instead."}, "thought “guess instead” instead of “look it up”"),
        (
            {"calls": (Call("call-0-0", "web_search", {"query": "returns"}),)},
            "used “web_search” instead of “documents”",
        ),
        ({"tools_off": ("documents", "sql")}, "had no documents or sql"),
    ],
)
def test_format_fork_title_names_the_change(changes, expected):
    original = add_step(start_trace())
    assert (
        format_fork_title(fork_trace(original, StepEdit(1, **changes)), [original])
        == f"What if step 1 {expected}"
    )


def test_format_fork_title_quotes_the_start_without_the_original():
    fork = fork_trace(add_step(start_trace()), StepEdit(1, observations={"call-0-0": "Within 60 days. " * 9}))
    assert format_fork_title(fork, []) == "What if step 1 saw “Within 60 days. Within 60 days.…”"
