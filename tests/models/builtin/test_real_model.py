"""Integration tests with the smallest built-in model. They check output format and process lifecycle."""

import sys
import time
from subprocess import PIPE

import psutil
import pytest

from agent import RunFailedError, run, stream
from agent.errors import ModelError
from agent.events import Delta
from agent.models import connect
from agent.models.base import Message, Request
from agent.models.builtin import download
from agent.protocols.actions import parse_action_input
from agent.protocols.guided.grammar import arguments, grammar
from agent.runlog import run_log
from agent.settings import load_settings
from agent.toolbox.tool import build_function_tool

pytestmark = pytest.mark.real_model

MODEL_NAME = "SmolLM2-135M-Instruct"
MODEL_OPTIONS = {"provider": "builtin", "model": MODEL_NAME, "threads": 1}


@pytest.fixture(scope="module", autouse=True)
def downloaded_model():
    try:
        download.download_model(download.resolve_model_path(MODEL_NAME), lambda _: None)
    except ModelError as error:
        pytest.skip(f"needs {MODEL_NAME}: {error}")


def test_converted_model_answers_factual_question():
    assert "Paris" in run("What is the capital of France?", "direct", max_tokens=20, **MODEL_OPTIONS).answer


def test_constrained_decoding_makes_every_reply_parseable():
    trace = run("What is 1337 multiplied by 42?", max_steps=2, **MODEL_OPTIONS)
    assert trace.steps[0].thought and trace.answer
    assert not any(step.reply.problem for step in trace.all_steps)
    assert run_log(trace)["model"] == MODEL_NAME


def test_constrained_decoding_produces_typed_arguments():
    def book_room(room: int, name: str, late: bool = False) -> str:
        """Book a room."""
        return "Booked."

    spec, settings = build_function_tool(book_room).spec, load_settings(**MODEL_OPTIONS)
    request = Request(
        "Reply in JSON.", [Message("user", "Book room 12 for Ann.")], grammar=grammar(arguments(spec))
    )
    events = connect(settings.resolve_model(), "", settings).stream(request)
    actual_arguments = parse_action_input(
        spec, "".join(event.text for event in events if isinstance(event, Delta))
    )
    assert isinstance(actual_arguments["room"], int) and isinstance(actual_arguments["name"], str)


@pytest.mark.parametrize("rule", ["line", "query"])
def test_constrained_decoding_forbids_empty_tool_input(rule):
    settings, bracket_grammar = load_settings(**MODEL_OPTIONS), grammar(f'"x = [" {rule} "]"')
    request = Request("", [Message("user", "Repeat this: x = []")], max_tokens=8, grammar=bracket_grammar)
    events = connect(settings.resolve_model(), "", settings).stream(request)
    output = "".join(event.text for event in events if isinstance(event, Delta))
    assert output.startswith("x = [") and not output.startswith("x = []")


def test_chain_of_thought_produces_thought_and_answer():
    trace = run("Ann has 3 pens and buys 4. How many has she?", "cot", **MODEL_OPTIONS)
    assert trace.steps[0].thought and trace.answer


def test_few_shot_prefix_is_cached_across_questions():
    run("What is 2 + 2?", max_steps=1, **MODEL_OPTIONS)
    usage = run("What is 31 * 17?", max_steps=1, **MODEL_OPTIONS).all_steps[0].reply.usage
    assert usage.input_tokens > 300 and usage.input_tokens - usage.cached_tokens < 40


def test_closed_stream_releases_slot():
    for _ in range(4):
        events = stream("Tell a long story.", "direct", **MODEL_OPTIONS)
        next(event for event in events if isinstance(event, Delta))
        events.close()
    assert run("Say hello.", "direct", max_tokens=5, **MODEL_OPTIONS).answer


def test_killed_server_is_restarted():
    run("Say hello.", "direct", max_tokens=5, **MODEL_OPTIONS)
    [server] = (child for child in psutil.Process().children() if "builtin" in " ".join(child.cmdline()))
    server.kill()
    assert run("Say hello.", "direct", max_tokens=5, **MODEL_OPTIONS).answer


def test_server_exits_when_parent_is_killed():
    run_call = f"agent.run('Hi', 'direct', max_tokens=1, **{MODEL_OPTIONS})"
    script = f"import agent; {run_call}; print(flush=True); input()"
    with psutil.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE) as parent:
        parent.stdout.readline()
        [server] = parent.children()
        parent.kill()
        for _ in range(200):
            if not server.is_running() or server.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
    pytest.fail("The server is still running.")


def test_corrupt_gguf_file_raises_load_error(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"not a model")
    with pytest.raises(RunFailedError, match="Could not load the model"):
        run("Hi", provider="builtin", model=str(tmp_path / "bad.gguf"))
