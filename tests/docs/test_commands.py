"""Every documented command runs as written after the README's setup, unless it is in SKIP_REASONS."""

import importlib
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from streamlit.web.cli import main_run

from agent.cli.commands import app
from tests.support import documented_inputs
from tests.support.documentation import find_commands, find_unused_keys, match_entry, split_arguments
from tests.support.http import Response, serve_http
from tests.support.mediawiki import serve_mediawiki
from tests.support.shared import ROOT

# In these tables, a key is a substring of a command, and the first match applies.
SKIP_REASONS = {
    "python start.py test": "runs this suite",
    "python start.py install": "downloads packages",
    "python start.py": "serves until interrupted; the `clone` fixture runs it",
    "pip install": "downloads packages",
    "pytest ": "runs part of this suite",
    "sudo ": "needs root",
    "psql ": "needs the reader's PostgreSQL server",
    "streamlit run": "serves on a fixed port until interrupted",
    "python -m agent": "serves until interrupted; tests/browser/test_wheel.py runs it",
    "python -m benchmarks.": "takes minutes",
    "python -m examples.": "needs the built-in model, and overwrites tracked files",
    "python -m tests.fixtures.make": "writes into the checkout",
    "python examples/minimal_agent.py": "needs the built-in model; tests/examples/ runs it",
    "--provider acme": "names the provider that the reader adds",
    "ANTHROPIC_API_KEY=... thoughtline check": "selects the live Anthropic API",
    "thoughtline tool read_page": "names a live HTTPS URL",
}
EXPECTED_STDOUT = {
    "source .venv": r"\A\Z",
    "thoughtline --help": r"Usage: thoughtline",
    "thoughtline history": r"\A\Z",
    'compare "What is 1337': r"56,?154.*From memory",
    'ask "What is 1337': r"\A56,?154\n",
    "> answer.txt": r"\A\Z",
    "ask --json": r'"final_answer": "56154"',
    '--instructions "Answer': r"399\.5.*From memory",
    'compare "What is 17%': r"399\.5.*From memory",
    "What bonus does Amara": r"443\.88",
    'ask "..."': r"\AFrom memory",
    "(123 * 456) + (789 / 3)": r"\A56351\n",
    "--assistant wikipedia-researcher": r"Larkfield.*50\.0%.*Wikipedia.*50\.0%",
    "eval questions.csv": r"\nreact +2 +50\.0%",
    "eval ../shared/data": r"\nreact +2 +100\.0%",
    "tool multiply": r"\A56088\n",
    '"2^10"': r"\A1024\n",
    '"1337 * 42"': r"\A56,?154\n",
    '"15% of 80"': r"\A12\n",
    "tool text": r"olleH",
    "tool to_celsius": r"\A21\.1\n",
    "tool web_search": r"Sea otters eat urchins",
    "tool wikipedia_search": r"14 million",
    "tool wikipedia_lookup": r"Kumotori",
    "# list them": r"calculator +built in +on.*to_celsius",
    "--model qwen3": r"qwen3",
    "--model my-model": r"my-model",
    "thoughtline check": r"scripted",
}
EXPECTED_FILES = {
    "> answer.txt": ("answer.txt", "27 days of leave"),
    "--csv answers.csv": ("answers.csv", "What is 35% of 8640?"),
}
KEYSTROKES = {"--tools add,multiply,divide": "y\ny\ny\n"}  # Each MCP call asks for approval.


def is_synopsis(command):
    """Return whether `command` has a placeholder, such as `FILE` or `[QUESTION]`."""
    return any(re.fullmatch(r"[A-Z]+|\[.*", word) for word in split_arguments(command.text))


COMMANDS = find_commands()
RUNNABLE_COMMANDS = [
    command for command in COMMANDS if not (match_entry(SKIP_REASONS, command) or is_synopsis(command))
]
SKIPPED_COMMANDS = [
    command
    for command in COMMANDS
    if command not in RUNNABLE_COMMANDS
    and split_arguments(command.text)[0] in ("thoughtline", "streamlit", "python", "pytest")
]


