"""How soon existing clients and proxies follow a failover, and what each mesh interface costs."""

import contextlib
import random
import re
import time

from bench import HEARSAY, comparison
from bench.contenders import Sentinel, hearsay
from harness import Cluster, Sandbox, Valkey, api, faults, in_parallel, run, wait_until
from harness.mesh import Discovery, HAProxyWriter, IoredisWriter, RedisPyWriter, endpoints, fetch, split

ENDPOINTS = "ClusterLoadAssignment"
FAULTS = {"crash": faults.crash, "switchover": faults.switchover}


def start_hearsay(sandbox):
    return hearsay(sandbox).listen("http", "sentinel").start()


def start_sentinel(sandbox):
    return Sentinel(sandbox).start()


def sentinels_of(system):
    if isinstance(system, Cluster):
        return [split(member.entry["sentinel"]) for member in system]
    return [split(adviser.address) for adviser in system.advisers]


def outages_ms(system, fault):
    """By client. They all write at once, every 5 ms."""
    old = system.primary()
    servers = [machine.service for machine in [old, *system.replicas()]]
    writers = {
        "redis-py": RedisPyWriter(system.sandbox, sentinels_of(system), servers),
        "ioredis": IoredisWriter(system.sandbox, sentinels_of(system), servers),
        # By default it sleeps for longer than a failover takes before it reconnects.
        "ioredis, 10 ms retry": IoredisWriter(system.sandbox, sentinels_of(system), servers, retryMs=10),
    }
    if isinstance(system, Cluster):
        writers["HAProxy"] = HAProxyWriter(system)
    for writer in writers.values():
        writer.wait_for_write(on=old.service)
    time.sleep(random.uniform(0.2, 0.4))
    started = time.monotonic()
    with fault(system, old):
        time.sleep(0.3)
        # A write that is retried counts from when it was first sent, which may be before the fault.
        firsts = {
            name: w.wait_for_write(not_on=old.service, after=started - 1) for name, w in writers.items()
        }
        return {name: writers[name].stop().outage(first) * 1000 for name, first in firsts.items()}


@comparison
def clients(bench):
    """redis-py, ioredis and HAProxy across a failover, on loopback, beside Sentinel."""
    bench.version("Valkey", Valkey.version())

    def trial(start, fault):
        with Sandbox() as sandbox:
            return outages_ms(start(sandbox), fault)

    for event, fault in FAULTS.items():
        bench.progress(event)
        ours = [trial(start_hearsay, fault) for _ in range(bench.pick(2, 5))]
        theirs = in_parallel(lambda fault: trial(start_sentinel, fault), [fault] * bench.pick(2, 5))
        for client in ours[0]:
            row = bench.row(f"Outage of a {event} through {client}", "ms")
            row.add(HEARSAY, [each[client] for each in ours])
            if client in theirs[0]:
                row.add(Sentinel.title, [each[client] for each in theirs])
                row.target(times_better=10, than=Sentinel.title)


def push_delays_ms(cluster, streams):
    """From when an heir has the lease until a client knows of it: at that member, and elsewhere."""
    old = cluster.wait_until_healthy().primary()
    seen = {member: len(stream.responses) for member, stream in streams.items()}
    cluster.switchover()
    time.sleep(0.05)
    new = cluster.primary(not_on=old)
    events = new.rpc.ListEvents(filter={"shard": "cache", "kinds": ["elected"]}).events
    elected = max(event.unix_us for event in events) / 1e6

    def arrival(member):
        stream = streams[member]
        for response, arrived in list(zip(stream.responses, stream.arrivals))[seen[member] :]:
            assignment = api[f"envoy.{ENDPOINTS}"].FromString(response.resources[0].value)
            if new.service.address in endpoints(assignment):
                return arrived
        return None

    delays = {member: (wait_until(lambda m=member: arrival(m)) - elected) * 1000 for member in cluster}
    return delays.pop(new), max(delays.values())


