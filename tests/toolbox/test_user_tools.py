import sys
from contextlib import closing

import pytest

from agent import run
from agent.toolbox import registry, source_files
from tests.support.scripted import make_tool_reply, reply_in_order
from tests.support.waiting import wait_until

DOUBLE_CODE = 'def double(n: int) -> int:\n    """Double it."""\n    return n * 2\n'


@pytest.fixture
def tools_directory(home, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (home / "tools").mkdir()
    return home / "tools"


def list_user_tools(workspace, wait=True):
    return {
        name: tool for name, tool in registry.list_tools(workspace, wait).items() if tool.origin == "yours"
    }


def test_typed_function_in_tool_file_becomes_tool(model, tools_directory):
    (tools_directory / "mine.py").write_text(DOUBLE_CODE, encoding="utf-8-sig", newline="\r\n")
    model.script = reply_in_order(make_tool_reply("double", n="21"), "Done.")
    assert run("Double 21.").steps[0].observations[0].content == "42"


def test_tool_file_exposes_only_its_own_public_functions(workspace, context, tools_directory):
    (tools_directory / "_shared_rates.py").write_text("RATE = 3\ndef rate() -> int: return RATE")
    (tools_directory / "my tools.py").write_text(
        "from __future__ import annotations\n"
        "from dataclasses import dataclass\nfrom functools import cache\nfrom _shared_rates import rate\n"
        "@dataclass\nclass Box:\n    side: int\n"
        "def _helper(n: int) -> int: return n\n"
        "@cache\ndef scale(n: int) -> int: return n * rate()\n"
        "async def area(box: Box) -> int: return box.side ** 2\n"
        "def weather(place: str) -> str: return 'Mine.'\n"
        "if __name__ == '__main__': raise SystemExit\n"
    )
    tools = list_user_tools(workspace)
    assert list(tools) == ["scale", "area", "my_tools_weather"] and registry.list_load_errors(workspace) == []
    assert tools["scale"].call({"n": 2}, context).text == "6"
    assert tools["area"].call({"box": {"side": 3}}, context).text == "9"


@pytest.mark.parametrize(
    ("code", "expected_message"),
    [
        (b"\ndef broken(:", "line 2"),
        (b"\n\nimport no_such_library", "No module named 'no_such_library' (line 3)"),
        (b"raise SystemExit(1)", "SystemExit"),
        (b"name = '\xe9'", "UTF-8"),
        (b"def untyped(n): ...", "untyped is not a tool"),
        (b"def odd(n: 'Unknown') -> int: ...", "odd cannot be a tool"),
        (b"def odd(n: Unknown) -> int: ...", "odd cannot be a tool"),
    ],
)
def test_invalid_tool_file_is_reported_and_others_load(workspace, tools_directory, code, expected_message):
    (tools_directory / "bad.py").write_bytes(code)
    (tools_directory / "good.py").write_text(DOUBLE_CODE)
    assert list(list_user_tools(workspace)) == ["double"]
    [error_message] = registry.list_load_errors(workspace)
    assert error_message.startswith("bad.py") and expected_message in error_message


def test_tool_file_reloads_only_when_changed(workspace, context, tools_directory):
    (tools_directory / "mine.py").write_text(DOUBLE_CODE)
    assert list_user_tools(workspace)["double"] is list_user_tools(workspace)["double"]
    (tools_directory / "mine.py").write_text(DOUBLE_CODE.replace("* 2", "* 20"))
    assert list_user_tools(workspace)["double"].call({"n": 1}, context).text == "20"
    (tools_directory / "mine.py").unlink()
    assert list_user_tools(workspace) == {}


def test_hung_tool_file_does_not_block_list_tools(workspace, tools_directory, monkeypatch):
    monkeypatch.setattr(source_files, "LOAD_TIMEOUT_SECONDS", 0.3)
    (tools_directory / "slow.py").write_text(
        f"import threading\n{DOUBLE_CODE}release_event = threading.Event()\nrelease_event.wait()"
    )
    assert list_user_tools(workspace, wait=False) == list_user_tools(workspace) == {}
    assert "slow.py is still loading" in registry.list_load_errors(workspace)[0]
    wait_until(lambda: hasattr(sys.modules.get("thoughtline_tools_slow"), "release_event"))
    sys.modules["thoughtline_tools_slow"].release_event.set()
    wait_until(lambda: "double" in list_user_tools(workspace))


def test_tool_file_suffix_is_case_insensitive(workspace, tools_directory):
    (tools_directory / "GOOD.PY").write_text(DOUBLE_CODE)
    assert list(list_user_tools(workspace)) == ["double"]


def test_registry_close_releases_modules_and_forces_reload(tools_directory):
    (tools_directory / "reloaded.py").write_text(DOUBLE_CODE)
    with closing(
        source_files.SourceFileRegistry(lambda module, _: ([module.double(2)], []))
    ) as file_registry:
        [first_file] = file_registry.load_files(tools_directory, wait=True)
        assert file_registry.load_files(tools_directory, wait=True) == [first_file]
        assert first_file.module_name in sys.modules

        file_registry.close()
        assert first_file.module_name not in sys.modules
        [second_file] = file_registry.load_files(tools_directory, wait=True)
        assert second_file is not first_file
        assert second_file.items == [4]
