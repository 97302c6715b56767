import pytest
from streamlit.testing.v1 import AppTest


def resolve_tampered_columns():
    """A Streamlit script. AppTest runs only its source, so it has its own imports."""
    from dataclasses import replace

    import streamlit as st

    from agent.errors import ThoughtlineError
    from components.session import run_settings, sidebar_state

    tampered_choice = replace(
        sidebar_state.get_model_choice(), model="expensive", base_url="http://127.0.0.1:9/v1"
    )
    sidebar_state.set_preferences(
        provider="ollama",
        models={"compatible": tampered_choice, "ollama": replace(tampered_choice, provider="ollama")},
    )
    st.session_state.sidebar_model = run_settings.resolve_columns()[0].model
    try:
        run_settings.resolve_column(
            sidebar_state.ColumnChoice(strategy="direct", model=st.session_state.requested_model)
        )
    except ThoughtlineError as error:
        st.session_state.error_message = str(error)


@pytest.mark.parametrize(
    "requested_model",
    ["expensive", "ollama:qwen3", "builtin:/etc/model.gguf", "anthropic", "openai:gpt-6.2-sol"],
)
def test_resolve_column_enforces_visitor_allowlist_despite_tampered_widgets(
    requested_model, model, monkeypatch
):
    monkeypatch.setenv("THOUGHTLINE_SHARED", "true")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-hosts-key")
    app = AppTest.from_function(resolve_tampered_columns, default_timeout=60)
    app.session_state.requested_model = requested_model
    session_state = app.run().session_state
    assert (session_state.sidebar_model.model, session_state.sidebar_model.base_url) == (
        "scripted",
        f"{model.url}/v1",
    )
    assert "does not offer" in session_state.error_message
