"""The app without a browser, through Streamlit's AppTest."""

import streamlit as st
from streamlit.testing.v1 import AppTest

from agent.attachments import attach_file, list_attachments
from components.pages.chat import chat_input
from components.pages.chat.view_state import open_chat
from tests.support.chatting import wait_for_run
from tests.support.shared import ROOT


def run_app():
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60).run()
    assert not app.exception
    return app


def get_selectbox(app, label):
    return next(widget for widget in app.selectbox if widget.label == label)


def test_app_renders_in_consecutive_sessions(model):
    for _ in range(2):
        app = run_app()
        assert app.chat_input
        assert [widget.label for widget in app.sidebar.selectbox] == ["Assistant", "Provider", "Model"]


def test_sidebar_lists_only_allowed_providers_and_models_for_visitor(model, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SHARED", "true")
    monkeypatch.setenv("THOUGHTLINE_SHARED_MODELS", "small, large")
    app = run_app()
    assert get_selectbox(app, "Provider").options == [
        "Compatible server",
        "Anthropic",
        "OpenAI",
        "Gemini",
        "OpenRouter",
    ]
    assert get_selectbox(app, "Model").options == ["small", "large"]
    assert not {"Base URL", "API key"} & {widget.label for widget in app.text_input}
    get_selectbox(app, "Model").select("large").run()
    assert get_selectbox(app, "Model").value == "large"
    get_selectbox(app, "Provider").select("openai").run()
    assert app.sidebar.text_input[0].placeholder == "Paste your key"


def test_incomplete_auth_settings_still_require_sign_in(model, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SHARED", "true")
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.secrets["auth"] = {"cookie_secret": "only this"}
    assert [button.label for button in app.run().button] == ["Sign in"]
    assert not app.chat_input


def test_missing_replay_leaves_the_open_chat_updating(model):
    app = run_app()
    app.chat_input[0].set_value("First?").run()
    app.query_params["replay"] = "no-such-run"
    app.run()
    assert "may have been deleted" in app.error[0].value
    app.chat_input[0].set_value("Second?").run()
    assert app.session_state.chat_turns.count_turns() == 2


def test_interrupted_upload_completes_in_original_chat(model, workspace, monkeypatch):
    def open_new_chat(*_, **__):
        monkeypatch.setattr(chat_input, "attach_file", attach_file)
        open_chat(None)
        st.rerun()

    monkeypatch.setattr(chat_input, "attach_file", open_new_chat)
    app = run_app()
    app.chat_input[0].upload("notes.txt", b"Some notes.").set_value("What is in it?").run()
    [chat] = workspace.store.list_chats(workspace.owner, "", 10)
    assert [
        attachment.name for attachment in list_attachments(workspace.store.get_files_directory(chat.id))
    ] == ["notes.txt"]
    runs = workspace.store.list_runs(workspace.owner, chat.id)
    assert [wait_for_run(workspace, run.id).answer for run in runs] == ["Hello.", "Hello."]
