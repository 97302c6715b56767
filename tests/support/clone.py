"""A copy of the checkout, set up by the README's commands, on a machine whose `python` has no packages."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sysconfig
import venv
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support import fork_server
from tests.support.app import find_free_port, wait_for_port
from tests.support.documentation import find_commands
from tests.support.shared import ROOT

BASH = shutil.which("bash")
PRELOADED_MODULES = (
    "agent.api",
    "agent.cli.ask",
    "agent.cli.commands",
    "agent.cli.evaluate",
    "agent.evidence",
    "agent.models.chat_completions",
    "agent.store.sqlite",
    "agent.toolbox.builtin.calculator",
    "agent.toolbox.builtin.documents",
    "agent.toolbox.builtin.wikipedia",
    "alembic.command",
    "httpcore2",
    "mcp",
    "openai.resources.chat",
)
# pip installs only the project itself, with no index. `link_dependencies` supplies the rest.
OFFLINE_PIP_VARIABLES = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}


def create_bare_python(directory):
    """Return a directory for PATH whose `python` and `python3` have only the standard library."""
    venv.create(directory, symlinks=True)
    return directory / "bin"


def get_site_packages(environment):
    return Path(sysconfig.get_path("purelib", "venv", {"base": environment}))


def link_dependencies(environment, directory):
    """Give `environment` this process's packages, except Thoughtline, and load the socket guard in it."""
    directory.mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "thoughtline" not in package.name and package.name != "__pycache__":
            (directory / package.name).symlink_to(package)
    shutil.copy(Path(__file__).with_name("socket_guard.py"), directory)
    get_site_packages(environment).mkdir(parents=True)
    (environment / "bin").mkdir()
    (environment / "bin/monty").symlink_to(Path(sysconfig.get_path("scripts"), "monty"))  # The sandbox.
    (get_site_packages(environment) / "dependencies.pth").write_text(f"{directory}\nimport socket_guard\n")


class Clone:
    """A copy of the repository under `directory`, with its own virtual environment and PATH."""

    def __init__(self, directory):
        self.root = directory / "thoughtline"
        ignore_patterns = shutil.ignore_patterns(
            ".git", ".venv", ".env", "thoughtline.toml", "secrets.toml", ".*_cache"
        )
        shutil.copytree(ROOT, self.root, ignore=ignore_patterns)
        # Hatchling otherwise downloads `editables` to compute the same directory.
        with (self.root / "pyproject.toml").open("a") as pyproject:
            pyproject.write('[tool.hatch.build]\ndev-mode-dirs = ["."]\n')
        # Streamlit enters development mode unless its path contains "site-packages".
        link_dependencies(self.root / ".venv", directory / "site-packages")
        system_bin = create_bare_python(directory / "system")
        for program in ("cat", "uname"):  # With no npx on PATH, mcp.json cannot download a server.
            (system_bin / program).symlink_to(shutil.which(program))
        self.variables = {"PATH": str(system_bin), "HOME": str(directory), "COLUMNS": "200"}
        self.readme_commands = [
            command.text for command in find_commands() if command.file_name == "README.md"
        ]

    def run_setup(self):
        """Run the README's first command until the app listens, and return the response to GET /."""
        port, log_path = find_free_port(), self.root.parent / "setup.log"
        variables = {
            "STREAMLIT_SERVER_PORT": str(port),
            "STREAMLIT_SERVER_HEADLESS": "true",
            "TEST_ROUTES": json.dumps({f"127.0.0.1:{port}": port}),
        }
        with (
            log_path.open("w") as log_file,
            subprocess.Popen(
                [BASH, "-c", self.readme_commands[0]],
                cwd=self.root,
                env=self.variables | OFFLINE_PIP_VARIABLES | variables,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            ) as process,
        ):
            try:
                assert wait_for_port(port, process), log_path.read_text()
                return httpx2.get(f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def start_fork_server(self):
        """Yield a shell command that runs a script as .venv's Python would, but starts faster."""
        python = str(self.root / ".venv/bin/python")
        with fork_server.start_fork_server(python, PRELOADED_MODULES, env=self.variables) as socket_path:
            yield shlex.join([python, "-IS", fork_server.__file__, "run", socket_path])

    def get_activation_script(self):
        """Return the README's commands that activate the virtual environment."""
        return "\n".join(command for command in self.readme_commands if command.startswith("source "))
