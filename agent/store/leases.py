"""Lease tokens. Each identifies its process, so that the same machine can detect a crash immediately."""

import os
import secrets
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path


def create_lease() -> str:
    """Return a unique lease token: a random nonce, the process id and the machine id."""
    return f"{secrets.token_hex(8)} {os.getpid()} {_get_machine_id()}"


def is_lease_holder_dead(lease: str) -> bool:
    """Return whether the process holding `lease` has exited. If unknown, False: the lease must expire."""
    _, pid, machine_id = lease.split(" ", 2)
    if os.name != "posix" or machine_id != _get_machine_id():
        return False
    try:
        os.kill(int(pid), 0)  # Signal 0 only checks whether the process exists.
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@cache
def _get_machine_id() -> str:
    """Return the scope in which a process id is unique: the boot and PID namespace, or else the hostname."""
    with suppress(OSError):
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot_id} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
