"""Whether daemons stay flat under churn. For the long runs: --set churn_seconds=180 --set soak_seconds=1800"""

import time

from bench import HEARSAY, comparison
from harness import Cluster, Sandbox
from harness.churn import Churn, start_for_churn, system_nng

TIMEOUT_S = 0.5
# Links come and go, the event history fills up to its bound, and the state's log up to its next checkpoint.
GROWTH = [
    ("descriptors", "descriptors", "descriptors", 16),
    ("memory_kib", "memory", "KiB", 1024),
    ("state_kib", "state file", "KiB", 512),
]


def endure(bench, title, churn, at_most, seconds, strike):
    """Compares the end with the point at which a third of the time has warmed everything up."""
    marks = []
    for share in (1 / 3, 2 / 3):
        end = time.monotonic() + share * seconds
        while time.monotonic() < end:
            strike()
        marks.append(churn.settle(at_most))
        bench.progress(f"{churn.faults} faults: {marks[-1][0]}")
    note = f"{churn.faults} faults in {seconds} s"
    for field, name, unit, limit in GROWTH:
        row = bench.row(f"{title}: growth in {name}", unit, note=note)
        row.add(
            HEARSAY,
            [getattr(late, field) - getattr(early, field) for early, late in zip(*marks, strict=True)],
        )
        row.target(at_most=limit, worst=True)


def churn_eight(bench, title, env):
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox, "abcdefgh", shard=None, node_timeout=f"{TIMEOUT_S}s", voters=list("abc"))
        at_most = start_for_churn(cluster, env=env)
        churn = Churn(cluster, [cluster["a"], cluster["h"]], TIMEOUT_S, env=env)
        endure(bench, title, churn, at_most, bench.setting("churn_seconds", 4, 25), churn.strike)


@comparison
def churn(bench):
    """Eight daemons are killed, frozen and redialed."""
    churn_eight(bench, "Churn of 8 daemons", {})


@comparison
def churn_on_system_nng(bench):
    """The same, on the distribution's nng."""
    churn_eight(bench, "Churn on the system's nng", system_nng())


@comparison
def soak(bench):
    """Thirty daemons, with two Redis shards, go through churn and failovers."""
    with Sandbox() as sandbox:
        names = [f"m{number:02}" for number in range(30)]
        slots = {"red": {"slots": "0-8191"}, "blue": {"slots": "8192-16383"}}
        cluster = Cluster(sandbox, [], node_timeout=f"{TIMEOUT_S}s", voters=names[:5])
        for number, name in enumerate(names):
            cluster.add(name, list(slots)[number % 2] if number < 6 else None)
        cluster.write_config(shards=slots)
        at_most = start_for_churn(cluster)
        churn = Churn(cluster, [cluster[name] for name in (names[0], names[1], names[-1])], TIMEOUT_S)

        def strike():
            for _ in range(3):
                churn.strike()
            cluster.wait_until_healthy()
            shard = churn.random.choice(list(slots))
            primary = cluster.primary(shard)
            primary.service.kill()
            cluster.primary(shard, not_on=primary)
            primary.service.start()
            cluster.wait_until_healthy()
            churn.faults += 1

        endure(bench, "Soak of 30 daemons", churn, at_most, bench.setting("soak_seconds", 6, 40), strike)
