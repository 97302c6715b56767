import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.evidence import (
    Operand,
    check_answer,
    check_baseline_answer,
    compare_answers,
    find_conflicts,
    invented_operands,
)
from agent.values import Exchange
from tests.evidence.runs import make_calculator_step, make_finished_trace, make_search_step

ROME_SEARCH_STEP = make_search_step("Rome is the capital of Italy. It has 2,746,984 residents.", "Rome")


def get_verdicts(trace):
    return {claim.text: claim.verdict for claim in check_answer(trace)}


@pytest.mark.parametrize(
    ("answer", "passage"),
    [
        ("2746984", "2,746,984"),
        ("about 2.7 million", "2,746,984"),
        ("2.75M", "2 746 984"),
        ("2,700,000", "2.746.984"),
        ("roughly three million", "2,746,984"),
        ("over 2 million", "2,746,984"),
        ("nearly 2.8 million", "2,746,984"),
        ("$5m", "5,000,000"),
        ("3.99", "3.99129845265808"),
        ("£5 million", "£ 5million"),
        ("24", "two dozen"),
        ("500,000", "half a million"),
        ("14th", "fourteenth"),
        ("February 4, 1922", "4th february , 1922"),
        ("0.5", ".50"),
        ("12.5%", "0.125"),
        ("55 percent", "55%"),
        ("5°C", "5.3°C"),
        ("−6.8 degrees Celsius", "-6.8°C"),
        ("121", "one hundred and twenty-one"),
        ("3rd", "third"),
        ("9:05", "09:05"),
        ("15,511,210,043,330,985,984,000,000", "15511210043330985984000000"),
        ("March 9, 1847", "9 March 1847"),
        ("the 9th of March, 1847", "1847-03-09"),
        ("3/9/1847", "Mar. 9, 1847"),
        ("March 1847", "9 March 1847"),
        ("1847", "9 March 1847"),
        ("the 1960's", "1960s"),
        ("Sao Paulo", "São Paulo"),
        ("Ray Robinson", "Ray Charles Robinson"),
        ("President John F. Kennedy", "John Fitzgerald Kennedy"),
        ("the U.S.", "United States"),
        ("Ludwig van Beethoven's", "LUDWIG VAN BEETHOVEN"),
    ],
)
def test_check_answer_matches_equivalent_or_rounded_value(answer, passage):
    content = f"They say {passage} here."
    (claim,) = check_answer(make_finished_trace(f"It is {answer}.", make_search_step(content)))
    assert (claim.found, claim.step, claim.call_id) == (True, 1, "call1")
    assert content[slice(*claim.passage)] == passage


@pytest.mark.parametrize(
    ("answer", "passage"),
    [
        ("746", "2,746,984"),
        ("2,746", "2,746,984"),
        ("14", "3.14"),
        ("3", "3.14"),
        ("2,746,985", "2,746,984"),
        ("2.8 million", "2,746,984"),
        ("2.7 billion", "2,746,984"),
        ("over 3 million", "2,746,984"),
        ("2,746,984", "2.7 million"),
        ("about 100", "60"),
        ("250", "247"),
        ("about 1850", "1847"),
        ("about 2,000", "1987"),
        ("6.8°C", "-6.8°C"),
        ("18°F", "18°C"),
        ("55°C", "55%"),
        ("18 years", "18 months"),
        ("May 5", "5 may be enough"),
        ("9", "9 March 1847"),
        ("30", "10:30"),
        ("1960", "the 1960s"),
        ("45", "1939–45"),
        ("2", "U2 and a footnote[2] at https://example.org/2"),
        ("1" * 40, "1" * 39 + "2"),
        ("March 10, 1847", "9 March 1847 or 10 March 1848"),
        ("9 March 1847", "March 1847"),
        ("Rome", "Romeo"),
        ("Ray Jones", "Ray Charles, Quincy Jones"),
        ("University of Texas", "a University in Texas"),
        ("the US", "us"),
    ],
)
def test_check_answer_rejects_different_or_partial_value(answer, passage):
    trace = make_finished_trace(f"It is {answer}.", make_search_step(f"They say {passage} here."))
    assert list(get_verdicts(trace).values()) == ["not found in any source"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Yes. However, I am not sure. Multiplying gives one result. Sadly, no, as in 'The end'.", []),
        ("Beijing is larger. In Italy, Ray Charles's band played.", ["Beijing", "Italy", "Ray Charles"]),
        ("1. Add 5\n2. See step 3 [1] at https://a.org/7\n```\nx = 9\n```", ["5"]),
        (
            "## Key Facts\n| City | Mean Height |\n|---|---|\n| Near Oslo | 23 m |\n**Caveat:** none",
            ["Oslo", "23"],
        ),
        ("From 1990-1995, 12x3 = 36 and 9 - 4 = 5.", ["1990", "1995", "12", "3", "36", "9", "4", "5"]),
        ("She saw Seven Samurai two times in the U.S. Then she left.", ["Seven Samurai", "two", "U.S"]),
    ],
)
def test_check_answer_extracts_values(answer, expected):
    assert [claim.text for claim in check_answer(make_finished_trace(answer))] == expected


