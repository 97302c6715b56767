import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from agent.errors import ThoughtlineError
from agent.evaluation.answer_format import (
    NUMERIC_ANSWER_INSTRUCTION,
    SHORT_ANSWER_INSTRUCTION,
    infer_answer_form,
)
from agent.evaluation.dataset import Question, read_questions
from agent.evaluation.metrics import score_answer
from tests.support.shared import require_shared_path

CSV_TEXT = "question,answer\nWho is Zoë's agent?,007\nWhich code?,NA | NAM\nSay hello.,\n"
EXPECTED_QUESTIONS = [
    Question("Who is Zoë's agent?", ("007",)),
    Question("Which code?", ("NA", "NAM")),
    Question("Say hello."),
]
JSON_LINES_TEXT = """{"Question": "Who is Zo\\u00eb's agent?", "answer": "007"}

{"question": "Which code?", "answers": ["NA", "NAM"]}
{"question": "Say hello.", "answer": null}"""


def build_workbook():
    workbook, buffer = Workbook(), io.BytesIO()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Quiz")
    for row in [["My quiz"], [], *(line.split(",") for line in CSV_TEXT.splitlines())]:
        sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("q.csv", CSV_TEXT.encode()),
        ("Q.CSV", ("My quiz\n\n" + CSV_TEXT.replace(",", ";").replace("\n", "\r\n\r\n")).encode("utf-8-sig")),
        ("q.tsv", CSV_TEXT.replace(",", "\t").replace("answer", " Accepted_Answer(s)").encode("utf-16")),
        ("q.csv", CSV_TEXT.replace("answer", "Answer 1,Answer 2").replace(" | ", ",").encode()),
        ("q.csv", f"```csv\n{CSV_TEXT}```\n".encode()),
        ("q.jsonl", JSON_LINES_TEXT.encode()),
        ("q.json", f"[{','.join(filter(None, JSON_LINES_TEXT.splitlines()))}]".encode()),
        ("q.xlsx", build_workbook()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_questions_accepts_common_formats_and_encodings(file_name, content):
    assert read_questions(file_name, content) == EXPECTED_QUESTIONS


@pytest.mark.parametrize(
    ("cells", "answers"),
    [
        (["3,142", "1,5", "1.250.000"], ["3.142", "1.5", "1250000"]),
        (["1.5E+03", "(20)", "007"], ["1500", "20", "007"]),
        (["1.5E+03", "(20)"], ["1,500", "-20"]),
        (["25/03/1990", "04/11/2001", "Paris"], ["March 25, 1990", "4 November 2001", "paris"]),
    ],
)
def test_read_questions_reverses_spreadsheet_formatting(cells, answers):
    text = "question;answer\n" + "".join(f"What?;{cell}\n" for cell in cells)
    for question, answer in zip(read_questions("q.csv", text.encode()), answers, strict=True):
        assert score_answer(answer, question.accepted_answers).exact_match


@pytest.mark.parametrize(
    ("file_name", "text", "message_pattern"),
    [
        ("q.csv", "Frage,Antwort\nWer?,Ich\n", 'no column named "question" .it has "Frage", "Antwort"'),
        ("q.csv", "question,answer\n", "no questions"),
        ("q.csv", "question,answer\nWho?,Me\n,Paris\n", '"Paris" has no question'),
        ("q.csv", "question;answer\nHow far?;1.234\n", "could be 1.234 or 1234"),
        ("q.jsonl", '{"question": "Who?"}\n{"question": \n', "Line 2 of q.jsonl is not valid JSON"),
        ("q.jsonl", '{"question": "Who?", "answer": {"a": 1}}', "nested value"),
        ("q.pdf", "question", "Use CSV"),
    ],
)
def test_read_questions_rejects_invalid_file_with_cause(file_name, text, message_pattern):
    with pytest.raises(ThoughtlineError, match=message_pattern):
        read_questions(file_name, text.encode())


@given(st.sampled_from(["q.csv", "q.jsonl"]), st.text('question,;answer"{}[]:|\n1.e/-', max_size=40))
def test_read_questions_raises_only_thoughtline_error_for_arbitrary_text(file_name, text):
    prefix = "question,answer\n" if file_name == "q.csv" else '{"question": "Who?", "answer": '
    with suppress(ThoughtlineError):
        assert all(question.text for question in read_questions(file_name, (prefix + text).encode()))


@pytest.mark.parametrize(
    ("file_name", "expected_count", "expected_instruction"),
    [
        ("hotpotqa.jsonl", 941, SHORT_ANSWER_INSTRUCTION),
        ("gsm8k.jsonl", 986, NUMERIC_ANSWER_INSTRUCTION),
        ("fever.jsonl", 233, "NOT ENOUGH INFO, REFUTES, SUPPORTS"),
        ("bamboogle.csv", 125, SHORT_ANSWER_INSTRUCTION),
    ],
)
def test_read_questions_loads_public_datasets_unmodified(file_name, expected_count, expected_instruction):
    questions = read_questions(file_name, require_shared_path(f"data/{file_name}").read_bytes())
    assert len(questions) == expected_count
    assert all(question.accepted_answers for question in questions)
    assert expected_instruction in infer_answer_form(questions)
