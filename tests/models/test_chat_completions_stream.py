"""Chat Completions dialects and edge cases that no recording covers. The chunks are synthetic."""

import json

import pytest

from agent.values import Usage
from tests.models.events import build_signature, parse_chunks
from tests.models.providers import build_chunk, build_follow_up_request, capture_request_body

FIRST_ARGUMENTS, SECOND_ARGUMENTS = '{"x":1}', '{"x":2}'


def build_fragment(arguments, name="add", **fields):
    """Return a chunk with one tool call fragment, which has no `index` unless `fields` sets one."""
    return build_chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


@pytest.mark.parametrize(
    "fragments",
    [
        [build_fragment(FIRST_ARGUMENTS, id="a"), build_fragment(SECOND_ARGUMENTS, id="b")],
        [build_fragment(FIRST_ARGUMENTS, id=""), build_fragment(SECOND_ARGUMENTS, id="")],
        [build_fragment(FIRST_ARGUMENTS, id="a"), build_fragment(SECOND_ARGUMENTS, id="a")],
        [build_fragment(FIRST_ARGUMENTS, id="a", index=0), build_fragment(SECOND_ARGUMENTS, id="b", index=0)],
        [build_fragment(FIRST_ARGUMENTS, id="a", index=0), build_fragment(SECOND_ARGUMENTS, id="a", index=1)],
        [
            build_fragment(None, id="a", index=0),
            build_fragment("", id="b", index=1),
            build_fragment(SECOND_ARGUMENTS, None, index=1),
            build_fragment(FIRST_ARGUMENTS, "", index=0),
        ],
        [
            build_fragment('{"x"', id="a", index=0),
            build_fragment(":1}", id="a", index=0),
            build_fragment("", index=0),
            build_fragment(SECOND_ARGUMENTS, index=1),
        ],
        [build_fragment({"x": 1}, index=0), build_fragment(json.dumps(SECOND_ARGUMENTS), index=1)],
    ],
)
def test_parallel_calls_are_separated_with_unique_ids(fragments):
    calls = parse_chunks([*fragments, build_chunk("stop")]).calls
    expected = [("add", {"x": 1}, ""), ("add", {"x": 2}, "")]
    assert [(call.name, call.arguments, call.problem) for call in calls] == expected
    assert len({call.id for call in calls} - {""}) == 2


def test_call_id_used_in_earlier_reply_is_replaced():
    first_reply = parse_chunks([build_fragment(FIRST_ARGUMENTS, id="call_0"), build_chunk("tool_calls")])
    chunks = [build_fragment(SECOND_ARGUMENTS, id="call_0"), build_chunk("tool_calls")]
    second_reply = parse_chunks(chunks, build_follow_up_request(first_reply))
    assert first_reply.calls[0].id == "call_0" != second_reply.calls[0].id


@pytest.mark.parametrize(
    "arguments", ['{"x": ', "[1]", "2 + 2", '{"x": NaN}', pytest.param("[" * 10_000, id="deep_nesting")]
)
def test_malformed_arguments_set_call_problem(arguments):
    [call] = parse_chunks([build_fragment(arguments), build_chunk("tool_calls")]).calls
    assert "JSON" in call.problem
    assert call.arguments == {}


@pytest.mark.parametrize("arguments", [None, "", "null"])
def test_missing_arguments_parse_as_empty_object(arguments):
    [call] = parse_chunks([build_fragment(arguments), build_chunk("tool_calls")]).calls
    assert (call.arguments, call.problem) == ({}, "")


def test_token_limit_sets_problem_on_parseable_call():
    assert parse_chunks([build_fragment(""), build_chunk("length")]).calls[0].problem


def test_gemini_signature_is_replayed_only_on_its_call():
    signature = build_signature("abc")
    signed_fragment = build_fragment(FIRST_ARGUMENTS, id="a", extra_content=signature)
    reply = parse_chunks([signed_fragment, build_fragment(SECOND_ARGUMENTS, id="b"), build_chunk("stop")])
    calls = capture_request_body("gemini", build_follow_up_request(reply))["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in calls] == [signature, None]


def test_cached_tokens_are_not_added_to_input_tokens():
    usage = {"prompt_tokens": 1000, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 900}}
    reply = parse_chunks([build_chunk("stop"), {"choices": [], "usage": usage}])
    assert reply.usage == Usage(1000, 2, 900, None)
