"""Ways for clients to burden a member's API."""

import contextlib
import re

from .programs import run
from .raw_grpc import WINDOW_MAX, Call, RawClient, allow_many_connections


def h2load(sandbox, address, path, request, seconds, connections=8, streams=16):
    """Calls per second, and the bytes in each reply. `request` has its gRPC prefix."""
    body = sandbox.path / "h2load.body"
    body.write_bytes(request)
    headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    load = ["-D", f"{round(seconds * 1000)}ms", "-c", connections, "-m", streams, "-d", body]
    report = run("h2load", *headers, *load, f"http://{address}{path}").stdout
    done, data = (int(re.search(pattern, report)[1]) for pattern in (r"(\d+) succeeded", r"\((\d+)\) data"))
    return done / seconds, data / max(done, 1)


class Abuse(contextlib.ExitStack):
    """Its connections last until it is closed."""

    def __init__(self, member):
        super().__init__()
        allow_many_connections()
        self._member = member

    def _connect(self, **options):
        return self.enter_context(contextlib.closing(RawClient(self._member.address, **options)))

    def idle(self, count):
        for _ in range(count):
            self._connect()

    def never_read(self, count):
        """Each makes 1,000 calls. Half of them also grant no window."""
        calls = [Call("WatchMembers"), Call("ListMembers", page_size=10000)] * 500
        for index in range(count):
            client = self._connect(window=WINDOW_MAX * (index % 2))
            client.socket.setblocking(False)
            client.socket.send(b"".join(map(client.encode, calls)))

    def flood(self, seconds):
        """Calls served per second, of a kind whose reply is not cached."""
        call = Call("ListMembers", page_size=10000)
        sandbox = self._member.cluster.sandbox
        return h2load(sandbox, self._member.address, call.path, call.request, seconds, 32, 100)[0]
