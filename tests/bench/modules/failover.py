"""The write outage of each kind of Redis failover."""

import functools
import signal
import time

from bench import HEARSAY, comparison
from bench.contenders import TIMEOUT_MS, VALKEY_CLUSTER, contenders, hearsay
from bench.peers.redis import RedisCluster, Sentinel
from bench.trials import failed_over, on_each, on_fresh_systems, outage_ms
from harness import faults, wait_until

MAIN = (HEARSAY, VALKEY_CLUSTER)

# Each phase ends with the first such event on any member.
CRASH_PHASES = {
    "service_exited": "the exit is seen",
    "resigned": "the old primary resigns",
    "stood": "a replica stands",
    "elected": "it has the votes",
    "committed": "its record is committed",
    "promoted": "its server is promoted",
}
SWITCHOVER_PHASES = {
    "resigned": "the old primary is fenced",
    "elected": "the heir has the lease",
    "promoted": "its server is promoted",
}


def compare(bench, title, fault, systems, samples=5, brief=(), delay_ms=0, **writer_options):
    """`brief` names the systems whose outage is so short that other trials would disturb it."""
    bench.progress(title)
    row = bench.row(title, "ms")
    trial = functools.partial(outage_ms, fault=fault, **writer_options)
    counts = {system: bench.pick(2, samples if system in MAIN else 3) for system in systems}
    for system, outages in on_each(systems, trial, counts, alone=brief, delay_ms=delay_ms).items():
        row.add(system, outages)
    return row


@comparison
def crash(bench):
    """kill -9 of the primary's server."""
    row = compare(
        bench, "Outage after the Redis primary crashes", faults.crash, contenders(bench), 20, [HEARSAY]
    )
    row.target(times_better=50, than=VALKEY_CLUSTER)


@comparison
def switchover(bench):
    """A planned change of primary."""
    title = "Outage of a Redis switchover"
    rows = [compare(bench, title, faults.switchover, contenders(bench), 20, [*MAIN, RedisCluster.title])]
    if bench.full:
        # No outage can look shorter than the gap between two writes.
        title += ", writing every 0.5 ms"
        rows.append(
            compare(bench, title, faults.switchover, contenders(bench, *MAIN), 20, MAIN, interval=0.0005)
        )
    for row in rows:
        row.target(times_better=2, than=VALKEY_CLUSTER)


@comparison
def host_loss(bench):
    """kill -9 of the primary's server and its sidecar."""
    row = compare(bench, "Outage after the Redis primary's host dies", faults.host_loss, contenders(bench), 8)
    row.target(at_most=TIMEOUT_MS + 100)


@comparison
def freeze(bench):
    """SIGSTOP of the primary's host, and of its server alone."""
    systems = contenders(bench)
    compare(bench, "Outage after the Redis primary's host freezes", faults.frozen_host, systems)
    impatient = functools.partial(hearsay, shards={"cache": {"service_timeout": TIMEOUT_MS}})
    systems[f"{HEARSAY}, service_timeout: 1s"] = impatient
    compare(bench, "Outage after the Redis primary alone freezes", faults.frozen_server, systems)


def cut_off_and_back(system):
    old, replicas = system.primary(), system.replicas()
    with failed_over(system, faults.partition) as outage:
        (new,) = [replica for replica in replicas if replica.service.is_primary()]
        time.sleep(1)
    healed = time.monotonic()
    wait_until(lambda: old.service.follows(new.service), "the old primary to follow", 60)
    return outage, (time.monotonic() - healed) * 1000


@comparison
def partition(bench):
    """The primary's host is cut off, and comes back."""
    outages = bench.row("Outage after the Redis primary is cut off", "ms").target(at_most=TIMEOUT_MS + 50)
    returns = bench.row("The old primary follows after a partition heals", "ms").target(at_most=TIMEOUT_MS)
    counts = dict.fromkeys(MAIN, bench.pick(2, 8)) | {Sentinel.title: bench.pick(1, 3)}
    for system, results in on_each(contenders(bench, *counts), cut_off_and_back, counts).items():
        outages.add(system, [outage for outage, _ in results])
        returns.add(system, [back for _, back in results])


@comparison
def latency(bench):
    """A crash and a switchover with 1 ms and 20 ms added to every packet that a server's host sends."""
    for delay_ms in bench.pick([20], [1, 20]):
        for fault, brief in ((faults.crash, [HEARSAY]), (faults.switchover, MAIN)):
            title = f"Outage of a Redis {fault.name}, {delay_ms} ms between hosts"
            compare(bench, title, fault, contenders(bench, *MAIN), brief=brief, delay_ms=delay_ms)


def timeline(cluster, phases, started, first_write):
    """Milliseconds from `started` to each phase's end. All members share this machine's clock."""
    started_us = (started + time.time() - time.monotonic()) * 1e6
    history = [event for member in cluster for event in member.rpc.ListEvents().events]
    ends = {
        phase: min(e.unix_us for e in history if e.kind == kind and e.unix_us > started_us)
        for kind, phase in phases.items()
    }
    elapsed = {phase: (end - started_us) / 1000 for phase, end in ends.items()}
    return elapsed | {"a client writes": (first_write.acknowledged - started) * 1000}


def crash_timeline(cluster):
    old, writer = cluster.primary(), cluster.writer()
    writer.wait_for_write()
    started = time.monotonic()
    old.service.process.send_signal(signal.SIGKILL)
    time.sleep(0.1)
    first = writer.wait_for_write(not_on=old.service, after=started)
    writer.stop()
    return timeline(cluster, CRASH_PHASES, started, first)


def switchover_timeline(cluster):
    old, writer = cluster.primary(), cluster.writer(interval=0.0005)
    writer.wait_for_write()
    asked = time.monotonic()
    cluster.switchover()
    first = writer.wait_for_write(not_on=old.service, after=asked)
    last = writer.stop().writes[writer.writes.index(first) - 1]
    return timeline(cluster, SWITCHOVER_PHASES, last.sent, first)


@comparison
def phases(bench):
    """Where the time of a failover and of a switchover goes, from the members' event histories."""
    starts = {"a Redis crash": crash_timeline, "the last write before a switchover": switchover_timeline}
    for start, trial in starts.items():
        for elapsed in on_fresh_systems(hearsay, trial, bench.pick(2, 10), alone=True):
            for phase, elapsed_ms in elapsed.items():
                bench.row(f"From {start} until {phase}", "ms").add(HEARSAY, elapsed_ms)
