import threading

import pytest

from agent.errors import ToolError
from agent.toolbox.generated import sandbox
from agent.toolbox.generated.definition import ALLOWED_MODULES
from tests.support.http import Response, serve_http


def build_code(*lines):
    return "def probe():\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("return 'é'", "é"),
        ("return {'é': [1, 2.5, None], 'b': {3}}", '{"é": [1, 2.5, null], "b": [3]}'),
        ("return {(1, 2): 3}", "{(1, 2): 3}"),
        ("print('only printed')", "only printed"),
        ("print('note'); return 2**70", f"{2**70}\n\nPrinted:\nnote"),
        ("import time; time.sleep(0.01); return 1", "1"),
    ],
)
def test_return_value_and_output_are_serialized_as_text(run_code, line, expected_text):
    assert run_code(build_code(line)) == expected_text


def test_every_allowed_module_is_importable(run_code):
    assert run_code(build_code(f"import {', '.join(ALLOWED_MODULES)}", "return 'all there'")) == "all there"


@pytest.mark.parametrize(
    ("code", "expected_message"),
    [
        (build_code("x = 0", "return 1 / x"), r"ZeroDivisionError.*\nIn line 3: return 1 / x"),
        (build_code("return unknown(1)"), "NameError.*unknown"),
        (build_code("return unknown"), "NameError.*unknown"),
        (build_code("yield 1"), "yield"),
        (build_code("return http_request('x', method='BREW')"), r"method.*'GET'.*\nIn line 2"),
    ],
)
def test_runtime_error_reports_type_and_line(run_code, code, expected_message):
    with pytest.raises(ToolError, match=expected_message):
        run_code(code)


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (["while True: pass"], "TimeoutError"),
        (
            ["while True:", "    try:", "        while True: pass", "    except BaseException: pass"],
            "TimeoutError",
        ),
        (["import time", "while True: time.sleep(0.1)"], "TimeoutError"),
        (["return len('x' * 10**9)"], "(?i)memory"),
        (["return probe()"], "RecursionError"),
        (["return 'x' * 2_000_000"], "Return less"),
        (["for _ in range(100): print('x' * 100_000)"], "(?i)memory"),
        (["x = ['a' * 1000]", "for _ in range(60): x = [x, x]", "return x"], "(?i)memory|time"),
    ],
)
def test_resource_limit_raises_tool_error(run_code, monkeypatch, lines, expected_message):
    if expected_message == "TimeoutError":
        monkeypatch.setattr(sandbox, "COMPUTE_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(ToolError, match=expected_message):
        run_code(build_code(*lines))


def test_file_access_is_denied(run_code, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    for line in (f"open({str(tmp_path / 'notes.txt')!r}).read()", f"open({str(tmp_path / 'new')!r}, 'w')"):
        with pytest.raises(ToolError, match="PermissionError"):
            run_code(build_code(f"return {line}"))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("statement", ["import os; os.environ['HOME']", "import subprocess", "import socket"])
def test_environment_processes_and_sockets_are_unavailable(run_code, statement):
    with pytest.raises(ToolError, match=r"not supported|No module"):
        run_code(build_code(f"exec({statement!r})"))


def test_state_does_not_persist_between_calls(run_code):
    code = "calls = []\n" + build_code("calls.append(1)", "return len(calls)")
    assert [run_code(code), run_code(code)] == ["1", "1"]


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    "blocking_statement",
    ["while True: pass", "import time; time.sleep(500)", "http_request(URL + '/hang')"],
)
def test_stop_event_cancels_call_before_any_timeout(run_code, monkeypatch, blocking_statement):
    for timeout_name in (
        "sandbox.COMPUTE_TIMEOUT_SECONDS",
        "sandbox.CALL_TIMEOUT_SECONDS",
        "http_gateway.safe_http.FETCH_TIMEOUT_SECONDS",
    ):
        monkeypatch.setattr(f"agent.toolbox.generated.{timeout_name}", 1_000)
    stop_event, release_event = threading.Event(), threading.Event()

    def handle_request(request):
        if request.path == "/hang":
            release_event.wait()
        threading.Timer(0.3, stop_event.set).start()
        return Response("Go on.")

    with serve_http(handle_request) as server:
        code = build_code(
            "http_request(URL)",
            "try:",
            f"    {blocking_statement}",
            "except Exception: pass",
            "http_request(URL)",
        )
        with pytest.raises(ToolError, match="The call was stopped"):
            run_code(code.replace("URL", repr(server.url)), stop_event=stop_event)
        release_event.set()
    assert [request.path for request in server.received].count("/") == 1
