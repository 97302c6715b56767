"""E-mail delivery, against a real SMTP server on loopback."""

import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from agent.backends.messaging import smtp
from agent.errors import ToolError
from agent.settings import load_settings
from agent.toolbox.builtin.send_message import send_message
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace
from tests.support.smtp import serve_smtp

EMAIL_ARGUMENTS = {"text": "Hello.", "to": "ana@example.org", "subject": "Hi"}


def call_send_message(arguments, **settings):
    workspace = Workspace(load_settings(smtp_from="Büro <me@example.org>", **settings))
    return send_message.call(arguments, ToolContext(workspace, is_allowed=lambda _: True)).text


def build_smtp_url(mailbox, scheme="smtp", userinfo=""):
    return f"{scheme}://{userinfo}127.0.0.1:{mailbox.port}"


def test_send_email_preserves_content_and_reports_rejected_recipients():
    text = f"Grüezi <b>\nFrom here on\n.\nBcc: eve@example.org\n{'long ' * 300}end"
    to = '"Doe, Ana" <ana@example.org>; nobody@example.org, ANA@example.org'
    with serve_smtp() as mailbox:
        result = call_send_message(
            {"text": text, "to": to, "subject": "Größe 天"}, smtp_url=build_smtp_url(mailbox)
        )
        with pytest.raises(ToolError, match=r"Nothing was sent.*550 No such user"):
            call_send_message(
                EMAIL_ARGUMENTS | {"to": "nobody@example.org"}, smtp_url=build_smtp_url(mailbox)
            )
    [message] = mailbox.messages
    assert mailbox.recipients == [["ana@example.org"]]
    assert (message["From"], message["Subject"]) == ("Büro <me@example.org>", "Größe 天")
    assert message.get_content().splitlines() == text.splitlines()
    expected_rejection = "Not sent to nobody@example.org: the server refused it (550 No such user)."
    assert result == f"Sent to ana@example.org. {expected_rejection}"


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_send_email_verifies_certificate_before_login(scheme, tmp_path, monkeypatch):
    authority, tls_context, logins = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(tls_context)

    def authenticate_login(server, session, envelope, mechanism, credentials):
        logins.append(credentials.login)
        return AuthResult(success=credentials.password == b"p@ss/word", handled=False)

    tls_options = (
        {"tls_context": tls_context}
        if scheme == "smtp"
        else {"ssl_context": tls_context, "auth_require_tls": False}
    )
    with serve_smtp(authenticator=authenticate_login, auth_required=True, **tls_options) as mailbox:
        valid_url = build_smtp_url(mailbox, scheme, "me@example.org:p%40ss%2Fword@")
        with pytest.raises(ToolError, match="certificate is not trusted"):
            call_send_message(EMAIL_ARGUMENTS, smtp_url=valid_url)
        assert logins == []
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        with pytest.raises(ToolError, match="refused the user name or password"):
            call_send_message(EMAIL_ARGUMENTS, smtp_url=build_smtp_url(mailbox, scheme, "me:wrong@"))
        assert call_send_message(EMAIL_ARGUMENTS, smtp_url=valid_url) == "Sent to ana@example.org."
    assert logins[-1] == b"me@example.org"


def test_send_email_rejects_remote_server_without_tls(monkeypatch):
    monkeypatch.setattr(smtp, "_is_loopback_peer", lambda _: False)
    with serve_smtp() as mailbox, pytest.raises(ToolError, match="offers no encryption"):
        call_send_message(EMAIL_ARGUMENTS, smtp_url=build_smtp_url(mailbox))
    assert mailbox.messages == []


@pytest.mark.parametrize(
    "url_template", ["{server}", "smtp://127.0.0.1:hunter/2@{server}", "smtp://{server}#hunter@{server}"]
)
def test_send_email_rejects_invalid_url_without_leaking_password(url_template):
    with serve_smtp() as mailbox, pytest.raises(ToolError, match="smtp_url is not valid") as error_info:
        call_send_message(EMAIL_ARGUMENTS, smtp_url=url_template.format(server=f"127.0.0.1:{mailbox.port}"))
    assert "hunter" not in str(error_info.value)
