"""A driver without the core: the test gives the orders."""

import enum
import itertools
import json
import subprocess
import threading
from types import SimpleNamespace

State = enum.IntEnum("State", "UNKNOWN UP BUSY UNREACHABLE DOWN", start=0)
Role = enum.IntEnum("Role", "UNTOUCHED DETACHED REPLICA DONOR QUIESCED PRIMARY", start=0)


class Driver:
    """The driver of one Member, whose cluster's file must have been written."""

    def __init__(self, member):
        self.member = member
        self.service = member.service
        self.id = list(member.cluster).index(member) + 1
        self.history = []  # every observation
        self._serials = itertools.count(1)
        self.process = member.cluster.sandbox.spawn(
            f"{member.name}-driver",
            member.cluster.sandbox.built("driver_host", member.user),
            *(member.config_path, member.name, self.id),
            host=member.host,
            user=member.user,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        threading.Thread(target=self._read, daemon=True).start()
        member.cluster.sandbox.defer(self.process.popen.stdin.close)

    def _read(self):
        with self.process.popen.stdout as lines:
            for line in lines:
                self.history.append(json.loads(line, object_hook=lambda fields: SimpleNamespace(**fields)))

    @property
    def seen(self):
        return self.history[-1]

    def sees(self, problem="", **fields):
        """Waits until the latest observation has these fields, and this text in its problem."""

        def matching():
            assert self.history
            seen = self.seen
            assert problem in seen.problem and fields.items() <= vars(seen).items(), seen
            return seen

        return self.process.wait_for(matching, f"{fields} {problem}", interval=0.002)

    def as_peer(self):
        address = self.member.entry.get("service", "")
        return {"id": self.id, "name": self.member.name, "address": address, "run_id": self.seen.run_id}

    def send(self, role, upstream=None, replicas=(), **fields):
        """Gives an order for the run that was last seen, and returns its serial."""
        order = {"serial": next(self._serials), "role": role, "epoch": 1, "lease_ms": 600_000}
        order |= {"run_id": self.seen.run_id, "replicas": [each.as_peer() for each in replicas]}
        order |= {"upstream": upstream.as_peer() if isinstance(upstream, Driver) else upstream, **fields}
        self.process.popen.stdin.write(json.dumps(order).encode() + b"\n")
        self.process.popen.stdin.flush()
        return order["serial"]

    def order(self, role, *arguments, **fields):
        """Returns the observation that shows it obeyed."""
        return self.sees(obeyed=self.send(role, *arguments, **fields))
