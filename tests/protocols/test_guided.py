"""The built-in model's prompts and constrained decoding. tests/models/builtin runs the real model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent import run
from agent.engine.inspection import preview_partial_reply
from agent.engine.strategies import get_trace_strategy
from agent.events import Delta, Started
from agent.models import builtin
from agent.models.base import Reply
from agent.protocols import select_protocol
from agent.protocols.guided.choosing import split_choice
from agent.protocols.guided.forms import answer_rule
from agent.protocols.guided.reasoning import closing_sum
from agent.toolbox.tool import ToolResult
from agent.trace import Trace
from agent.values import ModelChoice, Source

WORD_PROBLEM = (
    "A van carries 12 crates on each of its 4 trips, and then 5 of the crates are sent back to the depot. "
    "How many stay?"
)


@pytest.fixture
def scripted_run(monkeypatch):
    """A function that runs a question with scripted replies, and returns the trace and the requests.

    A reply that ends with "…" is reported as truncated at the token limit.
    """

    def run_with_replies(question, *replies, **options):
        requests, pending_replies = [], list(replies)

        class ScriptedServer:
            def stream(self, request):
                requests.append(request)
                text = pending_replies.pop(0)
                yield Delta(text)
                return Reply(text=text, cut_off=text.endswith("…"))

        monkeypatch.setattr(builtin, "get_or_start_server", lambda *_: ScriptedServer())
        return run(question, provider="builtin", **options), requests

    return run_with_replies


def get_root_rule(request):
    return request.grammar.splitlines()[0]


def is_action_allowed(request, action_name):
    return f"{action_name}[" in get_root_rule(request)


# These two stubs need the signatures of the built-in tools, which the protocol treats specially.
def weather(place: str) -> str:
    """Tell the weather."""
    return f"{place} now: 5°C."


def wikipedia_search(query: str) -> str:
    """Search."""
    return "Velna: Velna is a town that was founded by Ola Brandt in 1702."


def test_results_are_sent_as_notes_and_model_generates_answer(scripted_run):
    trace, (first_request, second_request) = scripted_run(
        "What is 6 times 7?",
        "Thought: I multiply.\nAction: Calculate[6 * 7]",
        "Thought: It gave 42.\nAction: Finish[It is 42.]",
    )
    assert [step.thought for step in trace.steps] == ["I multiply.", "It gave 42."]
    assert trace.answer == "It is 42."
    assert second_request.messages[-1].text == "6 * 7 = 42\n\nQuestion: What is 6 times 7?"
    assert is_action_allowed(first_request, "Calculate")
    assert not is_action_allowed(second_request, "Calculate")


def test_calculator_is_allowed_while_question_has_unused_number(scripted_run):
    _, requests = scripted_run(
        "Find 2^5, and the root of 1,369.", "Action: Calculate[2^5]", "Action: Finish[32]"
    )
    assert is_action_allowed(requests[1], "Calculate")


@pytest.mark.parametrize(
    ("question", "expected_prefix"),
    [("Find 2^5, and the root of 1,369.5.", '(function ("1369.5") | ("1369.5") '), ("Find 2^5.", "")],
)
def test_calculation_after_repeated_one_starts_with_unused_number(scripted_run, question, expected_prefix):
    _, requests = scripted_run(
        question, "Action: Calculate[2^5]", "Action: Calculate[2^5]", "Action: Finish[32]"
    )
    assert expected_prefix in get_root_rule(requests[2])
    assert is_action_allowed(requests[2], "Calculate") == bool(expected_prefix)


@pytest.mark.parametrize(
    ("question", "is_search_allowed"),
    [
        ("What's the weather like in Velna? Is it cold today?", False),
        ("How warm is Velna, and who founded it?", True),
    ],
)
def test_search_after_weather_requires_further_question(scripted_run, question, is_search_allowed):
    replies = "Action: Weather[Velna]", "Action: Finish[5°C]"
    _, requests = scripted_run(question, *replies, tools=[weather, wikipedia_search])
    assert is_action_allowed(requests[1], "Search") == is_search_allowed


def test_failed_calculation_can_be_retried(scripted_run):
    _, requests = scripted_run("What is 6 over 0?", "Action: Calculate[6 / 0]", "Action: Finish[Nothing.]")
    assert is_action_allowed(requests[1], "Calculate")
    assert "failed" in requests[1].messages[-1].text


def test_second_search_is_constrained_to_observed_names(scripted_run):
    _, requests = scripted_run(
        "Where was the founder of Velna born?",
        "Action: Search[Velna]",
        "Action: Search[Ola Brandt]",
        "Action: Finish[Unknown.]",
        tools=[wikipedia_search, "calculator"],
    )
    assert '"Search[" ("Ola Brandt"' in get_root_rule(requests[1])
    assert not is_action_allowed(requests[1], "Calculate")
    assert not is_action_allowed(requests[2], "Search")


@pytest.mark.parametrize(
    ("question", "titles", "is_answer_first"),
    [
        ("Where was the founder of Velna born?", ["Velna", "Ola Brandt"], True),
        ("Where was the founder of Velna born?", ["Velna"], False),
        ("What is twice the age of Velna?", ["Velna", "Ola Brandt"], False),
    ],
)
def test_examples_start_with_answer_unless_search_or_calculation_is_likely(
    scripted_run, question, titles, is_answer_first
):
    def wikipedia_search(query: str) -> ToolResult:
        """Search."""
        return ToolResult("Velna was founded by Ola Brandt.", tuple(Source(title, "") for title in titles))

    replies = "Action: Search[Velna]", "Action: Finish[Unknown.]"
    _, (_, second_request) = scripted_run(question, *replies, tools=[wikipedia_search, "calculator"])
    assert second_request.messages[1].text.startswith("Thought: The answer is") == is_answer_first


def test_weather_of_second_location_is_required_before_answer(scripted_run):
    replies = ("Action: Weather[Oslo]", "Action: Weather[Rome]", "Action: Finish[Neither.]")
    _, requests = scripted_run("Is it warmer in Oslo or Rome?", *replies, tools=[weather])
    assert '"Rome"' in get_root_rule(requests[1])
    assert not is_action_allowed(requests[1], "Finish")
    assert not is_action_allowed(requests[2], "Weather")
    assert is_action_allowed(requests[2], "Finish")


def test_word_problem_calls_calculator_at_each_equals_sign(scripted_run):
    trace, requests = scripted_run(
        WORD_PROBLEM,
        "Thought: A word problem.\nAction: Solve[]",
        "It carries 12 * 4 =",
        "\nThen 48 - 5 =",
        "\nThe answer is: 43",
    )
    assert not is_action_allowed(requests[0], "Calculate")
    assert requests[-1].messages[-1].text == "It carries 12 * 4 = 48.\nThen 48 - 5 = 43."
    assert trace.answer == "43"


def test_reasoning_without_calculation_is_terminated(scripted_run):
    _, requests = scripted_run(WORD_PROBLEM, "Action: Solve[]", *["So x ="] * 3, "The answer is: 1")
    assert ['"="' in get_root_rule(request) for request in requests[1:]] == [True, True, True, False]


def test_truncated_action_is_not_allowed_again(scripted_run):
    trace, requests = scripted_run(
        "Who founded Velna?", "Action: Search[who who…", "Action: Finish[]", "Unknown."
    )
    assert '"Search[" query' in get_root_rule(requests[0])
    assert not is_action_allowed(requests[1], "Search")
    assert trace.answer == "Unknown."


def test_truncated_reasoning_is_dropped_and_answer_is_required(scripted_run):
    replies = "Action: Solve[]", "It carries 12 * 4 =", "\nThen 1000000…", "\nThe answer is: 43"
    trace, requests = scripted_run(WORD_PROBLEM, *replies)
    assert requests[-1].messages[-1].text == "It carries 12 * 4 = 48."
    assert get_root_rule(requests[-1]) == 'root ::= "\\n" "The answer is: " line'
    assert trace.answer == "43"


@pytest.mark.parametrize(
    ("line", "expected_suffix"), [("Then 48 / 0 =", ""), ("Again 12 * 4 =", "\nAgain 12 * 4 = 48.")]
)
def test_failed_or_repeated_calculation_disables_calculator(scripted_run, line, expected_suffix):
    _, requests = scripted_run(
        WORD_PROBLEM, "Action: Solve[]", "It carries 12 * 4 =", line, "The answer is: 43"
    )
    assert requests[-1].messages[-1].text == f"It carries 12 * 4 = 48.{expected_suffix}"
    assert '"="' not in get_root_rule(requests[-1])


def test_greeting_is_answered_without_constrained_decoding(scripted_run):
    trace, requests = scripted_run("Hi!", "Thought: No facts.\nAction: Finish[]", "Hello.\nHow can I help?")
    assert trace.answer == "Hello.\nHow can I help?"
    assert not requests[1].grammar


def test_only_answer_is_allowed_at_max_steps(scripted_run):
    trace, requests = scripted_run(
        "Find 2^5 and 3^3.", "Action: Calculate[2^5]", "Action: Finish[32]", max_steps=1
    )
    assert (trace.answer, trace.finished) == ("32", False)
    assert get_root_rule(requests[1]).count('["') == 1


def test_cached_prefix_contains_no_user_text(scripted_run):
    replies = ("Action: Calculate[6 * 7]", "Action: Finish[42]")
    _, requests = scripted_run(
        "Zebulon asks: 6 times 7?", *replies, history=[("I am Zebulon", "Hello Zebulon")]
    )
    for request in requests:
        assert request.example_message_count
        assert "Zebulon" not in repr([request.system, request.messages[: request.example_message_count]])


def test_preview_partial_reply_returns_thought_and_answer(scripted_run):
    trace = Trace(scripted_run("Hi", "Action: Finish[]", "Hello")[0].events[:2])
    trace.add_event(Delta("Thought: It gave 42.\nAction: Finish[It is"))
    assert preview_partial_reply(trace) == ("It gave 42.", "It is", "")


@given(st.text(), st.text())
def test_split_choice_round_trips_thought_and_action(thought, text):
    thought = thought.replace("\n", " ")
    assert split_choice(f"Thought: {thought}\nAction: sql[{text}]") == (thought.strip(), "sql", text.strip())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("She pays $1,200 * 3", "$1,200 * 3"),
        ("In 2 days, (3 + 4) / 7", "(3 + 4) / 7"),
        ("The last is 7.5. 8 + 7.5", "8 + 7.5"),
        ("Total = 8 + 9.5", "8 + 9.5"),
        ("It is 12", ""),
        ("We get 2x + 1", ""),
    ],
)
def test_closing_sum_extracts_trailing_expression(line, expected):
    assert closing_sum(line) == expected


@pytest.mark.parametrize(
    ("answer_format", "expected"),
    [("", "line"), ("Give only a number.", "number"), ("Give one of these: A, B or C.", '("A" | "B" | "C")')],
)
def test_answer_rule_matches_answer_format(answer_format, expected):
    assert answer_rule(answer_format) == expected


@pytest.mark.parametrize("answer_format", ["Use few words.", "Give one of these: A or B."])
def test_cot_request_has_answer_format_in_system_prompt_only(answer_format):
    model = ModelChoice("builtin", "", protocol="text")
    trace = Trace(
        [Started(question="Why?", strategy="cot", model=model, max_steps=1, answer_form=answer_format)]
    )
    protocol = select_protocol(trace.model, get_trace_strategy(trace).prompt)
    request = protocol.build_request(trace, last_call=True)
    assert request.system.endswith(answer_format)
    assert request.system == protocol.build_system_prompt(trace, ())
    assert request.messages[-1].text == "Question: Why?"


@pytest.mark.parametrize(
    ("question", "is_allowed"),
    [
        ("Spell Velna backwards.", True),
        ("How long is 'Good day'?", True),
        ("Put it in upper case.", True),
        ("Mia's tank isn't full. How long does it take to fill?", False),
        (WORD_PROBLEM, False),
    ],
)
def test_text_tool_is_allowed_only_for_question_about_text(scripted_run, question, is_allowed):
    _, requests = scripted_run(question, "Action: Finish[]", "Done.")
    assert is_action_allowed(requests[0], "Text") == is_allowed
