"""Temporary directories for the attachments of a run that is not stored."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.store.leases import create_lease, is_lease_holder_dead

DIRECTORY_PREFIX = "thoughtline-files-"
LEASE_FILE = "lease"


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield a temporary directory with a lease file, so that it can be deleted after a crash too."""
    delete_abandoned_directories()
    with tempfile.TemporaryDirectory(prefix=DIRECTORY_PREFIX) as directory:
        Path(directory, LEASE_FILE).write_text(create_lease(), encoding="utf-8")
        yield Path(directory)


def delete_abandoned_directories() -> None:
    """Delete the scratch directories that killed processes have orphaned."""
    for lease_file in Path(tempfile.gettempdir()).glob(f"{DIRECTORY_PREFIX}*/{LEASE_FILE}"):
        with suppress(OSError, ValueError):  # The lease file is another user's, or partially written.
            if is_lease_holder_dead(lease_file.read_text(encoding="utf-8")):
                shutil.rmtree(lease_file.parent)
