"""Real faults on real servers: what is lost, and who acknowledges."""

import functools
import itertools
import time

from bench import HEARSAY, comparison
from bench.contenders import VALKEY_CLUSTER, contenders, hearsay
from bench.peers.redis import Sentinel
from bench.trials import on_each, on_fresh_systems
from harness import faults
from harness.chaos import Chaos

CLUSTERS = 5
CLIENTS = "two clients follow the primary, two stay on the old one's host; 100 writes/s each"


@comparison
def promises(bench):
    """Every kind of fault in a seeded order, on several clusters at once."""
    count = bench.setting("faults", CLUSTERS * len(faults.ALL), 200)
    seeds = itertools.count(bench.setting("seed", 0, 0))

    def suffer(cluster):
        found = []
        for damage in Chaos(cluster, next(seeds), interval=0.01).run(count // CLUSTERS):
            found.append(damage)
            for broken in damage.broken_promises:
                bench.progress(broken)
            if len(found) % 10 == 0:
                bench.progress(f"{len(found)} faults on one of {CLUSTERS} clusters")
        return found

    make = functools.partial(hearsay, shards={"cache": {"service_timeout": "1s"}})
    damages = list(itertools.chain(*on_fresh_systems(make, suffer, CLUSTERS, alone=False)))
    confirmed = sum(damage.confirmed for damage in damages)
    totals = {
        f"Confirmed Redis writes lost, of {confirmed:,}": (each.lost_confirmed for each in damages),
        "Writes confirmed by a deposed primary": (each.late_confirmed for each in damages),
        "Writes acknowledged by a deposed primary that its sidecar can reach": (
            each.late_acknowledged for each in damages if each.fault.fenced
        ),
        "Plain writes lost in switchovers": (
            each.lost_acknowledged for each in damages if each.fault is faults.switchover
        ),
    }
    for title, counts in totals.items():
        bench.row(title, "", note=f"{len(damages)} faults").add(HEARSAY, sum(counts)).target(at_most=0)
    lost = bench.row("Plain writes lost in each of those faults", "", note=CLIENTS)
    for damage in sorted(damages, key=lambda damage: faults.ALL.index(damage.fault)):
        lost.add(f"{HEARSAY}, {damage.fault.name}", damage.lost_acknowledged)


def strike(fault, system):
    return Chaos(system, interval=0.01).strike(fault, linger=1)


@comparison(idle=True)
def plain_writes(bench):
    """Writes without WAIT that each system loses. The fault lasts a second beyond the failover."""
    for fault in (faults.crash, faults.partition, faults.frozen_host):
        lost = bench.row(f"Acknowledged Redis writes lost: {fault.name}", "", note=CLIENTS)
        late = bench.row(f"Writes acknowledged by two primaries: {fault.name}", "")
        systems = contenders(bench, HEARSAY, VALKEY_CLUSTER, Sentinel.title)
        for system, damages in on_each(systems, functools.partial(strike, fault), bench.pick(1, 3)).items():
            lost.add(system, [damage.lost_acknowledged for damage in damages])
            late.add(system, [damage.late_acknowledged for damage in damages])


def keys_lost_to_an_empty_restart(system, count=1000):
    old, replicas = system.primary(), system.replicas()
    session = old.service.session(timeout=10)
    for value in range(count):
        session.write(value)
    assert session.confirm(len(replicas))
    old.service.kill()
    old.service.wipe()
    time.sleep(0.1)
    old.service.start()
    # Longer than a replica takes to reconnect and a cluster takes to fail over.
    time.sleep(3)
    return count - len(system.wait_until_healthy().primary().service.stored())


@comparison(idle=True)
def empty_restart(bench):
    """The primary comes back empty 100 ms after a crash."""
    row = bench.row("Of 1,000 confirmed writes, lost when the primary restarts empty", "")
    for system, lost in on_each(contenders(bench), keys_lost_to_an_empty_restart, bench.pick(1, 3)).items():
        row.add(system, lost)
    row.target(at_most=0, worst=True)
