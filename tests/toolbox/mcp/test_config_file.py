"""Reading and editing mcp.json."""

import json

import pytest

from agent.errors import InputError, SettingsError
from agent.toolbox.mcp import add_server, remove_server
from agent.toolbox.mcp.config_file import read_server_entries

ENTRY = {"command": "café", "args": ["a b"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("section", ["mcpServers", "servers"])
def test_read_accepts_any_encoding_and_section_key(home, encoding, section):
    text = json.dumps({section: {"one": ENTRY}}, indent=2, ensure_ascii=False)
    (home / "mcp.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_server_entries(home) == {"one": ENTRY}


@pytest.mark.parametrize("text", ["", " \n", "{}", '{"mcpServers": {}}'])
def test_read_returns_no_entries_for_empty_file(home, text):
    (home / "mcp.json").write_text(text)
    assert read_server_entries(home) == {}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('{\n// mine\n"mcpServers": {}}', "line 2. JSON has no comments"),
        ('{"mcpServers": {} /* mine */}', "no comments"),
        ('{"mcpServers": {"a": {"args": ["x",]}}}', "Remove the comma"),
        ('{"mcpServers": {},\n}', "Remove the comma"),
        (r'{"mcpServers": {"a": {"command": "C:\Users"}}}', "backslash"),
        ("{“mcpServers”: {}}", "straight double quotation marks"),
        ('{"mcpServers": {}, "mcpServers": {}}', "twice"),
        ('{"mcpServers": []}', "structure"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_file_reports_cause_and_is_not_overwritten(home, text, expected_message):
    (home / "mcp.json").write_text(text, encoding="utf-8")
    for operation in (lambda: read_server_entries(home), lambda: add_server(home, "new", "run")):
        with pytest.raises(SettingsError, match=expected_message):
            operation()
    assert (home / "mcp.json").read_text(encoding="utf-8") == text


def test_read_rejects_entries_outside_section(home):
    (home / "mcp.json").write_text(json.dumps({"one": ENTRY}))
    with pytest.raises(SettingsError, match='no "mcpServers"'):
        read_server_entries(home)


def test_add_and_remove_preserve_other_content_and_follow_symlink(home, tmp_path):
    original_document = {
        "inputs": [{"id": "x"}],
        "servers": {"one": ENTRY | {"env": {"A": "${B}"}, "own": 1}, "bad": 3},
    }
    symlink_target = tmp_path / "shared-with-an-editor.json"
    symlink_target.write_text(json.dumps(original_document))
    (home / "mcp.json").symlink_to(symlink_target)

    add_server(home, " files ", 'npx -y server "/my files"', "TOKEN = 'a=b'\n\n")
    add_server(home, "remote", "https://example.org/mcp", "Authorization: Bearer abc")
    entries = json.loads(symlink_target.read_text())["servers"]
    assert entries["files"] == {
        "command": "npx",
        "args": ["-y", "server", "/my files"],
        "env": {"TOKEN": "a=b"},
    }
    assert entries["remote"]["headers"] == {"Authorization": "Bearer abc"}
    assert symlink_target.stat().st_mode & 0o077 == 0

    remove_server(home, "files")
    remove_server(home, "remote")
    assert json.loads(symlink_target.read_text()) == original_document


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("", "run"), "name is empty"),
        (("one", "run"), "already a server"),
        (("two", " "), "command is empty"),
        (("two", "run 'open"), "not closed"),
        (("two", "run", "A=1\nnonsense"), "line 2"),
    ],
)
def test_add_server_rejects_invalid_arguments(home, arguments, expected_message):
    add_server(home, "one", "first")
    with pytest.raises(InputError, match=expected_message):
        add_server(home, *arguments)
    assert read_server_entries(home) == {"one": {"command": "first", "args": []}}
