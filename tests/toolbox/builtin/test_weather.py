import time

import pytest

from agent.backends.weather import client
from agent.errors import ToolError
from agent.settings import load_settings
from agent.toolbox.builtin.weather import weather
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace
from tests.support.http import Response
from tests.support.open_meteo import serve_open_meteo
from tests.support.shared import require_shared_path


@pytest.fixture
def server():
    with serve_open_meteo() as server:
        yield server


def call_weather(server, query, **options):
    return weather.call({"place": query, **options}, ToolContext(Workspace(load_settings(**server.settings))))


def test_weather_reports_current_conditions_and_two_days(server):
    result = call_weather(server, "Tokyo")
    assert result.text == (
        "Tokyo, Japan now: 18.4°C, mainly clear, humidity 55%, wind 9.4 km/h.\n"
        "Today: low 14.4°C, high 20.4°C, mainly clear.\n"
        "Tomorrow: low 15.4°C, high 21.4°C, mainly clear."
    )
    assert result.sources[0].url == "https://open-meteo.com/"


def test_weather_applies_days_and_units(server):
    lines = call_weather(server, "Oslo", days=3, units="fahrenheit").text.splitlines()
    assert lines[0] == "Oslo, Norway now: 19.8°F, snow, humidity 86%, wind 5.8 mph."
    assert lines[3] == "Wednesday 2027-01-06: low 16.2°F, high 27°F, snow."


@pytest.mark.parametrize(
    ("expected_location", "queries"),
    [
        ("Paris, Île-de-France, France", ["Paris", " paris ,FRANCE", "Paris, ile de france", '"Paris"']),
        (
            "Paris, Texas, United States",
            ["Paris, TX", "Paris, Texas, U.S.A.", "Paris TX", "Paris United States"],
        ),
        ("London, England, United Kingdom", ["London, UK", "London, GB"]),
        ("London, Ontario, Canada", ["London, ON", "London, Canada"]),
        ("Sankt Gallen, Saint Gallen, Switzerland", ["St. Gallen", "St Gallen, Switzerland"]),
    ],
)
def test_weather_resolves_query_variants_to_same_location(server, expected_location, queries):
    assert {call_weather(server, query).text.split(" now:")[0] for query in queries} == {expected_location}


@pytest.mark.parametrize(
    ("query", "expected_message"),
    [
        ("Paris, Japan", "Did you mean: Paris, Île-de-France, France; Paris, Texas"),
        ("Tokyo and London", "one place at a time"),
        ("Xyzzy", "Check the spelling"),
        (" , ", "Give the name"),
    ],
)
def test_weather_rejects_unmatched_location(server, query, expected_message):
    with pytest.raises(ToolError, match=expected_message):
        call_weather(server, query)


def test_weather_reuses_connection(server):
    call_weather(server, "Tokyo")
    call_weather(server, "London")
    assert len(server.received) == 4
    assert len({request.client_port for request in server.received}) == 1


def test_weather_omits_null_values_in_recorded_response(server):
    endpoint_names = {"/v1/search": "geocoding", "/v1/forecast": "forecast"}
    bodies = {
        path: require_shared_path(f"wire/open-meteo-{name}.json").read_bytes()
        for path, name in endpoint_names.items()
    }
    server.respond = lambda request: Response(bodies[request.path])
    assert call_weather(server, "Enschede, Netherlands").text == (
        "Enschede, Overijssel, The Netherlands now: no readings.\nToday: high 18.3°C, clear sky."
    )


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (Response({"error": True, "reason": "Latitude is out of range"}, 400), "Latitude is out of range"),
        (Response("", 429), "in a minute"),
        (Response("<html>", 502), "HTTP 502"),
        (Response("<html>Sign in to this network"), "not weather data"),
        (Response({"current": {"temperature_2m": None}}), "no readings for Tokyo"),
    ],
)
def test_weather_reports_forecast_error(server, response, expected_message):
    original_handler = server.respond
    server.respond = lambda request: response if "forecast" in request.path else original_handler(request)
    with pytest.raises(ToolError, match=expected_message):
        call_weather(server, "Tokyo")


@pytest.mark.parametrize("chunk_delay_seconds", [0.01, 1])
def test_weather_times_out_on_slow_response(server, monkeypatch, chunk_delay_seconds):
    monkeypatch.setattr(client, "REQUEST_TIMEOUT_SECONDS", 0.1)
    server.respond = lambda _: Response(time.sleep(chunk_delay_seconds) or " " for _ in range(100))
    with pytest.raises(ToolError, match="did not answer"):
        call_weather(server, "Tokyo")


def test_weather_reports_connection_failure():
    with serve_open_meteo() as server:
        pass
    with pytest.raises(ToolError, match="Could not reach"):
        call_weather(server, "Tokyo")
