"""Select the model with which a stored run continues, on Retry or in a fork."""

from agent.store.store import RunRow
from agent.values import ModelChoice
from components.session import run_settings, sidebar_state


def get_sidebar_model(run_row: RunRow) -> ModelChoice:
    """Return the sidebar's current model for the column of `run_row`, even if that column is hidden.

    Raises:
        ModelError: A visitor may not use that model.
    """
    columns = sidebar_state.get_preferences().columns
    candidates = [*columns[run_row.position : run_row.position + 1], *columns]
    column = next((candidate for candidate in candidates if candidate.strategy == run_row.strategy), None)
    return run_settings.resolve_column_model(column) if column else sidebar_state.get_model_choice()
