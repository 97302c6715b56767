"""Run as `supervisor.py PARENT_PID COMMAND...`: start a server, and terminate it when the parent exits.

The supervisor leads its own process group, which the server and its children share. Unlike an exit
handler inside Thoughtline, it survives a `kill -9` of Thoughtline.
"""

import os
import signal
import subprocess
import sys

POLL_INTERVAL_SECONDS = 0.2
TERMINATE_TIMEOUT_SECONDS = 1


def main(parent_pid: int, command: list[str]) -> None:
    """Run a server until it or the parent exits, then kill the whole process group.

    Args:
        parent_pid: Thoughtline's process id. The supervisor is reparented when that process exits.
        command: The server's program and arguments.
    """
    signal.signal(signal.SIGTERM, lambda *_: None)  # The group's signal is for the server.
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]} could not be run: {error.strerror}")
    try:
        while os.getppid() == parent_pid and not _wait_for_exit(server, POLL_INTERVAL_SECONDS):
            pass
        os.killpg(os.getpid(), signal.SIGTERM)
        _wait_for_exit(server, TERMINATE_TIMEOUT_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


def _wait_for_exit(server: subprocess.Popen[bytes], timeout: float) -> bool:
    """Return whether `server` exits within `timeout` seconds."""
    try:
        server.wait(timeout)
    except subprocess.TimeoutExpired:
        return False
    return True


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
