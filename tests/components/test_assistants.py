"""The sidebar and the dialogs with an assistant open, through Streamlit's AppTest."""

import pytest
from streamlit.testing.v1 import AppTest

from agent.evaluation.job import get_latest_job
from agent.evaluation.scoreboard import list_scoreboards
from agent.runtime.assistants import library
from tests.support.assistants import FILES, INSTRUCTIONS, write_assistant
from tests.support.chatting import wait_for_run
from tests.support.shared import ROOT


@pytest.fixture
def directory(home, model):
    return write_assistant(home / "assistants/acme", tools=["sql"], max_steps=3, strategies=["act", "direct"])


def open_app(**query_parameters):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.query_params.update(query_parameters)
    assert not app.run().exception
    return app


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def ask_question(app, workspace, question="Why?"):
    """Return the first event of each run of the question."""
    assert not app.chat_input[0].set_value(question).run().exception
    rows = workspace.store.list_runs(workspace.owner, workspace.store.list_chats(workspace.owner)[0].id)
    return [wait_for_run(workspace, row.id).started for row in rows if row.turn == rows[-1].turn]


def test_assistant_settings_apply_and_sidebar_changes_stay_in_tab(workspace, directory):
    app = open_app(assistant="Acme desk")
    agent, baseline = ask_question(app, workspace)
    assert (agent.strategy, agent.tools, agent.max_steps, baseline.instructions) == (
        "act",
        ("sql",),
        3,
        INSTRUCTIONS,
    )

    find_widget(app.number_input, "Max iterations").set_value(7).run()
    find_widget(app.button, "Add “Files pasted in”").click().run()
    find_widget(app.button, "New chat").click().run()
    assert [(started.strategy, started.max_steps) for started in ask_question(app, workspace)] == [
        ("act", 7),
        ("direct", 7),
        ("full-context", 7),
    ]

    find_widget(app.selectbox, "Assistant").set_value("").run()
    agent, _ = ask_question(app, workspace)
    assert (agent.strategy, agent.tools, agent.max_steps, agent.assistant) == ("react", None, 10, "")
    assert library.find_assistant(workspace, "acme").definition.max_steps == 3


def test_reopened_chat_uses_edited_assistant_and_survives_its_deletion(workspace, directory):
    ask_question(open_app(assistant="acme"), workspace)
    app = open_app(chat=workspace.store.list_chats(workspace.owner)[0].id)
    write_assistant(directory, instructions="Edited.")
    assert ask_question(app, workspace)[0].instructions == "Edited."

    (directory / "assistant.toml").unlink()
    app.chat_input[0].set_value("Lost?").run()
    assert "was deleted" in app.error[0].value and "new questions go without it" in app.warning[0].value
    assert ask_question(app, workspace)[0].instructions == ""


def test_assistant_model_applies_until_user_chooses_another(workspace, directory):
    write_assistant(directory, model="pinned")
    app = open_app(assistant="acme")
    assert ask_question(app, workspace)[0].model.model == "pinned"
    find_widget(app.selectbox, "Provider").set_value("ollama").run()
    find_widget(app.selectbox, "Provider").set_value("compatible").run()
    assert ask_question(app, workspace)[0].model.model == "scripted"


def test_unconfigured_assistant_model_is_explained(workspace, directory):
    write_assistant(directory, provider="anthropic")
    app = open_app(assistant="acme")
    assert any("made for anthropic" in caption.value for caption in app.sidebar.caption)
    assert ask_question(app, workspace)[0].model.model == "scripted"


def test_column_can_have_own_assistant_or_none(workspace, directory):
    app = open_app(assistant="acme")
    for label, value in (("Assistant for column 1", "wikipedia-researcher"), ("Assistant for column 2", ".")):
        app.session_state["section-Columns to compare"] = True
        widget = find_widget(app.run().selectbox, label)
        app.session_state["section-Columns to compare"] = True
        widget.set_value(value).run()
    agent, baseline = ask_question(app, workspace)
    assert (agent.assistant, agent.tools[0], baseline.instructions) == (
        "Wikipedia researcher",
        "wikipedia_search",
        "",
    )


def test_pasting_column_sits_out_chat_without_files(workspace, model):
    app = open_app()
    app.chat_input[0].upload("handbook.md", FILES["handbook.md"].encode()).run()
    find_widget(app.button, "Add “Files pasted in”").click().run()
    assert len(ask_question(app, workspace)) == 3
    find_widget(app.button, "New chat").click().run()
    assert [started.strategy for started in ask_question(app, workspace)] == ["react", "direct"]


def test_query_parameter_never_opens_path(model, tmp_path):
    app = open_app(assistant=str(write_assistant(tmp_path / "private")))
    assert "no assistant named" in app.warning[0].value


def test_damaged_recordings_are_reported_in_place_of_slides(directory):
    (directory / "recordings.json").write_text("{")
    assert "is damaged" in open_app(assistant="acme", present="1").error[0].value


def test_missing_strategy_is_left_out_with_note(workspace, directory):
    write_assistant(directory, strategies=["reflexion", "direct"])
    app = open_app(assistant="acme")
    assert any("no column for reflexion" in caption.value for caption in app.sidebar.caption)
    assert [started.strategy for started in ask_question(app, workspace)] == ["direct"]


def test_scoreboard_form_applies_assistant_to_every_column(workspace, directory):
    def render_scoreboard_page():
        from components.pages import scoreboard

        scoreboard.render_page()

    app = AppTest.from_function(render_scoreboard_page, default_timeout=60).run()
    find_widget(app.selectbox, "Assistant").set_value("acme").run()
    assert not find_widget(app.button, "Start scoring").click().run().exception
    [scoreboard] = list_scoreboards(workspace)
    assert get_latest_job(scoreboard).finished_event.wait(30)
    rows = workspace.store.list_runs(workspace.owner, scoreboard.id)
    started_events = [wait_for_run(workspace, row.id).started for row in rows]
    assert {(event.instructions, event.tools, event.max_steps) for event in started_events} == {
        (INSTRUCTIONS, ("sql",), 3)
    }
    assert any("Acme desk" in caption.value for caption in app.caption)
