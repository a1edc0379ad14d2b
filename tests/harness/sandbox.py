"""What a test makes and must not leave behind: a directory, ports, processes and a network."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from .network import LOOPBACK, Network
from .ports import Ports
from .process import Process, kill_all
from .programs import BIN, BUILD


class Sandbox:
    open = []

    def __init__(self):
        # Short, for the sake of socket paths, and readable by servers that run as another user.
        self.path = Path(tempfile.mkdtemp(prefix="hearsay-", dir="/tmp"))
        self.path.chmod(0o755)
        self.processes = []
        self.network = None
        self._ports = Ports()
        self._cleanups = contextlib.ExitStack()
        Sandbox.open.append(self)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if isinstance(error, Exception):
            error.log_tails = self.log_tails()
        self.close()

    def port(self, count=1):
        """The first of `count` consecutive free ports."""
        return self._ports.take(count)

    def directory(self, name, user=None):
        path = self.path / name
        path.mkdir(parents=True, exist_ok=True)
        if user:
            shutil.chown(path, user)
        return path

    def spawn(self, name, *argv, host=None, **options):
        """Starts a Process. Options: user, env, and those of Popen. Runs with one name share a log."""
        host = host or (self.network.client if self.network else LOOPBACK)
        options.setdefault("cwd", self.path)
        process = Process(name, argv, self.path / f"{name}.log", host, **options)
        self.processes.append(process)
        return process

    def defer(self, function, *arguments):
        """Calls it on closing, in reverse order and before the processes are killed."""
        self._cleanups.callback(function, *arguments)

    def enter_network(self, delay_ms=0):
        """Makes a Network, and moves the calling thread to its client host until this sandbox closes."""
        if not self.network:
            self.network = Network(self, delay_ms)
        return self.network

    def host(self, name):
        """The host of that name if there is a network, else loopback."""
        return self.network.host(name) if self.network else LOOPBACK

    def built(self, name, user=None):
        """One of our programs, at a path that `user` can read."""
        if user is None:
            return BIN / name
        copy = self.directory("build/bin") / name
        if not copy.exists():
            shutil.copy(BIN / name, copy)
            if (BUILD / "lib").exists() and not (self.path / "build/lib").exists():
                shutil.copytree(BUILD / "lib", self.path / "build/lib", symlinks=True)
        return copy

    def log_tails(self, lines=60, logs=16):
        paths = list(dict.fromkeys(process.log_path for process in self.processes))[-logs:]
        return [
            (path.name, "\n".join(path.read_text(errors="replace").splitlines()[-lines:])) for path in paths
        ]

    def close(self):
        with contextlib.ExitStack() as last:
            last.callback(Sandbox.open.remove, self)
            last.callback(self._ports.release)
            if not os.environ.get("HEARSAY_KEEP"):
                last.callback(shutil.rmtree, self.path, ignore_errors=True)
            if self.network:
                last.callback(self.network.close)
            last.callback(self._end_processes)
            self._cleanups.close()

    def _end_processes(self):
        crashed = [process for process in self.processes if process.crashed]
        kill_all(self.processes)
        assert not crashed, "\n".join(f"{each.name} crashed:\n{each.log[-4000:]}" for each in crashed)
