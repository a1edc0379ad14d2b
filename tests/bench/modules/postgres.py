"""PostgreSQL failovers beside Patroni and etcd, and what real faults lose."""

import functools
import itertools
import time

from bench import HEARSAY, comparison
from bench.peers.patroni import Patroni
from bench.trials import on_fresh_systems, outage_ms
from harness import Cluster, Writer, faults
from harness.chaos import Chaos
from harness.postgres_server import Postgres, postgres_cluster

# The tests do without these two defaults, to save time.
STOCK = {"fsync": "on", "shared_buffers": "128MB"}
HOST_LOSS = "Patroni, host lost"

hearsay = functools.partial(postgres_cluster, options=STOCK, node_timeout="1s")
patroni = functools.partial(Patroni, options=STOCK)


def outage_until_any_write_ms(system):
    """Patroni restarts a crashed primary in place, unless it is told not to."""
    old, writer = system.primary(), system.writer()
    writer.wait_for_write(on=old.service)
    old.service.kill()
    first = writer.wait_for_write(after=time.monotonic(), timeout=120)
    return writer.stop().outage(first) * 1000


@comparison
def outages(bench):
    """The write outage after a host is lost, after kill -9 of PostgreSQL alone, and in a switchover."""
    bench.version("PostgreSQL", Postgres.version())
    bench.version("Patroni", Patroni.version())

    def measure(title, make, trial, count, **options):
        bench.progress(title)
        return on_fresh_systems(make, trial, count, **{"alone": True, "batch": 1} | options)

    ours, theirs = bench.pick(2, 10), bench.pick(1, 3)
    host_loss = functools.partial(outage_ms, fault=faults.host_loss)
    switchover = functools.partial(outage_ms, fault=faults.switchover)

    row = bench.row("Outage after the PostgreSQL primary's host dies", "ms")
    row.add(HEARSAY, measure("Hearsay, host lost", hearsay, host_loss, ours))
    slowest = measure(HOST_LOSS, patroni, host_loss, theirs, alone=False, batch=3)
    row.add(Patroni.title, slowest).target(times_better=15, than=Patroni.title)

    row = bench.row("Outage after the PostgreSQL primary crashes", "ms")
    row.add(HEARSAY, measure("Hearsay, crash", hearsay, outage_until_any_write_ms, ours))
    impatient = functools.partial(patroni, primary_start_timeout=0)
    for title, make in (("Patroni, restarting in place", patroni), ("Patroni, failing over", impatient)):
        row.add(title, measure(title, make, outage_until_any_write_ms, theirs))
    row.add(HOST_LOSS, slowest).target(times_better=40, than=HOST_LOSS)

    row = bench.row("Outage of a PostgreSQL switchover", "ms")
    row.add(HEARSAY, measure("Hearsay, switchover", hearsay, switchover, ours))
    row.add(Patroni.title, measure("Patroni, switchover", patroni, switchover, theirs))
    row.target(times_better=2, than=Patroni.title)


def failed_writes_in_a_move(old):
    """The steps of docs/postgres.md."""
    sandbox, primary = old.sandbox, old.primary()
    writer = Writer.pinned(primary.service, timeout=5)
    writer.wait_for_write()
    old.pause()
    for machine in old.machines.values():
        machine.process.stop()
    cluster = Cluster(sandbox, shard="db", service=lambda _, name: old.machines[name].service)
    for member in cluster:
        member.service.sidecar = member
    assert cluster.start().primary().service is primary.service
    writer.wait_for_write()
    failures = writer.stop().failures
    cluster.switchover()
    assert not writer.lost(cluster.wait_until_healthy().primary().service.stored())
    return failures


@comparison(idle=True)
def move(bench):
    """Hearsay takes a running cluster over from Patroni."""
    failures = on_fresh_systems(patroni, failed_writes_in_a_move, 1, alone=False)
    bench.row("Writes that fail in a move from Patroni", "").add(HEARSAY, failures).target(at_most=0)


@comparison
def commits(bench):
    """Every kind of fault in a seeded order. After each, the old primary must return as a standby unaided."""
    count, clusters = bench.setting("postgres_faults", 10, 100), 2
    seeds = itertools.count(bench.setting("seed", 0, 0))

    def suffer(cluster):
        found = []
        for damage in Chaos(cluster, next(seeds), interval=0.02, timeout=1).run(count // clusters):
            found.append(damage)
            bench.progress(", ".join(damage.broken_promises) or f"{len(found)}: {damage.fault.name}")
        return found

    make = functools.partial(hearsay, shards={"db": {"service_timeout": "2s"}})
    damages = list(itertools.chain(*on_fresh_systems(make, suffer, clusters, alone=False)))
    acknowledged = sum(damage.acknowledged for damage in damages)
    totals = {
        f"Acknowledged PostgreSQL commits lost, of {acknowledged:,}": (
            max(each.lost_acknowledged, each.lost_confirmed) for each in damages
        ),
        "Commits acknowledged by a deposed PostgreSQL primary": (each.late_acknowledged for each in damages),
    }
    note = f"{len(damages)} faults; the old primary returned unaided after each"
    for title, counts in totals.items():
        bench.row(title, "", note=note).add(HEARSAY, sum(counts)).target(at_most=0)
