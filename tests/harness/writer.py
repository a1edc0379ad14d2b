"""A client that keeps writing, and remembers what it was told."""

import itertools
import threading
import time
from dataclasses import dataclass

from .service import Service, WriteFailed
from .waiting import wait_until

SERIALS = itertools.count()


@dataclass(slots=True)
class Write:
    value: str
    server: Service
    sent: float  # by time.monotonic()
    acknowledged: float
    confirmed: bool = False


class Writer:
    """Writes every `interval` seconds, and after any error asks `locate(the server that failed)` where to go.

    With `acks` it asks to have each write confirmed by that many replicas."""

    def __init__(self, sandbox, locate, acks=None, host=None, interval=0.005, timeout=0.1):
        self.writes = []  # those that were acknowledged
        self.failures = 0
        self._locate = locate
        self._acks = acks
        self._host = host or sandbox.host("client")
        self._interval = interval
        self._timeout = timeout
        self._server = self._session = self._error = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        sandbox.defer(self.stop)

    @classmethod
    def pinned(cls, server, **options):
        """Stays with one server, on that server's host."""
        return cls(server.sandbox, lambda failed: server, host=server.host, **options)

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self._raise_error()
        return self

    def wait_for_write(self, on=None, not_on=None, after=None, confirmed=False, timeout=30):
        """The first such Write that was sent after `after`, which is now unless given."""
        after = time.monotonic() if after is None else after

        def find():
            self._raise_error()
            recent = list(itertools.takewhile(lambda write: write.sent > after, reversed(self.writes)))
            fitting = (write for write in reversed(recent) if write.confirmed or not confirmed)
            return next((w for w in fitting if w.server is not not_on and on in (None, w.server)), None)

        return wait_until(find, f"a write (on {on}, not on {not_on})", timeout)

    def outage(self, first):
        """Seconds between the acknowledgement before the Write `first` and its own."""
        index = next(i for i in reversed(range(len(self.writes))) if self.writes[i] is first)
        return first.acknowledged - self.writes[index - 1].acknowledged

    def lost(self, stored, confirmed=False):
        """The acknowledged, or only the confirmed, writes that are not in the set `stored`."""
        return [w for w in self.writes if w.value not in stored and (w.confirmed or not confirmed)]

    def _raise_error(self):
        if self._error:
            raise RuntimeError("the writer died") from self._error

    def _run(self):
        try:
            with self._host.entered():
                while not self._stopping.is_set():
                    started, connected = time.monotonic(), self._session
                    self._attempt()
                    if connected and not self._session:
                        continue  # like any client, it retries once without delay
                    time.sleep(max(0, started + self._interval - time.monotonic()))
        except Exception as error:
            self._error = error
        finally:
            self._disconnect()

    def _attempt(self):
        try:
            if not self._session:
                if not (server := self._locate(self._server)):
                    return
                self._server = server
                self._session = server.session(self._timeout)
            value, sent = str(next(SERIALS)), time.monotonic()
            self._session.write(value)
            write = Write(value, self._server, sent, time.monotonic())
            self.writes.append(write)
            if self._acks is not None:
                write.confirmed = self._session.confirm(self._acks)
                if not write.confirmed and self._locate(self._server) not in (None, self._server):
                    self._disconnect()
        except WriteFailed:
            self.failures += 1
            self._disconnect()

    def _disconnect(self):
        if self._session:
            self._session.close()
            self._session = None


def ask_in_turn(advisers, ask):
    """A `locate` that asks the next adviser each time, and never one on the host of the server that just failed."""
    turns = itertools.cycle(advisers)

    def locate(failed):
        adviser = next(turns)
        return ask(next(turns) if failed and adviser.name == failed.name else adviser)

    return locate
