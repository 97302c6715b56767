"""A temporary PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.app import find_free_port


@contextmanager
def serve_postgres():
    """Yield the superuser's `postgresql://` URL, or skip where PostgreSQL is not installed."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("needs PostgreSQL's initdb")
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # initdb rejects root.

    with tempfile.TemporaryDirectory() as directory:

        def run_program(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, cwd=directory, user=user, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(directory, user)
        run_program(
            "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        port = find_free_port()
        options = f"-p {port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=200"
        run_program("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")
