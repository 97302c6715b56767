from agent.evaluation.answer_format import SHORT_ANSWER_INSTRUCTION, infer_answer_form
from agent.evaluation.dataset import Question


def test_infer_answer_form_does_not_leak_rare_answers_as_labels():
    questions = [Question("?", (city,)) for city in ("Paris", "Rome", "Paris")]
    assert infer_answer_form(questions) == SHORT_ANSWER_INSTRUCTION
