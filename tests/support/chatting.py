"""Submit a question to a stored chat, and wait for its runs."""

from agent.engine.run_request import Options, parse_columns
from agent.runtime import chats
from agent.runtime.runner import get_runner


def ask_and_wait(workspace, chat_id, question, columns="react,direct", **options):
    """Return the trace of each column's run, by run ID."""
    columns = parse_columns(columns, workspace.settings)
    run_ids = chats.ask_question(
        workspace, chat_id, question, columns, Options(**{"max_steps": 10} | options)
    )
    return {run_id: wait_for_run(workspace, run_id) for run_id in run_ids}


def wait_for_run(workspace, run_id):
    return get_runner(workspace).wait_for_trace(workspace.owner, run_id)
