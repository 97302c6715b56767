import base64
import json
import logging
from urllib.parse import parse_qs, quote, unquote

import pytest

from agent.errors import ToolError
from agent.toolbox.tool import ApprovalNeeded
from tests.support.http import Response, serve_http

SECRET_NAME = "OPENWEATHER_TOOL_API_KEY"
SECRET_VALUE = 'k3y/with+odd&"signs=0123456789'


@pytest.fixture(autouse=True)
def secret_file(home):
    (home / ".env.tools").write_text(f"{SECRET_NAME}='{SECRET_VALUE}'\n")


@pytest.fixture
def service():
    with serve_http(lambda request: server.respond(request)) as server:
        server.respond = lambda _: Response("fine")
        yield server


def build_code(*lines):
    indented_lines = "".join(f"    {line}\n" for line in lines)
    return f"def probe(url: str = ''):\n    key = get_secret('{SECRET_NAME}')\n" + indented_lines


def call_with_approvals(call_tool):
    """Grant each approval request and retry, as a run does. Return the result and the permissions."""
    granted_permissions = []
    while True:
        try:
            return call_tool(lambda permission: permission in granted_permissions), granted_permissions
        except ApprovalNeeded as approval_request:
            granted_permissions.append(approval_request.permission)


def test_request_with_secret_needs_one_approval_and_never_exposes_value(run_code, service, home, caplog):
    caplog.set_level(logging.DEBUG)
    service.respond = lambda request: Response({"temp": 4, **request.query}, 200, {"X-Key": SECRET_VALUE})
    code = build_code(
        f"endpoint = '{service.url}/weather'",
        "reply = http_request(endpoint, params={'q': 'St. Gallen', 'appid': key})",
        "return [json.loads(reply['text']), reply['headers']['x-key'][::-1], key]",
    )
    text, (permission,) = call_with_approvals(lambda is_allowed: run_code(code, is_allowed))
    assert [request.query for request in service.received] == [{"q": "St. Gallen", "appid": SECRET_VALUE}]
    assert json.loads(text)[:2] == [{"temp": 4, "q": "St. Gallen", "appid": "[secret]"}, "]terces["]
    assert f"contact {service.url} and send it your secret {SECRET_NAME}" in permission.description
    stored_bytes = b"".join(
        path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name[0] != "."
    )
    assert b"St. Gallen" in stored_bytes
    assert "0123456789" not in text + repr(permission) + stored_bytes.decode("latin-1")
    assert "0123456789" not in "".join(
        record.getMessage() for record in caplog.records if record.levelno >= logging.INFO
    )


@pytest.mark.parametrize(
    ("arguments", "extract_secret"),
    [
        ("url + '/' + key", lambda request: unquote(request.path[1:])),
        ("f'{url}?k={key}', params={'other': 1}", lambda request: request.query["k"]),
        ("url, headers={'X-Key': key}", lambda request: request.headers["X-Key"]),
        ("url, 'post', json={'k': [key]}", lambda request: request.json["k"][0]),
        ("url, 'PUT', data={'k': key}", lambda request: parse_qs(request.body.decode())["k"][0]),
        ("url, 'POST', data=key", lambda request: request.body.decode()),
        (
            "url, auth=('', key)",
            lambda request: base64.b64decode(request.headers["Authorization"][6:]).decode()[1:],
        ),
    ],
)
def test_secret_is_substituted_in_every_request_part(run_code, service, arguments, extract_secret):
    code = build_code(f"return http_request({arguments})['text']")
    _, (permission,) = call_with_approvals(lambda is_allowed: run_code(code, is_allowed, url=service.url))
    assert SECRET_NAME in permission.description
    assert [extract_secret(request) for request in service.received] == [SECRET_VALUE]


def test_generated_code_cannot_catch_approval_request(run_code, service):
    code = build_code("try: http_request(url)", "except BaseException: return 'caught'")
    with pytest.raises(ApprovalNeeded):
        run_code(code, lambda _: False, url=service.url)
    assert not service.received


