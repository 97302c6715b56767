import pytest

from agent.evidence import compare_answers
from tests.evidence.runs import make_finished_trace, make_search_step

ROME_SEARCH_STEP = make_search_step("Rome is the capital of Italy. It has 2,746,984 residents.", "Rome")


@pytest.mark.parametrize(
    ("agent_answer", "baseline_answer", "expected"),
    [
        (
            "Rome has 2,746,984.",
            "About 2.9 million, in Italy.",
            "Only the agent gives 2,746,984; only the model alone gives 2.9 million and Italy. Of the values "
            "from the model alone, the agent's sources hold Italy, and do not hold 2.9 million.",
        ),
        (
            "2,746,984",
            "Rome has 2746984.",
            "No number, date or name sets the answers apart (wording is not compared). "
            "Of the values from the model alone, the agent's sources hold 2746984.",
        ),
        ("Rome is larger.", "Milan is.", "Only the agent gives Rome; only the model alone gives Milan."),
        ("Yes.", "No.", "The agent says yes, and the model alone says no."),
        ("Maybe.", "It depends.", "Neither answer has a number, date or name to compare."),
        ("Yes.", "", "Nothing to compare: the model alone gave no answer."),
    ],
)
def test_compare_answers_summarizes_differences(agent_answer, baseline_answer, expected):
    agent = make_finished_trace(agent_answer, ROME_SEARCH_STEP, question="Rome or Milan?")
    baseline = make_finished_trace(baseline_answer, strategy="direct")
    assert compare_answers(agent, baseline) == expected
