"""A clone of the repository, and a shell that runs the documented commands in it."""

import json
import os
import pty
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.clone import BASH, Clone

# The addresses of Ollama and a compatible server in the docs. The scripted model answers for both.
MODEL_ADDRESSES = ("localhost:11434", "localhost:8000")


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    if sys.platform == "win32":
        pytest.skip("the documented commands need a POSIX shell")
    clone = Clone(tmp_path_factory.mktemp("clone"))
    clone.app_response = clone.run_setup()
    with clone.start_fork_server() as launcher:
        clone.shell_functions = (
            f'run_forked() {{ {launcher} "$@"; }}\n'
            'thoughtline() { run_forked "$(type -P thoughtline || echo "thoughtline is not on PATH")" "$@"; }'
        )
        yield clone


def read_terminal(descriptor):
    output = b""
    with suppress(OSError):  # Linux reports the end of a terminal's output as EIO.
        while chunk := os.read(descriptor, 65_536):
            output += chunk
    os.close(descriptor)
    return output.decode(errors="replace")


class Shell:
    """Runs scripts in bash, with stdin and stderr on a terminal."""

    def __init__(self, clone, directory, variables):
        self.clone, self.directory, self.variables, self.routes = clone, directory, variables, {}

    def allow_server(self, server, *aliases):
        """Let scripts connect to `server`, also through each "host:port" in `aliases`."""
        addresses = (f"127.0.0.1:{server.server_port}", *aliases)
        self.routes |= dict.fromkeys(addresses, server.server_port)

    def run_script(self, script, keystrokes="", activate=True):
        activation = self.clone.get_activation_script() if activate else ""
        lines = [activation, self.clone.shell_functions, f"cd {shlex.quote(str(self.directory))}", script]
        controller, terminal = pty.openpty()
        os.write(controller, keystrokes.encode() + b"\x04")  # Then EOF, so an unexpected prompt cannot hang.
        with ThreadPoolExecutor(1) as pool:
            stderr_future = pool.submit(read_terminal, controller)
            try:
                result = subprocess.run(
                    [BASH, "-ec", "\n".join(lines)],
                    cwd=self.clone.root,
                    env=self.clone.variables | self.variables | {"TEST_ROUTES": json.dumps(self.routes)},
                    stdin=terminal,
                    stdout=subprocess.PIPE,
                    stderr=terminal,
                    encoding="utf-8",
                )
            finally:
                os.close(terminal)
        result.stderr = stderr_future.result()
        return result


@pytest.fixture
def shell(clone, model, home, tmp_path):
    (tmp_path / "work").mkdir()
    shell = Shell(clone, tmp_path / "work", model.variables | {"THOUGHTLINE_HOME": str(home)})
    shell.allow_server(model, *MODEL_ADDRESSES)
    return shell
