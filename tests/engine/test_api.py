import inspect

import pytest

from agent import RunFailedError, run
from agent.api import RunOptions
from agent.engine.strategies import STRATEGIES
from agent.errors import InputError, LimitError, NotFoundError, SettingsError
from tests.support.scripted import make_tool_reply, reply_in_order


def test_run_stores_nothing_by_default(model, home):
    run("Hello?")
    assert list(home.iterdir()) == []


def test_run_with_store_saves_run(model, workspace):
    run("Hello?", store=True)
    [row] = workspace.store.list_latest_runs("local")
    assert (row.question, row.status) == ("Hello?", "done")


@pytest.mark.parametrize(
    ("arguments", "error_class", "message"),
    [
        ({"question": " "}, InputError, "empty"),
        ({"question": "x" * 50_001}, LimitError, "limit is 50,000"),
        ({"question": "Go.", "strategy": "magic"}, NotFoundError, "no strategy named magic"),
        ({"question": "Go.", "max_steps": 0}, SettingsError, "max_steps is not valid"),
        ({"question": "Go.", "tools": ["abacus"]}, RunFailedError, "no tool named abacus"),
        ({"question": "Go.", "tools": "calculator"}, InputError, "take a list"),
        ({"question": "Go.", "attach": "notes.md"}, InputError, "take a list"),
    ],
)
def test_run_rejects_invalid_argument_before_any_request(model, arguments, error_class, message):
    with pytest.raises(error_class, match=message):
        run(**arguments)
    assert model.requests == []


def test_run_redacts_api_key_in_question_history_and_attachment(model, monkeypatch, tmp_path):
    api_key = "sk-ant-very-secret"
    monkeypatch.setenv("ANTHROPIC_API_KEY", api_key)
    (tmp_path / "keys.csv").write_text(f"service,token\nmail,{api_key}\n")
    model.script = reply_in_order(make_tool_reply("sql", query="SELECT * FROM keys"), "Done.")
    trace = run(f"Is {api_key} listed?", attach=[tmp_path / "keys.csv"], history=[(api_key, api_key)])
    assert trace.steps[0].observations[0].table.rows == (("mail", "[secret]"),)
    assert api_key not in repr([trace.events, model.requests])


def test_run_docstring_lists_every_option_and_strategy():
    option_names = [*inspect.signature(run).parameters, *inspect.get_annotations(RunOptions)]
    assert [name for name in option_names if f"{name}: " not in run.__doc__] == []
    assert [name for name in STRATEGIES if f'"{name}"' not in run.__doc__] == []