@comparison
def xds_push(bench):
    """The time includes promoting the server, and the client's own reading."""
    with Sandbox() as sandbox:
        cluster = start_hearsay(sandbox)
        streams = {member: Discovery(sandbox, member) for member in cluster}
        for stream in streams.values():
            stream.ask(ENDPOINTS, "cache")
            assert endpoints(stream.next(ENDPOINTS)[1][0])
        delays = [push_delays_ms(cluster, streams) for _ in range(bench.pick(4, 20))]
    for where, samples in zip(["the new primary", "other members"], zip(*delays)):
        row = bench.row(f"From election to xDS client, at {where}", "ms")
        row.add(HEARSAY, list(samples))
        row.target(at_most=5)


def commands_per_second(address, count, *command, pipeline=1):
    host, port = address
    load = [
        "valkey-benchmark",
        "-h",
        host,
        "-p",
        port,
        "-n",
        count,
        "-c",
        16,
        "-P",
        pipeline,
        "--csv",
        *command,
    ]
    return float(run(*load).stdout.splitlines()[-1].split(",")[1].strip('"'))


def request_ms(member, path, count):
    output = run("h2load", "--h1", "-n", count, f"http://{member.entry['http']}{path}").stdout
    assert f"{count} succeeded" in output, output
    return 1000 / float(re.search(r"([\d.]+) req/s", output)[1])


def first_fetch_ms(sandbox, member):
    """All clusters and then all their endpoints, as Envoy asks when it starts."""
    started = time.time()
    stream = Discovery(sandbox, member)
    stream.ask("Cluster")
    names = [cluster.name for cluster in stream.next("Cluster")[1]]
    asked = time.time()
    stream.ask(ENDPOINTS, *names)
    assert len(stream.next(ENDPOINTS)[1]) == len(names)
    return (stream.arrivals[0] - started + stream.arrivals[1] - asked) * 1000


@comparison
def sentinel_rate(bench):
    """Discovery by 16 pipelined connections, beside Sentinel. The client may bound the rate."""
    with Sandbox() as ours, Sandbox() as theirs:
        systems = {HEARSAY: start_hearsay(ours), Sentinel.title: start_sentinel(theirs)}
        for name, *arguments in (["GET-MASTER-ADDR-BY-NAME", "cache"], ["MASTERS"]):
            rate = bench.row(f"SENTINEL {name}", "requests/s", higher_is_better=True)
            cost = bench.row(f"CPU time of SENTINEL {name}", "µs")
            for title, system in [*systems.items()] * bench.pick(1, 3):
                server = (system["a"] if title == HEARSAY else system.advisers[0]).process.usage()
                before, count = sum(server.cpu_times()[:2]), 200_000
                load = (sentinels_of(system)[0], count, "SENTINEL", name, *arguments)
                rate.add(title, [commands_per_second(*load, pipeline=16)])
                cost.add(title, [(sum(server.cpu_times()[:2]) - before) / count * 1e6])


@contextlib.contextmanager
def cluster_of(members, shards):
    """Only one shard has servers."""
    with Sandbox() as sandbox:
        more = {f"shard-{number}": {"driver": "redis"} for number in range(1, shards)}
        cluster = hearsay(sandbox, voters=list("abc"), shards=more, node_timeout="5s").listen(
            "http", "sentinel"
        )
        for number in range(3, members):
            cluster.add(f"m{number}", tags={"number": str(number)})
        yield cluster.start()


@comparison
def interfaces(bench):
    """One request at a time, on a small cluster and a large one."""
    for members, shards in [(3, 1), bench.pick((10, 100), (50, 500))]:
        with cluster_of(members, shards) as cluster:
            member, size = cluster.primary("cache"), f"{members} members, {shards} shard(s)"
            assert fetch(member, "/readyz").status == 200
            for path, count in [("/primary", 2000), ("/metrics", 100), ("/status.json", 100)]:
                bench.row(f"GET {path}, {size}", "ms").add(HEARSAY, [request_ms(member, path, count)])
            rate = commands_per_second(
                split(member.entry["sentinel"]), 100 + 10000 // shards, "SENTINEL", "MASTERS"
            )
            bench.row(f"SENTINEL MASTERS, {size}", "ms").add(HEARSAY, [1000 / rate])
            fetches = [first_fetch_ms(cluster.sandbox, member) for _ in range(5)]
            bench.row(f"First xDS fetch, {size}", "ms").add(HEARSAY, fetches)
