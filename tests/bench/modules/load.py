"""Redis failover under heavy writes and with much data, and what the sidecar costs its server."""

import csv
import time

from bench import HEARSAY, comparison
from bench.contenders import VALKEY_CLUSTER, contenders, hearsay
from bench.trials import on_fresh_systems, outage_ms
from harness import Sandbox, Valkey, faults, run, wait_until
from harness.redis_server import WRITES_KEY

# The tag keeps every key in the slot of the shard under test.
RANDOM_SET = ["SET", f"{{{WRITES_KEY}}}:__rand_int__", "x" * 100]


def load_on(server, *arguments):
    return ["valkey-benchmark", "-h", server.host.ip, "-p", server.port, *arguments]


def under_heavy_writes(system, fault):
    server = system.primary().service
    flood = system.sandbox.spawn(
        "load", *load_on(server, "-n", 10**7, "-c", 16, "-P", 8, "-r", 10**5, *RANDOM_SET)
    )
    flood.wait_for(lambda: server.client.dbsize() > 50_000, "the load")
    outage = outage_ms(system, fault)
    flood.kill()
    return outage


def with_keys(system, fault, count):
    server = system.primary().service
    run(*load_on(server, "-n", count, "-c", 2, "-P", 500, "-r", 10**9, *RANDOM_SET), timeout=300)
    size = server.client.dbsize()
    wait_until(lambda: all(replica.service.client.dbsize() == size for replica in system.replicas()))
    system.wait_until_healthy()
    return outage_ms(system, fault)


def compare(bench, condition, trial, count):
    for fault in (faults.crash, faults.switchover):
        row = bench.row(f"Outage of a Redis {fault.name}, {condition}", "ms")
        bench.progress(row.title)
        for system, make in contenders(bench, HEARSAY, VALKEY_CLUSTER).items():
            row.add(system, on_fresh_systems(make, lambda made, f=fault: trial(made, f), count, alone=True))


@comparison
def heavy_writes(bench):
    """Failover while 16 pipelining clients write as fast as they can."""
    compare(bench, "under heavy writes", under_heavy_writes, bench.pick(1, 5))


@comparison
def large_data(bench):
    """Failover with many keys of 100 bytes."""
    count = bench.setting("keys", 100_000, 1_000_000)
    compare(
        bench, f"with {count:,} keys", lambda system, fault: with_keys(system, fault, count), bench.pick(1, 3)
    )


def requests_per_second(server, requests):
    output = run(*load_on(server, "-n", requests, "-P", 8, "-r", 10**4, "-t", "set,get", "--csv")).stdout
    rates = [float(line["rps"]) for line in csv.DictReader(output.splitlines())]
    return len(rates) / sum(1 / rate for rate in rates)


def busy_share(server, seconds):
    """The part of its time that an otherwise idle server runs."""

    def running_ns():
        with open(f"/proc/{server.process.pid}/schedstat") as counters:
            return int(counters.read().split()[0])

    before = running_ns()
    time.sleep(seconds)
    return (running_ns() - before) / 1e9 / seconds


@comparison
def overhead(bench):
    """valkey-benchmark on a primary with two replicas, with and without sidecars, in turns."""
    with Sandbox() as sandbox:
        cluster = hearsay(sandbox).start()
        managed = cluster.primary().service
        bare, *replicas = [Valkey(sandbox, name).start() for name in "xyz"]
        for replica in replicas:
            replica.follow(bare)
        wait_until(lambda: all(replica.follows(bare) for replica in replicas))

        shares = [busy_share(server, bench.pick(1, 3)) for server in (managed, bare)]
        row = bench.row("Share of the Redis primary's time spent on its sidecar", "%").target(at_most=2)
        row.add(HEARSAY, (shares[0] - shares[1]) * 100)

        row = bench.row("Redis throughput lost to the sidecars", "%", note="pairs of runs").target(at_most=2)
        for turn in range(bench.pick(4, 30)):
            order = (managed, bare) if turn % 2 else (bare, managed)
            rate = {server: requests_per_second(server, 200_000) for server in order}
            row.add(HEARSAY, (1 - rate[managed] / rate[bare]) * 100)
