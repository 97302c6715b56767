"""Helpers that create and run scoreboards of addition questions against the scripted model."""

from agent.engine.run_request import Options, parse_columns
from agent.evaluation.dataset import Question
from agent.evaluation.job import start_evaluation
from agent.evaluation.report import build_report
from agent.evaluation.scoreboard import create_scoreboard
from tests.support.scripted import make_tool_reply

DEFAULT_OPTIONS = Options(3, ("calculator",), "Be brief.")


def make_addition_questions(question_count):
    return [Question(f"{operand} + {operand}", (str(2 * operand),)) for operand in range(question_count)]


def get_question_text(request):
    return next(message["content"] for message in request["messages"] if message["role"] == "user")


def answer_addition(request):
    """Reply with the calculator's result, or without tools with "0", which is correct only for 0 + 0."""
    last_message = request["messages"][-1]
    if last_message["role"] == "tool":
        return last_message["content"].split()[0]
    return (
        make_tool_reply("calculator", expression=get_question_text(request)) if request.get("tools") else "0"
    )


def make_scoreboard(workspace, questions, strategies="react,direct", options=DEFAULT_OPTIONS):
    columns = parse_columns(strategies, workspace.settings)
    return create_scoreboard(workspace, "Quiz", questions, columns, options)


def run_scoreboard(workspace, scoreboard, concurrency=None):
    """Run the evaluation until it finishes, and return its report."""
    assert start_evaluation(workspace, scoreboard, concurrency).finished_event.wait(60)
    return build_report(workspace, scoreboard)
