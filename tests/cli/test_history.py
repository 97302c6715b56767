"""`thoughtline history`."""

import json


def test_history_json_is_empty_array_without_runs(cli):
    assert cli("history", "--json").stdout == "[]\n"


def test_history_json_lists_newest_run_first(cli, model):
    cli("ask", "Who is Zoë?")
    cli("ask", "Two\nlines?")
    run_logs = json.loads(cli("history", "--json").stdout)
    assert [run_log["task"] for run_log in run_logs] == ["Two\nlines?", "Who is Zoë?"]


def test_history_table_collapses_question_to_one_line(cli, model):
    cli("ask", "Two\nlines?")
    assert "Two lines?" in cli("history").stdout
