"""Send e-mail over SMTP, with certificate verification. TLS is optional only for a loopback server."""

import smtplib
import ssl
from contextlib import ExitStack, closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit

from agent.backends.messaging.message import (
    SEND_TIMEOUT_SECONDS,
    NotSentError,
    OutgoingMessage,
    parse_email_addresses,
)
from agent.errors import ToolError

DEFAULT_PORTS = {"smtp": 587, "smtps": 465}
INVALID_URL_MESSAGE = (
    "The setting smtp_url is not valid. Write it as smtp://USER:PASSWORD@HOST:587 or smtps://..., "
    "with any / # ? or % in the password percent-encoded."
)


def send_email(url: str, sender: str, message: OutgoingMessage) -> dict[str, str]:
    """Send a message, and return the server's response for each recipient that it rejected.

    Args:
        url: An smtp:// or smtps:// URL with any credentials. No error message includes it.
        sender: The From header, which may have a display name.
        message: The message to send. Its recipients are used for both the envelope and the To header.

    Raises:
        NotSentError: A setting is invalid, the connection failed, or the server rejected the message.
        ToolError: The server did not confirm the message, which may have been delivered.
    """
    content = _serialize_message(sender, message)
    with ExitStack() as exit_stack:
        connection = _open_connection(url, exit_stack)
        try:
            rejections = connection.sendmail(_parse_sender_address(sender), list(message.recipients), content)
        except smtplib.SMTPRecipientsRefused as error:
            reasons = "; ".join(
                f"{recipient} ({_format_smtp_response(*response)})"
                for recipient, response in error.recipients.items()
            )
            raise NotSentError(f"Nothing was sent. The mail server refused {reasons}.") from None
        except smtplib.SMTPResponseException as error:
            reason = _format_smtp_response(error.smtp_code, error.smtp_error)
            raise NotSentError(f"Nothing was sent. The mail server refused the message ({reason}).") from None
        except OSError:
            raise ToolError("The mail server broke off before it confirmed the message.") from None
        with suppress(OSError):  # The message is already accepted, even if QUIT fails.
            connection.quit()
    return {recipient: _format_smtp_response(*response) for recipient, response in rejections.items()}


def _serialize_message(sender: str, message: OutgoingMessage) -> bytes:
    email_message = EmailMessage(SMTP.clone(cte_type="7bit"))
    email_message["Message-ID"] = make_msgid(domain=_parse_sender_address(sender).partition("@")[2])
    email_message["From"], email_message["To"], email_message["Subject"] = (
        sender,
        ", ".join(message.recipients),
        message.subject,
    )
    email_message["Date"] = formatdate(localtime=True)
    email_message.set_content(message.text)
    return email_message.as_bytes()


def _parse_sender_address(sender: str) -> str:
    try:
        [address] = parse_email_addresses(sender)
    except ToolError, ValueError:
        raise NotSentError("The setting smtp_from is not valid. Set it to one e-mail address.") from None
    return address


def _open_connection(url: str, exit_stack: ExitStack) -> smtplib.SMTP:
    parsed_url, host, port = _parse_smtp_url(url)
    tls_context = ssl.create_default_context()
    try:
        if parsed_url.scheme == "smtps" or port == DEFAULT_PORTS["smtps"]:
            connection: smtplib.SMTP = smtplib.SMTP_SSL(
                host, port, timeout=SEND_TIMEOUT_SECONDS, context=tls_context
            )
        else:
            connection = smtplib.SMTP(host, port, timeout=SEND_TIMEOUT_SECONDS)
        exit_stack.enter_context(closing(connection))
        connection.ehlo_or_helo_if_needed()
        _ensure_encryption(connection, tls_context)
        if parsed_url.username:
            connection.login(unquote(parsed_url.username), unquote(parsed_url.password or ""))
    except (OSError, UnicodeError) as error:
        raise NotSentError(f"Nothing was sent. {_describe_connection_error(error)}") from None
    return connection


def _parse_smtp_url(url: str) -> tuple[SplitResult, str, int]:
    with suppress(ValueError):
        parsed_url = urlsplit(url)
        # An "@" after the authority means that the parsed host is part of an unescaped password.
        if (
            parsed_url.scheme in DEFAULT_PORTS
            and parsed_url.hostname
            and url.count("@") == parsed_url.netloc.count("@")
        ):
            return parsed_url, parsed_url.hostname, parsed_url.port or DEFAULT_PORTS[parsed_url.scheme]
    raise NotSentError(INVALID_URL_MESSAGE)


def _ensure_encryption(connection: smtplib.SMTP, tls_context: ssl.SSLContext) -> None:
    if isinstance(connection, smtplib.SMTP_SSL):
        return
    if connection.has_extn("starttls"):
        connection.starttls(context=tls_context)
    elif not _is_loopback_peer(connection):
        raise NotSentError("Nothing was sent: the mail server offers no encryption. Use its port 587 or 465.")


def _is_loopback_peer(connection: smtplib.SMTP) -> bool:
    return connection.sock is not None and ip_address(connection.sock.getpeername()[0]).is_loopback


def _describe_connection_error(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The mail server's certificate is not trusted ({error.verify_message}). Check its name."
    if isinstance(error, smtplib.SMTPAuthenticationError | UnicodeError):
        return "The mail server refused the user name or password. Correct the setting smtp_url."
    return f"The mail server could not be used ({error}). Check the setting smtp_url."


def _format_smtp_response(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"[:200]
