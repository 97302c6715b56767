"""Format text for the cells of the question and answer tables."""

from agent.evaluation.dataset import Question
from agent.evaluation.export import escape_csv_formula
from agent.text.truncation import truncate_text

MAX_CELL_CHARACTERS = 300


def format_cell(text: str) -> str:
    """Return `text` truncated, and escaped against CSV injection since `st.dataframe` has a CSV download."""
    return escape_csv_formula(truncate_text(text, MAX_CELL_CHARACTERS))


def format_accepted_answers(question: Question) -> str:
    """Return the accepted answers of `question` as one cell, separated by "|"."""
    return format_cell(" | ".join(question.accepted_answers))
