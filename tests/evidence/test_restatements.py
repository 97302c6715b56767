"""Values that restate a source in another form, and similar values that do not."""

import pytest

from agent.evidence import check_answer, check_baseline_answer
from tests.evidence.runs import make_finished_trace, make_search_step

INTRODUCTION = "Here is what I was able to find out about that, after reading all of the sources.\n\n"


def list_flagged_texts(answer, source):
    claims = check_answer(make_finished_trace(INTRODUCTION + answer, make_search_step(source)))
    return [claim.text for claim in claims if claim.is_flagged]


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("It is Chinese, and sold in Western Australia.", "made in china for a west australian shop"),
        ("She is from the United States.", "She is an American actor."),
        ("It is the FBI.", "It is the Federal Bureau of Investigation."),
        ("They fought the Ottomans.", "They fought the Ottoman Empire."),
        ("It is the University of Oxford.", "It is Oxford University."),
        ("It was Prime Minister Rossi, at Acme Ltd.", "It was Rossi, at Acme."),
        ("Striker Ada Rossi scored. Officials agreed.", "Ada Rossi scored."),
        ("It takes 14 days, or 1.5 years.", "It takes two weeks, or 18 months."),
        ("It is open from 9 AM to 5:30 PM.", "It is open 09:00-17:30."),
        ("It began at 7:30 PM.", "It began at 7.30pm."),
        ("It is closed on June 3 and July 9.", "It is closed 3-5 June and July 7 to 9."),
        ("It came in March, in the 1970s.", "It came on 1974-03-09."),
        ("The rate is 5-10%.", "The rate is from 5% to 10%."),
        ("It has 2 million, or 5 million.", "It has 2-3 million, or 5m."),
        ("It was the 1999-00 season.", "It was the 1999-2000 season."),
    ],
)
def test_restated_value_is_not_flagged(answer, source):
    assert list_flagged_texts(answer, source) == []


@pytest.mark.parametrize(
    ("answer", "source", "expected"),
    [
        ("It is an Austrian firm.", "It is in Australia.", ["Austrian"]),
        ("It is in South Korea.", "It is south of North Korea.", ["South Korea"]),
        ("Please ask Ray Jones.", "ask ray charles or quincy jones", ["Ray Jones"]),
        ("Please ask Williams.", "Please ask William.", ["Williams"]),
        ("You need Prime Shipping.", "The shipping is free.", ["Prime Shipping"]),
        ("You need the Director of Support.", "Ask the Head of Support.", ["Director of Support"]),
        ("It takes 14 days.", "It has 2 parts.", ["14"]),
        ("It closes at 5:30 PM.", "It costs 5.30 in all.", ["5:30"]),
        ("It came on 9 March 2024.", "Due 9 March, it came on 9 March 2023, not in 2024.", ["9 March 2024"]),
        ("It came on 5 March.", "It came on 9 March - 5 items in all.", ["5 March"]),
        ("You have three attempts.", "You have five attempts.", ["three"]),
    ],
)
def test_value_that_only_resembles_source_is_flagged(answer, source, expected):
    assert list_flagged_texts(answer, source) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("You have 7 days to return it.", "not_found"),
        ("通常可以在7天内退货。", "not_found"),
        ("It takes 7 working days.", "found"),
        ("退款将在7个工作日内到账。", "found"),
    ],
)
def test_duration_matches_only_same_unit(answer, expected):
    agent = make_finished_trace("Soon.", make_search_step("Refunds reach you within 7 business days."))
    (claim,) = check_baseline_answer(make_finished_trace(answer, strategy="direct"), agent)
    assert claim.status == expected
