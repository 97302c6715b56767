import pytest

from agent.evidence import check_answer, check_baseline_answer, find_conflicts
from tests.evidence.runs import make_finished_trace, make_search_step


def list_conflicts(agent_answer, baseline_answer):
    agent = make_finished_trace(agent_answer, make_search_step(agent_answer), question="And in 2020?")
    baseline = make_finished_trace(baseline_answer, strategy="direct")
    claims = check_answer(agent), check_baseline_answer(baseline, agent)
    conflicts = find_conflicts(*claims, agent_answer, baseline_answer)
    return [(conflict.agent_text, conflict.baseline_text) for conflict in conflicts]


@pytest.mark.parametrize(
    ("agent_answer", "baseline_answer", "expected"),
    [
        ("56,154", "The product is 56,254.", ("56,154", "56,254")),
        ("He was born in Albany, Georgia.", "He was born in Atlanta, Georgia.", ("Albany", "Atlanta")),
        ("The yearly rent is 812.5.", "The rent is €900.", ("812.5", "€900")),
        ("Yes, it is.", "No.", ("Yes", "No")),
        ("It opened in 1931.", "It opened on 2 May 1932.", ("1931", "2 May 1932")),
        (
            "Welcome. Annual leave is **25 days**. Sick notes are due after 3 days.",
            "It varies. Most firms give 20 days of annual leave.",
            ("25 days", "20 days"),
        ),
        (
            "Der Urlaub beträgt 25 Tage im Jahr.",
            "Es gibt einen Anspruch von 20 Tagen.",
            ("25 Tage", "20 Tagen"),
        ),
        ("每年有25天年假。", "通常是10天。", ("25天", "10天")),
    ],
)
def test_find_conflicts_reports_different_values(agent_answer, baseline_answer, expected):
    assert list_conflicts(agent_answer, baseline_answer) == [expected]


@pytest.mark.parametrize(
    ("agent_answer", "baseline_answer"),
    [
        ("It has 2,746,984 residents.", "It has about 2.8 million residents."),
        ("It is 42 km long.", "It is 26 miles long."),
        ("It opened on 2 May 1931.", "It opened in 1931."),
        ("Delivery takes 4 days.", "Delivery takes 3–5 days."),
        ("Delivery takes 4 days.", "Delivery takes more than 2 days."),
        ("The parcel arrived 6 days late.", "I cannot see orders, but shipping usually takes 5 days."),
        ("The fare to Oslo is $40.", "The fare to Bergen is $55."),
        ("In 2019 the fee was 12%.", "In 2023 the fee was 14%."),
        ("He was born in Albany, Georgia.", "Georgia"),
        ("the United States", "the USA"),
        ("Beekeeper", "He was a beekeeper in New Zealand."),
        ("Yes.", "No idea."),
    ],
)
def test_find_conflicts_ignores_compatible_or_unrelated_values(agent_answer, baseline_answer):
    assert list_conflicts(agent_answer, baseline_answer) == []


def test_find_conflicts_returns_first_three():
    template = "Leave is {} days. Notice is {} weeks. Probation is {} months. Shifts are {} hours."
    assert list_conflicts(template.format(25, 4, 6, 8), template.format(20, 2, 3, 9)) == [
        ("25 days", "20 days"),
        ("4 weeks", "2 weeks"),
        ("6 months", "3 months"),
    ]