def test_check_answer_uses_source_casing_to_classify_first_word():
    trace = make_finished_trace(
        "Turkey is large. Farmers agree.", make_search_step("Many farmers in Turkey keep a turkey.")
    )
    assert get_verdicts(trace) == {"Turkey": "found in step 1"}


def test_check_answer_attributes_each_claim_to_its_source():
    trace = make_finished_trace(
        "7 times Rome's population is 19,228,888, says Mario Rossi.",
        ROME_SEARCH_STEP,
        make_calculator_step("7 * 2746984", "19228888"),
        question="What is 7 times the population of Rome?",
    )
    assert get_verdicts(trace) == {
        "7": "from your question",
        "Rome": "found in step 1",
        "19,228,888": "found in step 2",
        "Mario Rossi": "not found in any source",
    }
    assert invented_operands(trace) == []


@pytest.mark.parametrize(
    "step",
    [
        make_search_step("Albany had 1930 people.", edited=True),
        make_search_step("Albany had 1930 people.", error=True),
        make_search_step('No more results for "Albany 1930".', "Albany 1930"),
        make_search_step("Could not find Albany 1930. Similar: Macon.", "Albany 1930"),
        ("text", {"text": "albany 1,930"}, "upper: ALBANY 1,930", {}),
        ("sql", {"query": "select 'Albany', 1930"}, "Albany | 1930", {}),
        make_calculator_step("1,930", "1930"),
        (
            "delegate",
            {"tasks": ["Find it"]},
            "Albany, 1930",
            {"subagent_trace": make_finished_trace("Albany, 1930")},
        ),
    ],
)
def test_check_answer_ignores_edited_failed_and_echoed_observations(step):
    claims = check_answer(make_finished_trace("In Albany, in 1930.", step))
    assert [claim.found for claim in claims] == [False, False]


def test_check_answer_accepts_result_equal_to_operand():
    assert get_verdicts(
        make_finished_trace("12", make_calculator_step("144/12", "12"), question="144/12?")
    ) == {"12": "found in step 1"}


def test_check_answer_searches_subagent_observations():
    subagent_trace = make_finished_trace(
        "Many.",
        ROME_SEARCH_STEP,
        make_calculator_step("2746984 * 9", "24722856"),
        question="Multiply Rome by 9.",
    )
    trace = make_finished_trace(
        "2,746,984",
        make_search_step("Nothing."),
        ("delegate", {}, "Many.", {"subagent_trace": subagent_trace}),
    )
    (claim,) = check_answer(trace)
    assert (claim.step, claim.call_id, claim.in_subagent) == (2, "call2", True)
    assert claim.observation.content[slice(*claim.passage)] == "2,746,984"
    assert invented_operands(trace) == [Operand(2, "call2", "9")]


def test_unsourced_operand_propagates_to_later_results():
    steps = (
        make_calculator_step("7 * 2,873,000", "20111000"),
        make_calculator_step("20111000 / 2", "10055500"),
        make_search_step("2,873,000"),
    )
    trace = make_finished_trace("10,055,500", *steps, question="Half of seven times the population of Rome?")
    assert invented_operands(trace) == [Operand(1, "call1", "2,873,000")]
    assert get_verdicts(trace) == {"10,055,500": "calculated in step 2 from 2,873,000, which no source gave"}


