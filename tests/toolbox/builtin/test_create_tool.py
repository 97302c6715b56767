"""End-to-end runs in which a scripted model creates, fixes and calls generated tools."""

import json

from agent import run
from tests.support.http import Response, serve_http
from tests.support.scripted import make_tool_reply, reply_in_order

API_KEY = "0123456789abcdef0123456789abcdef"


def make_create_tool_reply(name, code):
    return make_tool_reply("create_tool", name=name, description="Does what its name says.", code=code)


def list_observations(trace):
    return [observation for step in trace.steps for observation in step.observations]


def test_generated_tool_can_be_fixed_and_persists_across_runs(model):
    call_reply = make_tool_reply("reverse", text="hello world")
    model.script = reply_in_order(
        make_create_tool_reply("reverse", "def reverse(text: str) -> str\n    return text"),
        make_create_tool_reply("reverse", "def reverse(text: str) -> str:\n    return text.reverse()"),
        call_reply,
        make_create_tool_reply("reverse", "def reverse(text: str) -> str:\n    return text[::-1]"),
        call_reply,
        "Done.",
    )
    trace = run("Make a tool that reverses text, and use it.", tools=["create_tool"])
    assert [observation.error for observation in list_observations(trace)] == [
        True,
        False,
        True,
        False,
        False,
    ]
    assert list_observations(trace)[-1].content.startswith("dlrow olleh")
    assert trace.tools_created == ["reverse"]

    model.script = reply_in_order(call_reply, "Done.")
    assert list_observations(run("Again."))[0].content == "dlrow olleh"


def test_generated_tool_sends_secret_only_to_approved_host(model, home):
    (home / ".env.tools").write_text(f"OPENWEATHER_TOOL_API_KEY={API_KEY}\n")
    requested_permissions = []

    def handle_weather_request(request):
        return Response({"temp": 4, **request.query}, 200 if request.query["appid"] == API_KEY else 401)

    def approve_permission(permission):
        requested_permissions.append(permission)
        return "always"

    with serve_http(handle_weather_request) as service:
        code = (
            "def city_weather(city: str) -> str:\n"
            "    key = get_secret('OPENWEATHER_TOOL_API_KEY')\n"
            f"    return http_request('{service.url}', params={{'q': city, 'appid': key}})['text']"
        )
        call_reply = make_tool_reply("city_weather", city="St. Gallen")
        model.script = reply_in_order(
            make_create_tool_reply("city_weather", code), call_reply, "4 °C.", call_reply, "Still 4 °C."
        )
        traces = [
            run("Weather?", approve=approve_permission, private_hosts="127.0.0.1", store=True)
            for _ in range(2)
        ]

    for trace in traces:
        assert json.loads(list_observations(trace)[-1].content) == {
            "temp": 4,
            "q": "St. Gallen",
            "appid": "[secret]",
        }
    assert len(requested_permissions) == 1
    stored_contents = [
        path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name != ".env.tools"
    ]
    assert "OPENWEATHER_TOOL_API_KEY" in repr(model.requests[0]) and "St. Gallen" in repr(stored_contents)
    assert API_KEY not in repr([model.requests, [trace.events for trace in traces], stored_contents])
