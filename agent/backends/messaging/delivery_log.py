"""A write-ahead log of deliveries. An attempt is recorded before it is made, so it survives a crash."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from typing import Literal

from agent.backends.messaging.message import OutgoingMessage
from agent.trace import Trace
from agent.workspace import Workspace

DELIVERY_KIND = "sent"  # Each run's delivery status, keyed by a hash of the recipient and the message.
DeliveryStatus = Literal["unconfirmed", "sent"]


class DeliveryLog:
    """The delivery status of one message in one run.

    Args:
        workspace: The user's workspace, which stores the log.
        trace: The run's trace, which identifies the run. If None, the call is a run of its own.
        message: The message to send, identified by its subject and text, ignoring differences in whitespace.
    """

    def __init__(self, workspace: Workspace, trace: Trace | None, message: OutgoingMessage) -> None:
        self._records, self._message = workspace.get_records(DELIVERY_KIND), message
        # The start time is the idempotency key, because a resumed or forked run keeps it.
        self._run_key = repr(trace.started.at) if trace else uuid.uuid4().hex

    def get_status(self, recipient: str) -> DeliveryStatus | None:
        """Return this run's status for `recipient`, or None if it has sent nothing."""
        return self._load_attempts(recipient).get(self._run_key)

    def count_attempts(self, recipients: Iterable[str]) -> int:
        """Return the number of attempts to deliver to `recipients`, over all runs."""
        return sum(len(self._load_attempts(recipient)) for recipient in recipients)

    def record_status(self, recipients: Iterable[str], status: DeliveryStatus | None) -> None:
        """Store this run's delivery status.

        Args:
            recipients: The recipients that the status applies to.
            status: The delivery status, or None if nothing was sent, which permits a retry.
        """
        for recipient in recipients:
            other_attempts = {
                run_key: other_status
                for run_key, other_status in self._load_attempts(recipient).items()
                if run_key != self._run_key
            }
            self._records[self.compute_key(recipient)] = other_attempts | (
                {self._run_key: status} if status else {}
            )

    def compute_key(self, recipient: str) -> str:
        """Return the hash of `recipient` and the message that keys their record."""
        content = [recipient.lower(), self._message.subject.split(), self._message.text.split()]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]

    def _load_attempts(self, recipient: str) -> dict[str, DeliveryStatus]:
        return self._records.get(self.compute_key(recipient), {})