@pytest.mark.parametrize(
    ("expression", "question"),
    [
        ("80 * 0.15", "What is 15% of $80?"),
        ("80 * (1 + 15/100)", "Raise 80 by 15 percent."),
        ("1337*42", "1,337x42"),
        ("2.7 million * 2", "Double it."),
        ("4 - -3.5", "From -3.5 to four?"),
        ("56154 + 5", "Add 5 to that."),
        ("9000 * (1 + 0.04 / 12) ^ 180", "What do 9,000 at 4% give after 15 years?"),
        ("3 * 365 * 24 * 60", "How many minutes are in 3 years?"),
        ("80 * 0.85", "Take 15% off 80."),
        ("(70 - 32) * 5 / 9", "What is 70 Fahrenheit in Celsius?"),
        ("21 - 9", "Days from March 9 to March 21?"),
    ],
)
def test_invented_operands_excludes_sourced_operands(expression, question):
    history = (Exchange("And the product?", "It is 56,154."),)
    steps = (ROME_SEARCH_STEP, make_calculator_step(expression, "0"))
    assert invented_operands(make_finished_trace("", *steps, question=question, history=history)) == []


TEXT_FRAGMENTS = [
    "March",
    "May ",
    " million",
    "e9999",
    "one",
    " of ",
    "Ray",
    "İ",
    "ſix",
    "٣",
    "about ",
    "00",
    "°C",
    "1847",
    " und die Tage ",
    "万",
    "**",
]
TEXTS = st.lists(st.sampled_from([*TEXT_FRAGMENTS, *"0139,.-:/%$ \nA#"])).map("".join) | st.text()


@given(TEXTS, TEXTS)
def test_claim_offsets_are_valid_for_any_text(answer, content):
    trace = make_finished_trace(
        answer, make_search_step(content), make_calculator_step(content, answer), question=content[::2]
    )
    previous_end = 0
    for claim in check_answer(trace):
        assert previous_end <= claim.start < claim.end and answer[claim.start : claim.end] == claim.text
        if claim.passage:
            assert claim.observation.content[slice(*claim.passage)].strip()
            assert claim.quote.match and len("".join(claim.quote)) <= 200
        previous_end = claim.end
    baseline = make_finished_trace(content)
    assert "\n" not in compare_answers(trace, baseline)
    assert (
        len(find_conflicts(check_answer(trace), check_baseline_answer(baseline, trace), answer, content)) <= 3
    )


def test_check_answer_rejects_coincidental_small_number():
    source = make_search_step("Some 4 percent of its 7 districts are parks.")
    trace = make_finished_trace("7 times that is 4.", source, question="What is 7 times that?")
    assert get_verdicts(trace) == {"7": "from your question", "4": "not found in any source"}


def test_check_answer_expands_abbreviated_year_range():
    assert get_verdicts(make_finished_trace("1945", make_search_step("The war of 1939–45."))) == {
        "1945": "found in step 1"
    }


@pytest.mark.parametrize(
    "answer",
    [
        "Hard to say. Hmm, I am not sure.",
        "Tough question! Sounds like a trick. Couldn't find it.",
        "Cats are mammals. Water boils. Prices rose. Inflation is high.",
        "- Pack an umbrella\n- Wear a coat",
        "Unknown",
    ],
)
def test_check_answer_ignores_common_first_word(answer):
    assert get_verdicts(make_finished_trace(answer, ROME_SEARCH_STEP)) == {}


@pytest.mark.parametrize(
    "answer",
    ["Milan", "Milan, I think.", "**Milan** also won.", "Milan's.", "Milan lies north."],
)
def test_check_answer_checks_first_word_in_name_context(answer):
    assert get_verdicts(make_finished_trace(answer, ROME_SEARCH_STEP)) == {"Milan": "not found in any source"}


def test_check_answer_drops_first_word_only_if_remainder_matches():
    trace = make_finished_trace(
        "Visit Rome. Hard Rock won. Modern Talking lost. New Rome.", make_search_step("Hard Rock is in Rome.")
    )
    assert {claim.text: claim.found for claim in check_answer(trace)} == {
        "Rome": True,
        "Hard Rock": True,
        "Modern Talking": False,
        "New Rome": False,
    }
