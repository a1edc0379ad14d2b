"""Ports that no other test, worker or checkout on this machine is given at the same time."""

import random
import socket
import threading

BLOCK_SIZE = 50
# Below the kernel's ephemeral range, so that no outgoing connection takes the port of a server that is down.
BLOCKS = range(10000, 32000, BLOCK_SIZE)


def bindable(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


class Ports:
    def __init__(self):
        self._claims = []
        self._free = []
        self._lock = threading.Lock()

    def take(self, count):
        """The first of `count` consecutive ports."""
        with self._lock:
            if len(self._free) < count:
                self._free = self._claim_block()
            first, self._free = self._free[0], self._free[count:]
            return first

    def release(self):
        for claim in self._claims:
            claim.close()

    def _claim_block(self):
        # A claim is an abstract socket's name, which the kernel releases however its holder ends.
        for first in random.SystemRandom().sample(BLOCKS, len(BLOCKS)):
            claim = socket.socket(socket.AF_UNIX)
            block = range(first, first + BLOCK_SIZE)
            try:
                claim.bind(f"\0hearsay-test-ports-{first}")
                if all(map(bindable, block)):
                    self._claims.append(claim)
                    return block
            except OSError:
                pass
            claim.close()
        raise RuntimeError("every block of ports is taken")
