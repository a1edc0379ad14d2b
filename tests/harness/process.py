"""A program that runs until it is stopped, with its output in a log file."""

import collections
import contextlib
import os
import pwd
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from .programs import program
from .waiting import wait_until

CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGILL}

# The kernel kills a child when the thread that started it ends, so one lasting thread starts them all.
# It is made now, while this process is in no test network.
SPAWNER = ThreadPoolExecutor(1)
SPAWNER.submit(lambda: None).result()


def as_user(user):
    """The arguments of setpriv that switch to `user`."""
    if user is None:
        return []
    entry = pwd.getpwnam(user)
    return [f"--reuid={entry.pw_uid}", f"--regid={entry.pw_gid}", "--init-groups"]


class Process:
    def __init__(self, name, argv, log_path, host, user=None, env=None, **options):
        self.name = name
        self.log_path = log_path
        argv = [str(word) for word in argv]
        if os.sep not in argv[0]:
            argv[0] = program(argv[0])
        argv = [*host.prefix, program("setpriv"), *as_user(user), "--pdeathsig=KILL", *argv]
        env = ({"HOME": pwd.getpwnam(user).pw_dir} if user else {}) | (env or {})
        with open(log_path, "ab") as log:
            self._log_start = log.tell()
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            self.popen = SPAWNER.submit(
                subprocess.Popen, argv, env=os.environ | env, start_new_session=True, **options
            ).result()
        self.pid = self.popen.pid

    @property
    def running(self):
        return self.popen.poll() is None

    @property
    def crashed(self):
        return self.popen.poll() in CRASHES

    @property
    def log(self):
        """What this run has printed."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_for(self, condition, what, **options):
        """Like wait_until, but gives up as soon as the process has exited."""

        def check():
            running = self.running
            if (result := condition()) or running:
                return result
            raise RuntimeError(f"{self.name} exited with {self.popen.returncode} before {what}:\n{self.log}")

        return wait_until(check, f"{what} ({self.name})", **options)

    def wait_for_log(self, text, **options):
        self.wait_for(lambda: text in self.log, f"{text!r} in the log", **options)

    def send_signal(self, number):
        self.popen.send_signal(number)

    def wait(self, timeout=30):
        return self.popen.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Asks it to exit, and returns its exit status."""
        self.send_signal(number)
        return self.wait()

    def kill(self):
        """kill -9, of its descendants too."""
        kill_all([self])

    def freeze(self):
        signal_all([self], signal.SIGSTOP)

    def thaw(self):
        signal_all([self], signal.SIGCONT)

    def usage(self):
        """psutil's view: cpu_times(), num_fds(), memory_full_info() and so on."""
        return psutil.Process(self.pid)


def signal_all(processes, number):
    """Signals Processes and their descendants as nearly at once as can be, in the order given.

    Returns the time.monotonic() of the first signal."""
    # PostgreSQL's children leave its process group, so the group is not enough.
    pids = [process.pid for process in processes if process.running]
    children = collections.defaultdict(list)
    for pid, parent in parents() if pids else ():
        children[parent].append(pid)
    for pid in pids:
        pids.extend(children[pid])
    started = time.monotonic()
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
    return started


def parents():
    for pid in psutil.pids():
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
            yield pid, int(stat.read().rpartition(b")")[2].split()[1])


def kill_all(processes):
    signal_all(processes, signal.SIGKILL)
    for process in processes:
        process.wait()
