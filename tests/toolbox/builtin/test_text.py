import pytest

from agent.errors import ToolError
from agent.toolbox.builtin.text import text


@pytest.mark.parametrize(
    ("input_text", "operation", "expected"),
    [
        ("Hello, World!", "reverse", "!dlroW ,olleH"),
        ("Hello, World!", "length", "13"),
        ("Straße", "UPPERCASE", "STRASSE"),
        ("ÉCOLE", "lower case", "école"),
        ("cafe\u0301 🇫🇷", "reverse", "🇫🇷 e\u0301fac"),
        ("👨‍👩‍👧 ", "length", "2"),
        ("", "length", "0"),
        (120, "reverse", "021"),
    ],
)
def test_text_applies_operation(context, input_text, operation, expected):
    assert text.call({"text": input_text, "operation": operation}, context).text == expected


def test_text_applies_all_operations_by_default(context):
    assert text.call({"text": "Hi!"}, context).text == "reverse: !iH\nlength: 3\nupper: HI!\nlower: hi!"


def test_text_rejects_unknown_operation_and_lists_valid_ones(context):
    with pytest.raises(ToolError, match="'reverse', 'length', 'upper', 'lower'"):
        text.call({"text": "Hi", "operation": "sort"}, context)
