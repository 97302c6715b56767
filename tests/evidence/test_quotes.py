import pytest

from agent.evidence import check_answer
from agent.values import Source, Table
from tests.evidence.runs import make_calculator_step, make_finished_trace, make_search_step

POLICY_STEP = make_search_step(
    "[policy.md, part 1 (Leave)]\n## Leave\nStaff get 25 days of leave. Book 4 weeks ahead.\n\n"
    "[policy.md, part 2 (Travel)]\n## Travel\n- **Meals** are paid up to **$25** a [day](https://example.org).",
    sources=(Source("policy.md, part 1 (Leave)"), Source("policy.md, part 2 (Travel)")),
)
TABLE_STEP = (
    "sql",
    {"query": "SELECT * FROM trips"},
    "trip | cost | nights_away\nT-7 | 310.5 | 4",
    {
        "sources": (Source("trips.csv"),),
        "table": Table(("trip", "cost", "nights_away"), (("T-7", 310.5, 4),)),
    },
)


@pytest.mark.parametrize(
    ("answer", "expected_title", "expected_quote"),
    [
        ("You have 25 days.", "policy.md, Leave", ("Staff get ", "25", " days of leave.")),
        ("You may spend $25.", "policy.md, Travel", ("Meals are paid up to ", "$25", " a day.")),
        ("It lasted 4 nights.", "trips.csv", ("T-7 · nights_away: ", "4", "")),
        ("Ask 4 weeks before.", "policy.md, Leave", ("Book ", "4", " weeks ahead.")),
        ("That is $1,242.", "Calculator", ("310.5*4 = ", "1242", "")),
    ],
)
def test_claim_quotes_passage_with_most_similar_context(answer, expected_title, expected_quote):
    steps = (TABLE_STEP, POLICY_STEP, make_calculator_step("310.5*4", "1242"))
    (claim,) = check_answer(make_finished_trace(answer, *steps))
    assert (claim.source_title, claim.quote) == (expected_title, expected_quote)


def test_quote_truncates_long_sentence_at_words():
    (claim,) = check_answer(
        make_finished_trace("471", make_search_step("word " * 200 + "471" + " word" * 200))
    )
    assert claim.quote.before.startswith("…word ") and claim.quote.after.endswith(" word…")
    assert 180 < len("".join(claim.quote)) <= 200


def test_quote_keeps_arithmetic_and_identifiers():
    (claim,) = check_answer(make_finished_trace("24", make_search_step("So `row_count` is 2*3*4 = 24.")))
    assert "".join(claim.quote) == "So row_count is 2*3*4 = 24."


def test_part_number_in_citation_is_not_source():
    (claim,) = check_answer(make_finished_trace("It takes 2 days.", POLICY_STEP))
    assert (claim.status, claim.quote, claim.source_title) == ("not_found", None, "")
