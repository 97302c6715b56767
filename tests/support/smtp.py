"""An SMTP server on loopback."""

import asyncio
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.app import find_free_port


class RecordingSmtpHandler:
    """Rejects recipients that start with "nobody". Its DATA response waits until `response_event` is set."""

    def __init__(self):
        self.recipients, self.messages = [], []
        self.data_response = "250 OK"  # None aborts the connection instead.
        self.response_event = threading.Event()
        self.response_event.set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        await asyncio.to_thread(self.response_event.wait, 60)
        if self.data_response is None:
            server.transport.abort()
        return self.data_response or "250 Never sent"


@contextmanager
def serve_smtp(**options):
    mailbox = RecordingSmtpHandler()
    mailbox.port = find_free_port()
    controller = Controller(
        mailbox, "127.0.0.1", mailbox.port, server_hostname="test", ready_timeout=30, **options
    )
    controller.start()
    try:
        yield mailbox
    finally:
        mailbox.response_event.set()
        controller.stop()
