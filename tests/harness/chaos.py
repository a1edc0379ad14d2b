"""Injects faults under write load, and audits what the clients were told against what was kept."""

import random
import time
from dataclasses import dataclass

from . import faults
from .writer import Writer


@dataclass
class Damage:
    """Counts of writes. A late one was sent to the old primary after the new one had acknowledged its first."""

    fault: faults.Fault
    acknowledged: int
    confirmed: int
    lost_acknowledged: int
    lost_confirmed: int
    late_acknowledged: int
    late_confirmed: int

    @property
    def broken_promises(self):
        counts = {
            "confirmed writes lost": self.lost_confirmed,
            "writes confirmed by a deposed primary": self.late_confirmed,
            "writes acknowledged by two primaries": self.late_acknowledged * self.fault.fenced,
            "acknowledged writes lost": self.lost_acknowledged * (self.fault is faults.switchover),
        }
        return [f"{self.fault.name}: {count} {what}" for what, count in counts.items() if count]


class Chaos:
    """Works on a healthy System whose sandbox has a network. Other keywords go to the Writers."""

    def __init__(self, system, seed=0, **writer_options):
        self._system = system
        self._random = random.Random(seed)
        self._options = writer_options
        self._acks = (len(system.replicas()) + 1) // 2
        self._confirmed = set()

    def run(self, count, kinds=faults.ALL):
        """Yields the Damage of `count` faults of the primary: each kind in turn, in a shuffled order."""
        deck = []
        for _ in range(count):
            deck = deck or self._random.sample(kinds, len(kinds))
            yield self.strike(
                deck.pop(), lag=self._random.random() < 0.5, linger=self._random.uniform(0, 0.3)
            )

    def strike(self, fault, lag=False, linger=0.1):
        """With `lag`, one replica first misses some confirmed writes, so that electing it would lose them."""
        system, network = self._system, self._system.sandbox.network
        old, straggler = system.primary(), self._random.choice(system.replicas())
        following = [system.writer(acks=acks, **self._options) for acks in (None, self._acks)]
        pinned = [Writer.pinned(old.service, acks=acks, **self._options) for acks in (None, self._acks)]
        for writer in following + pinned:
            writer.wait_for_write()
        # A switchover to the straggler would rightly be abandoned.
        if lag and fault is not faults.switchover:
            network.cut([old.host], [straggler.host])
        following[1].wait_for_write(confirmed=True)
        with fault(system, old):
            following[1].wait_for_write(not_on=old.service, confirmed=True, timeout=90)
            time.sleep(linger)
        network.heal()
        system.wait_until_healthy()
        return self._audit(fault, old.service, [writer.stop() for writer in following + pinned])

    def _audit(self, fault, old, writers):
        stored = self._system.primary().service.stored()
        writes = [write for writer in writers for write in writer.writes]
        replaced = min(write.acknowledged for write in writes if write.server is not old)
        late = [write for write in writes if write.server is old and write.sent > replaced]
        # A write that an earlier fault spared can still be lost by this one.
        self._confirmed |= {write.value for write in writes if write.confirmed}
        lost = self._confirmed - stored
        self._confirmed -= lost
        return Damage(
            fault,
            acknowledged=len(writes),
            confirmed=sum(write.confirmed for write in writes),
            lost_acknowledged=sum(write.value not in stored for write in writes),
            lost_confirmed=len(lost),
            late_acknowledged=len(late),
            late_confirmed=sum(write.confirmed for write in late),
        )
