"""The documented Python, settings and data snippets work as written."""

import io
import re

import pytest
from dotenv import dotenv_values

from agent.settings import load_settings
from tests.support import documented_inputs
from tests.support.documentation import (
    find_assignments,
    find_blocks,
    find_unused_keys,
    get_block,
    match_entry,
)
from tests.support.searching import WikipediaSession

PYTHON_BLOCKS = find_blocks("python")
SETTING_ASSIGNMENTS = [line for line in find_assignments() if re.search(r"THOUGHTLINE_|_API_KEY", line.text)]

GENERATED_TOOL_TEMPLATE = """
from agent.settings import load_settings
from agent.toolbox.generated import save_generated_tool
from agent.workspace import Workspace
save_generated_tool(Workspace(load_settings()), "city_weather", "Get the weather.", {code!r})
import sys
from agent.cli import main
sys.argv = ["thoughtline", "tool", "city_weather", "Oslo"]
main()
"""
# The script around each block that is a fragment. A key is a substring of the block.
TEMPLATES = {
    "def to_celsius": "{code}print(to_celsius(70))",
    "def restart": "{code}from agent import run\nrun('Restart nginx.', tools=[restart], approve=print)",
    "run(question, approve=": "from agent import run\nquestion = 'Restart nginx.'\n{code}",
    "def city_weather": GENERATED_TOOL_TEMPLATE,
}
EXPECTED_OUTPUT = {
    "-> ToolResult": r"Inventory of 1 March",
    "def doubt_first": r"Thought 1: From memory",
    'assistant="larkfield': r"443\.88",
    "def stock": r"Observation 1: 1200\n.*340 True 330\n.*1200",
    "in stream(": r"observation 512\n.*answer 512\n",
    "check_answer(trace)": r"19250000 calculated in step 1.*text='2750000'.*Only the agent",
    "def to_celsius": r"\A21\.1\n",
    "def restart": r"restart:nginx",
    "run(question, approve=": r"Restart nginx\. \[y/N\]",
    # The URL is a live service's, so the call is denied at its approval prompt.
    "def city_weather": r"Not allowed:.*api\.openweathermap\.org",
}


@pytest.mark.slow
@pytest.mark.parametrize("block", PYTHON_BLOCKS, ids=str)
def test_python_block_runs(block, shell, model, home):
    model.script = documented_inputs.reply_to_request
    documented_inputs.save_documented_tools(home)
    shell.variables["OPENWEATHER_TOOL_API_KEY"] = "test-key"
    script = (match_entry(TEMPLATES, block) or "{code}").format(code=block.text)
    (shell.directory / "example.py").write_text(script, "utf-8")

    result = shell.run_script("run_forked example.py", keystrokes="n\n")

    output = result.stdout + result.stderr
    assert result.returncode == int("def city_weather" in block.text), output
    if pattern := match_entry(EXPECTED_OUTPUT, block):
        assert re.search(pattern, output, re.DOTALL), output


def test_every_table_entry_matches_a_documented_block():
    assert find_unused_keys(TEMPLATES | EXPECTED_OUTPUT, PYTHON_BLOCKS) == []


@pytest.mark.parametrize("assignment", SETTING_ASSIGNMENTS, ids=str)
def test_variable_changes_the_settings(assignment, monkeypatch):
    default_settings = load_settings()
    [(name, value)] = dotenv_values(stream=io.StringIO(assignment.text)).items()
    monkeypatch.setenv(name, value)
    assert load_settings() != default_settings


def test_wikipedia_pages_block_is_searchable(tmp_path):
    (tmp_path / "pages.jsonl").write_text(get_block("wikipedia.md", "json"))
    session = WikipediaSession(tmp_path / "pages.jsonl")
    assert "48,210" in session.search_pages("Arden").text
    assert "Tarn College" in session.search_pages("Mira Voss").text
