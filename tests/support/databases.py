"""Fixtures that run a test on SQLite and on PostgreSQL, and factories for traces to store."""

import secrets

import psycopg
import pytest

from agent.events import Action, Answer, Ended, Observation, Started, Thought
from agent.settings import load_settings
from agent.store import close_stores
from agent.trace import Trace
from agent.values import Call, ModelChoice
from agent.workspace import Workspace
from tests.support.postgres import serve_postgres

MODEL = ModelChoice("compatible", "scripted")


@pytest.fixture(scope="module")
def postgres_server():
    with serve_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, home, monkeypatch):
    """Point the settings at an empty database. PostgreSQL gets a new schema, which is faster to create."""
    if request.param == "postgresql":
        url, schema = request.getfixturevalue("postgres_server"), f"test_{secrets.token_hex(4)}"
        with psycopg.connect(url) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        monkeypatch.setenv("THOUGHTLINE_DATABASE_URL", f"{url}?options=-csearch_path%3D{schema}")
    yield request.param
    close_stores()


@pytest.fixture
def store(database):
    return Workspace(load_settings()).store


def execute_sql(store, statement):
    with store.database.open_write_connection() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def make_started_trace(question="Why?"):
    return Trace([Started(question=question, strategy="react", model=MODEL, max_steps=5)])


def make_answered_trace(question="Why?", answer="Because."):
    call = Call("c1", "calculator", {"expression": "1+1"})
    step_events = [
        Thought(text="Add.", calls=(call,)),
        Action(call=call),
        Observation(call_id="c1", content="2"),
    ]
    final_events = [Thought(text="", answer=answer), Answer(text=answer), Ended(outcome="done")]
    return Trace([*make_started_trace(question).events, *step_events, *final_events])
