"""Runs Python scripts in forks of one process, which saves each the time of its imports.

fork_server.py serve DESCRIPTOR          import the modules named on stdin, and serve a listening Unix socket
fork_server.py run SOCKET SCRIPT...      run SCRIPT with this process's streams, environment and directory

The modules must not start a thread, which a fork loses, or read settings on import.
"""

import gc
import importlib
import inspect
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress


def accept_request(descriptor):
    """Return only in a forked child, with the client's request and standard streams."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the monitor processes.
    with socket.socket(fileno=descriptor) as listener:
        while True:
            if sys.stdin in select.select([listener, sys.stdin], [], [])[0]:  # EOF: pytest was killed.
                os.killpg(os.getpid(), signal.SIGKILL)
            connection, _ = listener.accept()
            if os.fork() == 0:  # One monitor process for each request, so that scripts run concurrently.
                break
            connection.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with connection:
        _, streams, _, _ = socket.recv_fds(connection, 1, 3)
        with connection.makefile() as reader:
            request = json.loads(reader.readline())
        if (pid := os.fork()) == 0:
            return request, streams
        for stream in streams:
            os.close(stream)
        with suppress(ConnectionError):
            connection.sendall(pid.to_bytes(4))
            connection.sendall(os.waitpid(pid, 0)[1].to_bytes(4))
        os._exit(0)


def serve_requests(descriptor):
    gc.disable()
    for module in input().split():
        importlib.import_module(module)
    inspect.stack()  # Streamlit calls it, and the first call resolves the path of every module.
    gc.freeze()
    gc.enable()
    request, streams = accept_request(descriptor)
    for standard_descriptor, stream in enumerate(streams):
        os.dup2(stream, standard_descriptor)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["argv"]
    runpy.run_path(sys.argv[0], run_name="__main__")


@contextmanager
def start_fork_server(python, modules, **popen_options):
    """Yield the socket path of a server that has imported `modules`. On exit, kill it and its forks."""
    # A Unix socket's path is limited to about 100 bytes, which pytest's directories can exceed.
    with tempfile.TemporaryDirectory() as directory, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path := f"{directory}/socket")
        listener.listen()
        with subprocess.Popen(
            [python, "-P", __file__, "serve", str(listener.fileno())],
            stdin=subprocess.PIPE,  # Pipes are not seekable, and `sys.stdin` and `sys.stdout` cache that.
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,
            **popen_options,
        ) as process:
            listener.close()  # Clients now fail, and do not block, if the server exits.
            try:
                # Not as arguments, since some tests identify a child process by a module in its command line.
                os.write(process.stdin.fileno(), f"{' '.join(modules)}\n".encode())
                yield socket_path
            finally:
                is_running = process.poll() is None
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                assert is_running, f"The fork server exited:\n{process.stderr.read().decode()}"


class ForkedProcess:
    """The script `argv[0]` in a fork of the server at `socket_path`, with part of `Popen`'s interface."""

    def __init__(self, socket_path, argv, streams, cwd, env):
        self.connection, self.returncode = socket.socket(socket.AF_UNIX), None
        self.connection.connect(socket_path)
        socket.send_fds(self.connection, [b"\0"], streams)
        self.connection.sendall(f"{json.dumps({'argv': argv, 'env': env, 'cwd': cwd})}\n".encode())
        self.pid = self.receive_integer()

    def receive_integer(self):
        if not (data := self.connection.recv(4, socket.MSG_WAITALL)):
            raise ConnectionError("The fork server closed the connection.")
        return int.from_bytes(data)

    def poll(self):
        is_running = self.returncode is None and not select.select([self.connection], [], [], 0)[0]
        return None if is_running else self.wait()

    def wait(self):
        if self.returncode is None:
            with self.connection:
                self.returncode = os.waitstatus_to_exitcode(self.receive_integer())
        return self.returncode

    def send_signal(self, signal_number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve_requests(int(sys.argv[2]))
    else:
        sys.exit(ForkedProcess(sys.argv[2], sys.argv[3:], [0, 1, 2], os.getcwd(), dict(os.environ)).wait())
