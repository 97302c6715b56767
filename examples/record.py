"""Record the comparisons that the empty page replays, with the built-in model: python -m examples.record"""

from pathlib import Path
from tempfile import TemporaryDirectory

from agent.attachments import attach_file
from agent.engine.run_request import Options, parse_columns
from agent.runtime import archive, chats
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.workspace import Workspace

EXAMPLES_DIRECTORY = Path(__file__).parent
RECORDINGS_DIRECTORY = EXAMPLES_DIRECTORY.parent / "components" / "pages" / "chat" / "recordings"

# The title, question and attachments, by file stem. Each title states the expected outcome, so review
# new recordings before committing them.
SCENARIOS = {
    "1-arithmetic": ("A calculator beats guessing", "What is 8,347 multiplied by 629?", ()),
    "2-letters": (
        "Models are bad at letters",
        "Reverse the string 'Thoughtline' and tell me its length.",
        (),
    ),
    "3-handbook": (
        "Reading your own files",
        "What bonus does Amara earn?",
        ("handbook.md", "sales.csv"),
    ),
    "4-tie": ("The model alone does just as well", "How many days are in 17 weeks?", ()),
    "5-failure": (
        "The agent gets it wrong",
        "A bat and a ball cost $1.10 together. The bat costs $1 more than the ball. What does the ball cost?",
        (),
    ),
}


def record_comparison(
    workspace: Workspace, title: str, question: str, file_names: tuple[str, ...]
) -> archive.Archive:
    """Run `question` with the `react` and `direct` strategies in a new chat, and return its archive."""
    store, owner = workspace.store, workspace.owner
    chat_id = store.create_chat(owner, title)
    for file_name in file_names:
        attach_file(store.get_files_directory(chat_id), file_name, EXAMPLES_DIRECTORY / file_name)
    columns = parse_columns("react,direct", workspace.settings)
    for run_id in chats.ask_question(workspace, chat_id, question, columns, Options(max_steps=10)):
        print(f"{title}: {get_runner(workspace).wait_for_trace(owner, run_id).answer}")
    return archive.build_archive(workspace, title, store.list_runs(owner, chat_id))


def main() -> None:
    """Overwrite the recording of each of SCENARIOS."""
    with TemporaryDirectory() as home:
        workspace = Workspace(load_settings(home=home, provider="builtin"))
        for file_stem, scenario in SCENARIOS.items():
            recording_json = archive.serialize_archive(record_comparison(workspace, *scenario))
            (RECORDINGS_DIRECTORY / f"{file_stem}.json").write_text(recording_json + "\n")


if __name__ == "__main__":
    main()
