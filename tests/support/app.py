"""Run the Streamlit app in a subprocess."""

import os
import socket
import subprocess
import sys
import time

from tests.support.shared import ROOT


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process):
    """Return True once `port` accepts connections, or False if `process` exits first."""
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return True
        time.sleep(0.02)
    return False


class AppProcess:
    """Runs `streamlit run app.py` on a free loopback port, appending its output to `log_path`."""

    def __init__(self, log_path):
        self.port, self.log_path, self.process = find_free_port(), log_path, None
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, **variables):
        """Start the app with `variables` added to the environment, and return self once it listens."""
        arguments = ["run", "app.py", f"--server.port={self.port}", "--server.headless=true"]
        with open(self.log_path, "ab") as log_file:
            self.process = self.launch_streamlit(arguments, os.environ | variables, log_file)
        assert wait_for_port(self.port, self.process), self.log_path.read_text()
        return self

    def launch_streamlit(self, arguments, environment, log_file):
        command = [sys.executable, "-m", "streamlit", *arguments]
        return subprocess.Popen(command, cwd=ROOT, env=environment, stdout=log_file, stderr=log_file)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
