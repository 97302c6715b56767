"""The limits on a run. docs/settings.md states them for users."""

MAX_QUESTION_CHARACTERS = 50_000
MAX_OBSERVATION_CHARACTERS = 12_000
MAX_HISTORY_CHARACTERS = 60_000
MAX_STEPS = 200
MAX_CALLS_PER_STEP = 16
MAX_COLUMNS = 3
MAX_IMPORT_BYTES = 200_000_000  # Streamlit's limit on an upload.
MAX_TOOL_TIMEOUT_SECONDS = 1_000_000  # System timers overflow on far larger values.
MAX_QUEUED_QUESTIONS = 10
MAX_SUBAGENT_DEPTH = 2
MAX_SUBAGENTS_PER_CALL = 5
MAX_SUBAGENT_STEPS = 60  # Shared by all the subagents of one run.
