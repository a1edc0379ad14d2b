"""The command, from its start to its exit."""

import subprocess
import time

from bench import HEARSAY, comparison
from harness import Cluster, Sandbox, api, program, run, wait_until
from harness.programs import BIN

READS = [
    "status",
    "members",
    "members --json",
    "shards",
    "election cache",
    "events",
    "locate key",
    "check-write",
]


def milliseconds(*argv):
    started = time.perf_counter()
    subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1000


def timed(member, words, *more):
    """Rows are titled by the words that are the same in every run."""
    return words, milliseconds(BIN / "hearsay", *words.split(), *more, "--addr", member.address)


def time_reads(cluster, member):
    for words in [*READS, "config get", "keygen"]:
        yield timed(member, words)
    for words in ["config check", "config diff"]:
        yield timed(member, words, cluster.config_path)


def time_changes(cluster, member, turn):
    def replica_in_sync():
        return wait_until(lambda: len(names := member.sees("cache").in_sync) == 2 and names)[0]

    yield timed(member, "init", cluster.sandbox.path / f"init-{turn}")
    yield timed(member, "tag", f"turn={turn}")
    yield timed(member, "join", cluster["a"].entry["bus"])
    yield timed(member, "config apply", cluster.write_config(election={"delay": f"{501 + turn}ms"}))
    yield timed(member, "pause cache")
    yield timed(member, "resume cache")
    yield timed(member, "switchover cache", "--to", replica_in_sync())
    replica_in_sync()


def time_departures(member, leavers, lost):
    for leaver in leavers:
        yield timed(leaver, "leave")
    for each in lost:
        each.kill()
        wait_until(lambda name=each.name: member.members()[name].health == api.HEALTH_FAIL)
        yield timed(member, "forget", each.name)


@comparison
def commands(bench):
    """Each command that a healthy cluster accepts, in a small and a large cluster."""
    for size in (3, bench.setting("members", 30, 200)):
        bench.progress(f"{size} members")
        with Sandbox() as sandbox:
            cluster = Cluster(sandbox, voters=list("abc"))
            for index in range(size - 3):
                cluster.add(f"member-{index:03}", zone="eu-1a", tags={"tier": "gold"})
            *others, member = cluster.start()
            timings = [each for _ in range(bench.pick(5, 20)) for each in time_reads(cluster, member)]
            timings += [
                each for turn in range(bench.pick(2, 5)) for each in time_changes(cluster, member, turn)
            ]
            timings += time_departures(member, others[3:5], others[5:7])
            for words, sample in timings:
                bench.row(f"Command: hearsay {words}", "ms").add(f"{HEARSAY}, {size} members", sample)


@comparison
def beside_serf(bench):
    """`hearsay members` beside `serf members`, for 3 members."""
    bench.version("Serf", run("serf", "version").stdout.split()[0])
    row = bench.row("Listing 3 members with the command", "ms").target(times_better=2, than="Serf")
    with Sandbox() as sandbox:
        member = Cluster(sandbox, shard=None).start()["a"]
        binds = [f"127.0.0.1:{sandbox.port()}" for _ in range(3)]
        for index, bind in enumerate(binds):
            rpc = f"-rpc-addr=127.0.0.1:{sandbox.port()}"
            options = [f"-node=n{index}", f"-bind={bind}", f"-retry-join={binds[0]}", rpc]
            sandbox.spawn(f"serf-{index}", "serf", "agent", *options).wait_for_log("Serf agent running")
        wait_until(lambda: run("serf", "members", rpc, status=None).stdout.count("alive") == 3)
        for _ in range(bench.pick(10, 50)):
            row.add(HEARSAY, timed(member, "members")[1])
            row.add("Serf", milliseconds(program("serf"), "members", rpc))
