"""Read the JSON records of the attachments of a chat or an assistant."""

import json
from pathlib import Path

from agent.attachments.schema import Attachment


def list_attachments(*directories: Path | None) -> list[Attachment]:
    """Return the attachments in `directories`, oldest first in each. Of two with one name, the later wins."""
    attachments_by_name: dict[str, Attachment] = {}
    for directory in filter(None, directories):
        attachments = [
            Attachment(**json.loads(path.read_bytes()), directory=directory)
            for path in directory.glob("*.attachment")
        ]
        attachments.sort(key=lambda attachment: attachment.attached_at)
        attachments_by_name |= {attachment.name: attachment for attachment in attachments}
    return list(attachments_by_name.values())
