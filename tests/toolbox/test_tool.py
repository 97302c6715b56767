from functools import partial

import pytest

from agent import run
from agent.errors import InputError
from tests.support.scripted import make_tool_reply, reply_in_order


def test_function_tool_accepts_positional_only_parameters(model):
    def subtract_numbers(minuend: int, subtrahend: int = 1, /, offset: int = 0) -> int:
        return minuend - subtrahend - offset

    model.script = reply_in_order(make_tool_reply("subtract_numbers", offset=2, minuend=9), "Done.")
    assert run("Subtract.", tools=[subtract_numbers]).steps[0].observations[0].content == "6"


@pytest.mark.parametrize("unnamed_value", [lambda text: text, partial(round, ndigits=2), 7])
def test_function_tool_rejects_unnamed_callable(model, unnamed_value):
    with pytest.raises(InputError, match="named function"):
        run("Go.", tools=[unnamed_value])
