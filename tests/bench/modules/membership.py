"""Membership on real processes, beside Serf and Valkey Cluster."""

import random
import re
import signal
import time

from bench import HEARSAY, comparison
from bench.peers.membership import FOUNDERS, HearsaySwarm, SerfSwarm, ValkeySwarm
from bench.sizing import simulate
from harness import Sandbox, run
from harness.process import signal_all

TIMEOUT_MS = 1000
SERF = SerfSwarm.title


def in_ms(seconds):
    return [1000 * each for each in seconds]


def idle_traffic(swarm, seconds):
    """The bytes per second of an ordinary member, and of a voter where there are any."""
    voters = swarm.sockets_of_voters if swarm.title == HEARSAY else dict
    total, sockets, started = swarm.bytes_sent(), voters(), time.monotonic()
    time.sleep(seconds)
    total, elapsed = swarm.bytes_sent() - total, time.monotonic() - started
    by_voters = sum(sent - sockets.get(pair, 0) for pair, sent in voters().items())
    ordinary = len(swarm.names) - (FOUNDERS if by_voters else 0)
    return (total - by_voters) / elapsed / ordinary, by_voters / elapsed / FOUNDERS


def failures(swarm, count):
    """Serf takes so long that its victims fall together; the others' fall one by one."""
    victims = random.sample(swarm.live()[FOUNDERS:], 2 * count)
    signals = dict(zip(victims, [signal.SIGKILL] * count + [signal.SIGSTOP] * count, strict=True))
    if swarm.title == SERF:
        seconds = swarm.fell(signals)
    else:
        seconds = [swarm.fell({victim: number})[0] for victim, number in signals.items()]
    return in_ms(seconds[:count]), in_ms(seconds[count:])


def timeout_that_costs(size, bytes_per_second):
    """The least whole number of seconds at which the simulator sends no more."""

    def cost(seconds):
        return simulate(members=size, timeout=f"{seconds}s", idle="10m", trials=1)["idle"]["ordinary"]

    return next((s for s in range(1, 61) if cost(s)["bytesPerSecond"] <= bytes_per_second), float("inf"))


def measure(bench, swarm, rows):
    title = swarm.title
    bench.progress(f"{title}, {len(swarm.names)} members")
    rows["form"].add(title, in_ms([swarm.form()]))
    # Serf goes on repeating the news of each join for a while.
    time.sleep(bench.pick(3, 8) if title == SERF else 2)
    ordinary, voter = idle_traffic(swarm, bench.pick(2, 3 if isinstance(swarm, ValkeySwarm) else 8))
    rows["idle"].add(title, [ordinary])
    rows["pss"].add(title, swarm.pss_mib())
    if voter:
        rows["voter"].add(title, [voter])
    if hasattr(swarm, "tag"):
        tagged = random.sample(swarm.live(), bench.pick(2, 5))
        rows["tag"].add(title, in_ms(swarm.tag(i, f"t{i}") for i in tagged))
    killed, frozen = failures(swarm, bench.pick(1, 4 if title == HEARSAY else 2))
    rows["kill"].add(title, killed)
    rows["freeze"].add(title, frozen)
    return ordinary


def compare(bench, size):
    bench.version(SERF, re.search(r"\d[\d.]+", run("serf", "version").stdout)[0])
    rows = {
        "kill": bench.row(f"All {size} members report a killed one", "ms"),
        "freeze": bench.row(f"All {size} members report a frozen one", "ms"),
        "tag": bench.row(f"A tag reaches all {size} members", "ms"),
        "form": bench.row(f"{size} members start and form a cluster", "ms"),
        "idle": bench.row(f"Idle traffic of one of {size} members", "B/s"),
        "voter": bench.row(f"Idle traffic of a voter among {size} members", "B/s"),
        "pss": bench.row(f"Memory (PSS) of one of {size} members", "MiB"),
    }
    idle = {}
    for make in (HearsaySwarm, SerfSwarm, ValkeySwarm):
        for _ in range(bench.pick(0, 2)):
            with Sandbox() as sandbox:
                rows["form"].add(make.title, in_ms([make(sandbox, size).form()]))
        with Sandbox() as sandbox:
            idle[make.title] = measure(bench, make(sandbox, size), rows)
    rows["kill"].target(times_better=50, than=SERF)
    rows["freeze"].target(at_most=TIMEOUT_MS + 100, worst=True)
    rows["tag"].target(times_better=5, than=SERF)
    rows["form"].target(times_better=2, than=SERF)
    rows["pss"].target(times_better=2, than=SERF)
    if size >= 100:
        rows["idle"].target(times_better=100, than=ValkeySwarm.title)
    row = bench.row(f"Timeout at which {size} members idle as cheaply as Serf", "s", note="simulated")
    row.add(HEARSAY, [timeout_that_costs(size, idle[SERF])])


@comparison
def thirty(bench):
    """30 members: detection, spreading, forming and idle cost."""
    compare(bench, 30)


@comparison
def hundred(bench):
    """100 members, in the full form only."""
    if bench.pick(False, True):
        compare(bench, 100)


@comparison
def stalls(bench):
    """A tenth of the members are stopped and continued, again and again."""
    size = bench.pick(30, 100)
    with Sandbox() as sandbox:
        swarm = HearsaySwarm(sandbox, size)
        swarm.form()
        stalled = [0, *random.sample(range(FOUNDERS, size), size // 10 - 1)]
        for seconds in bench.pick([0.6, 1.5], [0.3, 0.6, 0.9, 1.1, 1.5, 3] * 2):
            for number, pause in ((signal.SIGSTOP, seconds), (signal.SIGCONT, random.uniform(0.02, 0.4))):
                signal_all([swarm.processes[i] for i in stalled], number)
                time.sleep(pause)
        time.sleep(2)
        logs = "".join(process.log for process in swarm.processes)
    failed = {i for i, name in enumerate(swarm.names) if f"{name} has failed" in logs}
    assert failed & set(stalled), "no stalled member was marked FAIL, so the logs show nothing"
    row = bench.row(f"Healthy members marked FAIL while {len(stalled)} of {size} stall", "members")
    row.add(HEARSAY, [len(failed - set(stalled))])
    row.target(at_most=0)
