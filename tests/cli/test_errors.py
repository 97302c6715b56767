"""The report of an error that ends a command."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["ask"], "question is empty"),
        (["ask", "-f", "none.txt"], "Could not read none.txt"),
        (["ask", "Hi", "-f", "none.txt"], "QUESTION or --file, not both"),
        (["ask", "Hi", "--attach", "none.pdf"], "none.pdf"),
        (["ask", "Hi", "--strategy", "magic"], "no strategy named magic"),
        (["ask", "Hi", "--strategy", "react,cot"], "ask takes one --strategy and one --assistant, got 2"),
        (["ask", "Hi", "--tools", "magic"], "no tool named magic"),
        (["ask", "Hi", "--steps", "0"], "max_steps"),
        (["compare", "Hi", "--strategies", "act,cot,rag,react,direct"], "at most 4"),
        (["eval", "none.csv"], "Could not read none.csv"),
        (["tool", "calculator", "1/0"], "Division by zero"),
        (["tool", "sql", "select 1"], "Attach"),
    ],
)
def test_invalid_input_prints_one_error_line_and_has_no_side_effects(
    cli, model, workspace, arguments, expected_message
):
    exit_status, stdout, stderr = cli(*arguments)
    assert (exit_status, stdout, stderr.count("\n")) == (1, "", 1)
    assert expected_message in stderr
    assert workspace.store.list_chats(workspace.owner) == model.requests == []
