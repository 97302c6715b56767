"""Which values of an answer are checked and flagged, in Markdown and in other languages."""

import json

import pytest

from agent import run
from agent.evidence import check_answer, invented_operands
from tests.evidence.runs import make_finished_trace, make_search_step
from tests.support.scripted import ScriptedReply, reply_by_step
from tests.support.shared import require_shared_path

SOURCE_STEP = make_search_step("Ada Rossi is the director of Acme in NYC. Each member has a Gold card.")
INTRODUCTION = "Here is what I was able to find out about that, after reading all of the sources.\n\n"


def list_flagged_texts(answer):
    claims = check_answer(make_finished_trace(INTRODUCTION + answer, SOURCE_STEP))
    return [claim.text for claim in claims if claim.is_flagged]


@pytest.mark.parametrize(
    "answer",
    [
        r"So $n = 48$, \(r = 0.03\) and $$A = 17 \times B$$ with \[ C = 19 \]",
        "Run `head -n 25`.\n~~~\nlimit = 99\n~~~",
        "1. **Escalate** to the team.\n2. Contact customers today.\n- [x] Rent and bills\n- [ ] Insurance",
        "**Key Takeaways**\n- **Late Payment Penalty:** none\n\n| Approved | Pending |",
        "There are three options, and they led 2-0.",
        "A critic praised the TV series. See [Pricing](https://example.org).",
        "Acme Director Ada Rossi is a Gold Member in New York City.",
        "There are 24 hours in a day.",
    ],
)
def test_check_answer_does_not_flag_markup_or_ordinary_words(answer):
    assert list_flagged_texts(answer) == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It costs $5 and $6, or $7-$8.", ["$5", "$6", "$7", "$8"]),
        ("The warranty lasts two years, or 12 months.", ["two", "12"]),
        ("- Mario Bianchi joined from Milan.", ["Mario Bianchi", "Milan"]),
        ("It takes 3-5 days.", ["3", "5"]),
        ("A Danish carrier ships it from the UK.", ["Danish", "UK"]),
    ],
)
def test_check_answer_flags_unsourced_values_in_long_answer(answer, expected):
    assert list_flagged_texts(answer) == expected


@pytest.mark.parametrize(
    ("answer", "source", "expected"),
    [
        (
            "Die Gebühr beträgt für alle Kunden 2,5 % und 9 Euro.",
            "The fee is 2.5%.",
            {"2,5 %": True, "9": False},
        ),
        ("Der Preis liegt bei genau 1.234,50 Euro.", "It is 1,234.5.", {"1.234,50": True}),
        ("Es sind dort genau 56.154 Stück.", "It is 56154.", {"56.154": True}),
        ("Die Stadt hat rund 2,7 Millionen und wächst.", "It has 2,746,984.", {"2,7 Millionen": True}),
        ("Il y a environ 56 154 habitants.", "It is 56154.", {"56 154": True}),
        ("Er wurde dort am 9. März 1847 geboren.", "Born 9 March 1847.", {"9": True, "1847": True}),
        (
            "他生于1847年3月9日，气温-5度，共8人。",
            "On 9 March 1847, -5.",
            {"1847年3月9日": True, "-5": True, "8": False},
        ),
        ("人口约275万。", "It has 2,746,984.", {"275万": True}),
        ("The fee is 2.5%.", "Die Gebühr beträgt für alle 2,5 %.", {"2.5%": True}),
    ],
)
def test_check_answer_checks_only_numbers_and_dates_outside_english(answer, source, expected):
    claims = check_answer(make_finished_trace(answer, make_search_step(source)))
    assert {claim.text: claim.found for claim in claims} == expected


@pytest.mark.slow
@pytest.mark.parametrize("run_index", range(5))
def test_correct_support_answer_has_no_flag(model, run_index):
    directory = require_shared_path("cases/support")
    case = json.loads((directory / "runs.json").read_text("utf-8"))[run_index]
    replies = [
        ScriptedReply(
            step["thought"],
            tuple(
                (call["tool"], {"expression" if call["tool"] == "calculator" else "query": call["input"]})
                for call in step["calls"]
            ),
        )
        for step in case["steps"]
    ]
    model.script = reply_by_step(*replies, case["answer"])
    trace = run(case["question"], attach=[directory / "handbook.md", directory / "orders.csv"])
    assert trace.answer == case["answer"]
    assert [claim.text for claim in check_answer(trace) if claim.is_flagged] == []
    assert invented_operands(trace) == []
