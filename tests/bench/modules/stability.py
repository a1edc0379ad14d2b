"""What must not cause a failover, and many failovers at once."""

import contextlib
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from bench import HEARSAY, comparison
from bench.contenders import TIMEOUT_MS, hearsay
from bench.trials import on_fresh_systems
from harness import Cluster, Sandbox, Valkey, WriteFailed, api, in_parallel, kill_all, signal_all, wait_until

TRIED_TIMEOUTS_MS = [50, 100, 200, 500, 1000]


def epoch(cluster):
    return max(member.sees().epoch for member in cluster)


@comparison
def stall(bench):
    """The primary's host, or every other one, stops for half the timeout, again and again."""
    stalls = bench.pick(2, 10)

    def elections(cluster):
        before = epoch(cluster)
        for turn in range(stalls):
            victims = cluster.replicas() if turn % 2 else [cluster.primary()]
            in_parallel(lambda member: member.freeze_host(), victims)
            time.sleep(TIMEOUT_MS / 2000)
            in_parallel(lambda member: member.thaw_host(), victims)
            time.sleep(random.uniform(0.3, 0.5))
        return epoch(cluster.wait_until_healthy()) - before

    row = bench.row(f"Elections caused by {stalls} stalls of half the timeout", "")
    row.add(HEARSAY, on_fresh_systems(hearsay, elections, bench.pick(2, 5), alone=False))
    row.target(at_most=0, worst=True)


@comparison
def saturation(bench):
    """Two busy loops to a core, beside one cluster for each of several timeouts."""
    seconds = bench.setting("saturation_seconds", 5, 60)
    with Sandbox() as sandbox:
        clusters = {}
        for timeout_ms in TRIED_TIMEOUTS_MS:
            inner = Sandbox()
            sandbox.defer(inner.close)
            clusters[timeout_ms] = hearsay(inner, node_timeout=timeout_ms).start()
            clusters[timeout_ms].writer(interval=0.02)
        before = {timeout_ms: epoch(cluster) for timeout_ms, cluster in clusters.items()}
        loops = range(2 * len(os.sched_getaffinity(0)))
        hogs = [sandbox.spawn("hog", "sh", "-c", "while :; do :; done") for _ in loops]
        bench.progress(f"saturating every core for {seconds} s")
        time.sleep(seconds)
        kill_all(hogs)
        elections = {ms: epoch(cluster.wait_until_healthy()) - before[ms] for ms, cluster in clusters.items()}
    row = bench.row(f"Elections in {seconds} s with every core saturated", "")
    for timeout_ms, count in reversed(elections.items()):
        row.add(f"{HEARSAY}, node_timeout: {timeout_ms}ms", count)
    row.target(at_most=0, of=f"{HEARSAY}, node_timeout: {TIMEOUT_MS}ms")
    if steady := [ms for ms in elections if not any(elections[other] for other in elections if other >= ms)]:
        bench.row("Lowest timeout tried that holds under saturation", "ms").add(HEARSAY, min(steady))


def first_write(server):
    """When it is acknowledged, by time.monotonic()."""

    def write():
        with contextlib.closing(server.session(timeout=10)) as session:
            session.write("first")
        return time.monotonic()

    return wait_until(write, f"a write on {server}", interval=0.005, ignore=WriteFailed)


def recovery_ms(cluster, watcher, shards, victims_of):
    """From the kill until the last of the shards has taken a write, on the primary that the watcher names."""
    watch = watcher.rpc.WatchShards(shards=shards, timeout=60)
    old = {shard.name: cluster[shard.primary] for shard in next(watch).shards}
    writes = {}
    with ThreadPoolExecutor(len(shards)) as pool:
        started = signal_all([each for member in old.values() for each in victims_of(member)], signal.SIGKILL)
        while len(writes) < len(old):
            for shard in next(watch).shards:
                if shard.name not in writes and shard.primary not in ("", old[shard.name].name):
                    writes[shard.name] = pool.submit(first_write, cluster[shard.primary].service)
    watch.cancel()
    for member in old.values():
        member.start_host()
    return (max(write.result() for write in writes.values()) - started) * 1000


def wait_until_all_in_sync(watcher):
    """Asks one member, since asking each of a hundred would take longer than the failovers do."""

    def in_sync():
        shards = watcher.rpc.ListShards().shards
        return all(shard.phase == api.PHASE_STABLE and shard.in_sync for shard in shards)

    watcher.process.wait_for(in_sync, "every shard in sync", timeout=120, interval=0.2, ignore=grpc.RpcError)
    # Gossip and replication settle.
    time.sleep(1.5)


@comparison
def many_shards(bench):
    """One primary of 50 dies, and then 20 at once. Each has one replica; three other members vote."""
    count = bench.setting("shards", 10, 50)
    timeout_ms = bench.setting("shards_timeout_ms", TIMEOUT_MS, TIMEOUT_MS)
    lost = count * 2 // 5
    kinds = {"servers": lambda member: [member.service.process], "hosts": lambda member: member.processes}
    with Sandbox() as sandbox:
        cluster = Cluster(
            sandbox, "uvw", shard=None, service=Valkey, voters=list("uvw"), node_timeout=timeout_ms
        )
        shards = [f"s{number}" for number in range(count)]
        for shard in shards:
            for letter in "ab":
                cluster.add(shard + letter, shard)
        cluster.write_config()
        # One at a time, since they share a machine that a real cluster would not.
        for member in cluster:
            member.start_host()
        bench.progress(f"started {len(cluster.members)} members")
        for kind, victims_of in kinds.items():
            title = f"Recovery of Redis shards whose primary {kind} die, of {count}"
            row = bench.row(title, "ms", note=f"node_timeout: {timeout_ms}ms")
            for _ in range(bench.pick(1, 3)):
                for size in (1, lost):
                    wait_until_all_in_sync(cluster["u"])
                    elapsed = recovery_ms(cluster, cluster["u"], random.sample(shards, size), victims_of)
                    row.add(f"{HEARSAY}, {size} at once", elapsed)
            row.target(at_most=3 * row.median(f"{HEARSAY}, 1 at once"), of=f"{HEARSAY}, {lost} at once")
