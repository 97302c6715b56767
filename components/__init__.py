"""The Streamlit user interface. It renders the events of the engine in agent/, and has no agent logic."""