def test_approval_is_scoped_to_origin_secret_and_code_fingerprint(run_code, service):
    code = build_code("return http_request(url.replace('KEY', key))['text']")
    _, granted_permissions = call_with_approvals(
        lambda is_allowed: run_code(code, is_allowed, url=service.url)
    )

    def is_approved(permission):
        return permission.key == granted_permissions[0].key

    assert run_code(code + "# A remark.", is_approved, url=service.url) == "fine"
    with serve_http(lambda _: Response()) as other_service:
        for tool_code, url in [
            (code, other_service.url),
            (code, f"{service.url}/KEY"),
            (code + "x = 1", service.url),
        ]:
            with pytest.raises(ApprovalNeeded):
                run_code(tool_code, is_approved, url=url)
    assert len(service.received) == 2


def test_literal_origins_are_approved_before_first_request(run_code, service):
    with serve_http(lambda _: Response("second")) as other_service:
        code = build_code(
            f"first = http_request('{service.url}', 'POST', data=key)",
            f"return http_request(f'{other_service.url}/{{first[\"text\"]}}', 'POST')['text']",
        )
        text, granted_permissions = call_with_approvals(lambda is_allowed: run_code(code, is_allowed))
    assert (text, len(service.received), len(other_service.received)) == ("second", 1, 1)
    assert [SECRET_NAME in permission.description for permission in granted_permissions] == [True, False]


def test_approval_request_after_side_effect_becomes_error(run_code, service):
    with serve_http(lambda _: Response()) as other_service:
        code = build_code(f"http_request('{service.url}', 'POST')", "http_request(url)")
        with pytest.raises(ToolError, match="already sent data"):
            call_with_approvals(lambda is_allowed: run_code(code, is_allowed, url=other_service.url))
    assert (len(service.received), len(other_service.received)) == (1, 0)


def test_cross_origin_redirect_requires_approval_and_carries_no_secret(run_code, service):
    code = build_code("return http_request(url, headers={'X-Key': key})['text']")
    with serve_http(lambda _: Response("moved")) as other_service:
        service.respond = lambda _: Response(status=302, headers={"Location": other_service.url})
        text, granted_permissions = call_with_approvals(
            lambda is_allowed: run_code(code, is_allowed, url=service.url)
        )
        assert (text, len(granted_permissions), other_service.received[0].headers["X-Key"]) == (
            "moved",
            2,
            None,
        )
        service.respond = lambda _: Response(
            status=302, headers={"Location": f"{other_service.url}/?k={quote(SECRET_VALUE)}"}
        )
        with pytest.raises(ToolError, match="would carry a secret"):
            run_code(code, url=service.url)
    assert len(other_service.received) == 1


def test_private_host_is_rejected_without_approval_request(run_code, service):
    with pytest.raises(ToolError, match="THOUGHTLINE_PRIVATE_HOSTS"):
        run_code(build_code(f"http_request('{service.url}')"), lambda _: False, private_hosts="")
    assert not service.received


def test_request_error_is_redacted_before_code_receives_it(run_code, service):
    code = build_code(
        "try: http_request(url, headers={'X': key + '\\n'})", "except Exception as e: return str(e)[::-1]"
    )
    assert "Illegal header value b'[secret]" in run_code(code, url=service.url)[::-1]


def test_request_count_is_limited_per_call(run_code, service):
    with pytest.raises(ToolError, match="20 requests"):
        run_code(build_code("while True: http_request(url)"), url=service.url)
    assert len(service.received) == 20


def test_host_header_cannot_be_overridden(run_code, service):
    run_code(build_code("http_request(url, headers={'Host': 'other.test'})"), url=service.url)
    assert [request.headers["Host"] for request in service.received] == [service.url.removeprefix("http://")]
