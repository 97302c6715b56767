"""Slack delivery, against a mock webhook."""

import pytest

from agent.errors import ToolError
from agent.settings import load_settings
from agent.toolbox.builtin.send_message import send_message
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace
from tests.support.http import Response, serve_http


def call_send_message(arguments, webhook_url):
    workspace = Workspace(load_settings(smtp_from="me@example.org", slack_webhook=webhook_url))
    return send_message.call(arguments, ToolContext(workspace, is_allowed=lambda _: True)).text


def test_post_message_escapes_markup():
    with serve_http(lambda _: Response("ok")) as server:
        result = call_send_message({"text": "<!channel> *a* & <https://example.org|b>"}, server.url)
    [body] = [request.json for request in server.received]
    assert body["text"] == "&lt;!channel&gt; *a* &amp; &lt;https://example.org|b&gt;"
    assert body["mrkdwn"] is False
    assert result == "Sent to slack."


@pytest.mark.parametrize(
    ("status", "expected_message"),
    [(410, "Nothing was sent.*HTTP 410 channel_is_archived"), (500, "may have reached slack")],
)
def test_post_message_error_reports_delivery_status(status, expected_message):
    with (
        serve_http(lambda _: Response("channel_is_archived", status)) as server,
        pytest.raises(ToolError, match=expected_message),
    ):
        call_send_message({"text": "Hello.", "to": "Slack"}, server.url)
    assert len(server.received) == 1


def test_email_is_not_posted_to_slack_when_smtp_is_not_configured():
    with (
        serve_http(lambda _: Response("ok")) as server,
        pytest.raises(ToolError, match="E-mail is not set up"),
    ):
        call_send_message({"text": "Hello.", "to": "ana@example.org", "subject": "Hi"}, server.url)
    assert not server.received