@pytest.fixture
def services(shell):
    search_result = {
        "title": "Sea otter",
        "url": "https://example.org/otter",
        "content": "Sea otters eat urchins.",
    }
    with (
        serve_mediawiki(documented_inputs.WIKIPEDIA_PAGES) as wikipedia,
        serve_http(lambda _: Response({"results": [search_result]})) as tavily,
    ):
        shell.allow_server(wikipedia)
        shell.allow_server(tavily)
        shell.variables |= {
            "THOUGHTLINE_WIKIPEDIA": wikipedia.api,
            "THOUGHTLINE_TAVILY_URL": tavily.url,
            "TAVILY_API_KEY": "test-key",  # Else ddgs connects from native code, bypassing the socket guard.
        }
        yield


@pytest.mark.slow
@pytest.mark.parametrize("command", RUNNABLE_COMMANDS, ids=str)
def test_command_runs_as_written(command, shell, services, clone, model, home):
    model.script = documented_inputs.reply_to_request
    documented_inputs.create_named_files(shell.directory, clone)
    documented_inputs.save_documented_tools(home)
    if command.file_name == "mcp.md":
        documented_inputs.save_documented_servers(home, clone.root)
    if command.text.startswith("source "):
        shell.directory = clone.root

    result = shell.run_script(command.prelude + command.text, match_entry(KEYSTROKES, command) or "")

    assert result.returncode == 0, result.stderr
    if pattern := match_entry(EXPECTED_STDOUT, command):
        assert re.search(pattern, result.stdout, re.DOTALL), result.stdout + result.stderr
    if expected_file := match_entry(EXPECTED_FILES, command):
        name, expected_text = expected_file
        assert expected_text in (shell.directory / name).read_text("utf-8")


@pytest.mark.parametrize(
    "command",
    [  # The options of `python -m` are checked against --help, in a subprocess.
        pytest.param(command, marks=[pytest.mark.slow] if re.search(r"python -m .* --", command.text) else [])
        for command in SKIPPED_COMMANDS
    ],
    ids=str,
)
def test_skipped_command_has_valid_arguments(command):
    match split_arguments(command.text):
        case ["thoughtline", name, *arguments]:
            subcommand = typer.main.get_command(app).commands[name]
            required_arguments = [argument for argument in arguments if not argument.startswith("[")]
            assert subcommand.make_context(name, required_arguments).args == []
        case ["streamlit", "run", *arguments]:
            parameters = main_run.make_context("run", arguments).params
            assert (ROOT / parameters["target"]).is_file() and not parameters["args"]
        case ["python", "-m", module, *arguments]:
            is_package = hasattr(importlib.import_module(module), "__path__")
            source_path = Path(
                importlib.util.find_spec(f"{module}.__main__" if is_package else module).origin
            )
            assert is_package or '__name__ == "__main__"' in source_path.read_text("utf-8")
            for option in (argument.split("=")[0] for argument in arguments if argument.startswith("--")):
                assert "ArgumentParser" in source_path.read_text("utf-8")  # Else --help would start it.
                help_text = subprocess.check_output(
                    [sys.executable, "-m", module, "--help"], cwd=ROOT, text=True
                )
                assert option in help_text
        case ["python", "start.py", *arguments]:
            assert " ".join(["python start.py", *arguments]) in importlib.import_module("start").__doc__
        case ["python" | "pytest", path, *_]:
            assert (ROOT / path).exists()
        case _:
            pytest.fail(f"Add a case that checks {command.text!r}.")


def test_every_table_entry_matches_a_documented_command():
    assert find_unused_keys(SKIP_REASONS, COMMANDS) == []
    assert find_unused_keys(EXPECTED_STDOUT | EXPECTED_FILES | KEYSTROKES, RUNNABLE_COMMANDS) == []
