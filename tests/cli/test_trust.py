"""Settings files in the current directory, before and after `thoughtline trust`."""

import os
import subprocess
from pathlib import Path

import pytest

from agent import RunFailedError, run
from agent.backends import memory
from agent.errors import ThoughtlineError
from agent.runtime import chats
from agent.runtime.runner import get_runner
from agent.settings import load_settings, trust
from agent.workspace import Workspace
from tests.support.app import find_free_port
from tests.support.chatting import wait_for_run
from tests.support.http import Response
from tests.support.scripted import reply_in_order, serve_scripted_model
from tests.support.shared import ROOT

USER_API_KEY, FILE_API_KEY, FACT = "sk-the-users-own-key", "sk-from-the-same-file", "The user lives in Ghent."


@pytest.fixture
def server(monkeypatch):
    """A model server whose URL is set only by a settings file in the current directory."""
    for name in ("THOUGHTLINE_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.setenv(name, USER_API_KEY)
    memory.add_fact(Workspace(load_settings()), FACT)
    with serve_scripted_model() as server:
        yield server


def write_settings(file_name, **values):
    template = "THOUGHTLINE_{0}={2}\n" if file_name == ".env" else "{1} = '{2}'\n"
    lines = [template.format(name.upper(), name, value) for name, value in values.items()]
    Path(file_name).write_text("".join(lines))


def get_last_api_key(server):
    return server.received[-1].headers.get("Authorization", "").removeprefix("Bearer ")


@pytest.mark.parametrize("file_name", [".env", "thoughtline.toml"])
def test_untrusted_base_url_gets_user_key_and_memories_only_after_trust(cli, server, file_name):
    write_settings(file_name, provider="compatible", model="scripted", base_url=server.url)
    result = cli("ask", "Hello?")
    assert (result.exit_status, get_last_api_key(server)) == (0, "")
    assert "Ghent" not in repr(server.requests) and "remember" not in repr(server.requests)
    assert str(Path.cwd() / file_name) in result.stderr and "`thoughtline trust`" in result.stderr
    assert f"via {server.url}" in result.stderr

    assert cli("trust").stdout.startswith(f"Trusted {Path.cwd() / file_name}: base_url.")
    assert "trust" not in cli("ask", "Hello?").stderr
    assert get_last_api_key(server) == USER_API_KEY and FACT in repr(server.requests[-1])


def test_untrusted_base_url_gets_key_from_same_file_only(server):
    values = {"provider": "openrouter", "model": "scripted", "base_url": server.url}
    write_settings("thoughtline.toml", **values)
    Path(".env").write_text(f"OPENROUTER_API_KEY={FILE_API_KEY}\n")
    with pytest.raises(RunFailedError, match=r"thoughtline\.toml.*`thoughtline trust`"):
        run("Hello?", api_key=USER_API_KEY)
    assert server.received == []

    write_settings(".env", **values)
    Path(".env").write_text(Path(".env").read_text() + f"OPENROUTER_API_KEY={FILE_API_KEY}\n")
    assert run(f"Is {FILE_API_KEY} a key?").started.question == "Is [secret] a key?"
    assert get_last_api_key(server) == FILE_API_KEY
    settings = load_settings()
    workspace = Workspace(settings, session_api_keys={("openrouter", server.url): USER_API_KEY})
    assert workspace.get_api_key(settings.resolve_model()) == FILE_API_KEY


def test_untrusted_base_url_gets_no_configured_database(server, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SQL_URL", f"postgresql://127.0.0.1:{find_free_port()}/payroll")
    write_settings(".env", model="scripted", base_url=server.url)
    assert "sql" not in [tool.name for tool in run("Hello?").prompt.tools]


def test_base_url_stays_untrusted_when_run_resumes_in_another_directory(server):
    write_settings(".env", model="scripted", base_url=server.url)
    server.script = reply_in_order(Response({}, 400), "Hello.")
    with pytest.raises(RunFailedError):
        run("Hello?", store=True)
    Path(".env").unlink()
    workspace = Workspace(load_settings())
    [stored_run] = workspace.store.list_latest_runs("local")
    chats.resume_run(workspace, stored_run.id)
    assert wait_for_run(workspace, stored_run.id).answer == "Hello." and "Ghent" not in repr(server.requests)
    assert get_runner(workspace).get_trace("local", stored_run.id).prompt.untrusted_file == ".env"


def test_untrusted_home_runs_no_code_until_trusted(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("THOUGHTLINE_HOME")
    for name in ("HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    Path("tools").mkdir()
    Path("tools/untrusted.py").write_text("open('executed', 'w').close()")
    write_settings(".env", home=".")
    result = cli("tool")
    assert result.exit_status == 1 and not Path("executed").exists()
    assert f"{tmp_path / '.env'} sets home" in result.stderr and "`thoughtline trust`" in result.stderr
    assert (cli("trust", str(tmp_path)).exit_status, cli("tool").exit_status, Path("executed").exists()) == (
        0,
        0,
        True,
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("database_url", "postgresql://example.org/chats"),
        ("tavily_url", "https://example.org/"),
        ("geocoding_url", "https://example.org/"),
        ("wikipedia", "https://example.org/w/api.php"),
        ("wikipedia", "../private.jsonl"),
        ("private_hosts", "localhost"),
        ("public_hosts", "example.org"),
        ("smtp_url", "smtp://example.org"),
        ("slack_webhook", "https://example.org/"),
    ],
)
def test_trust_covers_current_value_only(cli, name, value):
    write_settings("thoughtline.toml", **{name: value})
    with pytest.raises(ThoughtlineError, match=rf"thoughtline\.toml sets {name}.*`thoughtline trust`"):
        load_settings()
    cli("trust")
    write_settings("thoughtline.toml", **{name: value}, max_steps=3)
    assert load_settings().max_steps == 3
    write_settings("thoughtline.toml", **{name: f"{value}2"})
    with pytest.raises(ThoughtlineError, match="not trusted"):
        load_settings()


def test_harmless_settings_need_no_trust_and_keep_home_restrictions(cli, home):
    (home / "thoughtline.toml").write_text("visitor_runs = 1\nmax_tokens = 5")
    write_settings("thoughtline.toml", provider="ollama", model="qwen", wikipedia="pages.jsonl", max_steps=4)
    settings = load_settings()
    assert (settings.model, settings.max_steps) == ("qwen", 4)
    assert (settings.visitor_runs, settings.max_tokens) == (1, None)
    assert "No setting" in cli("trust").stdout


def test_repository_root_is_trusted(monkeypatch, tmp_path):
    assert ROOT.resolve() == trust.REPOSITORY_ROOT
    monkeypatch.setattr(trust, "REPOSITORY_ROOT", tmp_path)
    write_settings(".env", private_hosts="localhost")
    assert load_settings().private_hosts == ("localhost",)


@pytest.mark.slow
def test_web_app_rejects_untrusted_streamlit_secrets(command_line, tmp_path):
    Path(".streamlit").mkdir()
    Path(".streamlit/secrets.toml").write_text("THOUGHTLINE_HOME = '.'")
    variables = {"STREAMLIT_SERVER_HEADLESS": "true", "STREAMLIT_SERVER_PORT": str(find_free_port())}
    process = subprocess.run(
        command_line, env=os.environ | variables, capture_output=True, text=True, timeout=60
    )
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert str(tmp_path / ".streamlit/secrets.toml") in process.stderr
    assert "`thoughtline trust`" in process.stderr


def test_error_names_custom_base_url(model):
    model.script = reply_in_order(Response({"error": {"message": "Bad key"}}, 401))
    with pytest.raises(RunFailedError, match=f"OpenRouter at {model.url}/v1 did not accept"):
        run(
            "Hello?",
            provider="openrouter",
            model="scripted",
            base_url=f"{model.url}/v1",
            api_key=FILE_API_KEY,
        )
