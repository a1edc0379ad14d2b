"""The command, from its start to its exit."""

import subprocess
import time

from bench import HEARSAY, comparison, routine
from harness import Cluster, Sandbox, program, run, wait_until
from harness.programs import BIN, command_names

READS = [
    "status",
    "members",
    "members --json",
    "shards",
    "shards cache",
    "election cache",
    "events",
    "locate key",
    "check-write",
    "config get",
]
LOCAL = ["keygen", "config schema", "completion bash", "manual", "version", "help"]


def milliseconds(*argv):
    started = time.perf_counter()
    subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1000


def timed(member, words, *more):
    """Rows are titled by the words that are the same in every run."""
    return words, milliseconds(BIN / "hearsay", *words.split(), *more, "--addr", member.address)


def time_first_line(member, words):
    """Of a command that goes on printing."""
    argv = [BIN / "hearsay", *words.split(), "--addr", member.address]
    started = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        elapsed = time.perf_counter() - started
        process.terminate()
    assert line, f"hearsay {words} printed nothing"
    return words, elapsed * 1000


def time_reads(member, turn):
    for words in [*READS, *LOCAL]:
        yield timed(member, words)
    for words in ["members --follow", "shards --follow", "events --follow"]:
        yield time_first_line(member, words)
    for words in ["config check", "config diff", "config apply --dry-run"]:
        yield timed(member, words, member.config_path)
    yield timed(member, "init", member.cluster.sandbox.path / f"init-{turn}")


@comparison
def commands(bench):
    """Every command, in a small and a large cluster. `demo` and `simulate` bring their own."""
    large = routine.large_size(bench)
    for words, size, more in (
        ("demo", 3, []),
        ("simulate --trials 1 --idle 10s", large, [f"--members={large}"]),
    ):
        sample = milliseconds(BIN / "hearsay", *words.split(), *more)
        bench.row(f"Command: hearsay {words}", "ms").add(f"{HEARSAY}, {size} members", sample)
    for size, member in routine.clusters(bench):
        timings = [each for turn in range(bench.pick(5, 20)) for each in time_reads(member, turn)]
        timings += (
            timed(step.member, step.words, *step.arguments) for step in routine.changes(bench, member, size)
        )
        for words, sample in timings:
            bench.row(f"Command: hearsay {words}", "ms").add(f"{HEARSAY}, {size} members", sample)
        titles = [f"{words} " for words, _ in timings] + ["demo ", "simulate "]
        untimed = [name for name in command_names() if not any(t.startswith(f"{name} ") for t in titles)]
        assert not untimed, f"not timed: {untimed}"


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
