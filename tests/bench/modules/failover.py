"""The write outage of each kind of Redis failover."""

import functools
import signal
import time

from bench import HEARSAY, comparison
from bench.contenders import TIMEOUT_MS, VALKEY_CLUSTER, Sentinel, contenders, hearsay
from bench.trials import failed_over, on_fresh_systems, outage_ms
from harness import faults, wait_until

# Each phase ends with the first such event on any member.
PHASES = {
    "service_exited": "the exit is seen",
    "resigned": "the old primary resigns",
    "stood": "a replica stands",
    "elected": "it has the votes",
    "committed": "its record is committed",
    "promoted": "its server is promoted",
}


def compare(bench, title, fault, *titles, samples=5, brief=(), delay_ms=0, **writer_options):
    """`brief` names the systems whose outage is so short that other trials would disturb it."""
    row = bench.row(title, "ms")
    trial = functools.partial(outage_ms, fault=fault, **writer_options)
    for system, make in contenders(bench, *titles):
        count = bench.pick(2, samples if system in (HEARSAY, VALKEY_CLUSTER) else 5)
        row.add(system, on_fresh_systems(make, trial, count, alone=system in brief, delay_ms=delay_ms))
    return row


@comparison
def crash(bench):
    """kill -9 of the primary's server."""
    row = compare(bench, "Outage after the Redis primary crashes", faults.crash, samples=20, brief=[HEARSAY])
    row.target(times_better=50, than=VALKEY_CLUSTER)


@comparison
def switchover(bench):
    """A planned change of primary."""
    brief = [HEARSAY, VALKEY_CLUSTER, "Redis Cluster"]
    row = compare(bench, "Outage of a Redis switchover", faults.switchover, samples=10, brief=brief)
    row.target(times_better=2, than=VALKEY_CLUSTER)
    # No outage can look shorter than the gap between two writes.
    title = "Outage of a Redis switchover, writing every 0.5 ms"
    row = compare(bench, title, faults.switchover, *brief[:2], samples=10, brief=brief, interval=0.0005)
    row.target(times_better=2, than=VALKEY_CLUSTER)


@comparison
def host_loss(bench):
    """kill -9 of the primary's server and its sidecar."""
    row = compare(bench, "Outage after the Redis primary's host dies", faults.host_loss, samples=10)
    row.target(at_most=TIMEOUT_MS + 100)


@comparison
def freeze(bench):
    """SIGSTOP of the primary's host, and of its server alone."""
    compare(bench, "Outage after the Redis primary's host freezes", faults.frozen_host)
    row = compare(bench, "Outage after the Redis primary alone freezes", faults.frozen_server)
    impatient = functools.partial(hearsay, shards={"cache": {"service_timeout": TIMEOUT_MS}})
    trial = functools.partial(outage_ms, fault=faults.frozen_server)
    row.add(
        f"{HEARSAY}, service_timeout: 1s", on_fresh_systems(impatient, trial, bench.pick(2, 5), alone=False)
    )


@comparison
def partition(bench):
    """The primary's host is cut off, and comes back."""

    def trial(system):
        old, machines = system.primary(), system.replicas()
        with failed_over(system, faults.partition) as outage:
            (new,) = [each for each in machines if each.service.is_primary()]
            time.sleep(1)
        healed = time.monotonic()
        wait_until(lambda: old.service.follows(new.service), "the old primary to follow", 60)
        return outage, (time.monotonic() - healed) * 1000

    outages = bench.row("Outage after the Redis primary is cut off", "ms").target(at_most=TIMEOUT_MS + 50)
    returns = bench.row("The old primary follows after a partition heals", "ms").target(at_most=TIMEOUT_MS)
    for system, make in contenders(bench, HEARSAY, VALKEY_CLUSTER, Sentinel.title):
        for outage, back in on_fresh_systems(make, trial, bench.pick(2, 10), alone=False):
            outages.add(system, outage)
            returns.add(system, back)


@comparison
def latency(bench):
    """A crash and a switchover with 1 ms and 20 ms added to every packet that a server's host sends."""
    both = (HEARSAY, VALKEY_CLUSTER)
    for delay_ms in (1, 20):
        for fault, brief in ((faults.crash, [HEARSAY]), (faults.switchover, both)):
            title = f"Outage of a Redis {fault.name}, {delay_ms} ms between hosts"
            compare(bench, title, fault, *both, brief=brief, delay_ms=delay_ms)


def crash_timeline(cluster):
    """Milliseconds from the kill to each phase's end. All members share this machine's clock."""
    old, writer = cluster.primary(), cluster.writer()
    writer.wait_for_write()
    started = time.monotonic()
    old.service.process.send_signal(signal.SIGKILL)
    time.sleep(0.1)
    first = writer.wait_for_write(not_on=old.service, after=started)
    started_us = (started + time.time() - time.monotonic()) * 1e6
    history = [event for member in cluster for event in member.rpc.ListEvents().events]
    timeline = {
        phase: (min(e.unix_us for e in history if e.kind == kind and e.unix_us > started_us) - started_us)
        / 1000
        for kind, phase in PHASES.items()
    }
    writer.stop()
    return timeline | {"a client writes": (first.acknowledged - started) * 1000}


@comparison
def phases(bench):
    """Where the time of a failover goes, from the members' event histories."""
    for timeline in on_fresh_systems(hearsay, crash_timeline, bench.pick(2, 10), alone=True):
        for phase, elapsed_ms in timeline.items():
            bench.row(f"From a Redis crash until {phase}", "ms").add(HEARSAY, elapsed_ms)
