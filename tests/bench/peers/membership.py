"""Many members of Hearsay, Serf or Valkey Cluster, on the loopback of one network namespace of their own.

Times are of time.monotonic(). Hearsay's are taken from a watch on each member's API, and the peers' from logs."""

import contextlib
import re
import signal
import threading
import time

import grpc
import psutil

from bench import HEARSAY
from harness import Cluster, Valkey, api, in_parallel, program, run, wait_until
from harness.network import Host
from harness.process import signal_all

FOUNDERS = 3
HELD = ("sh", "-c", 'kill -STOP $$; exec "$@"', "sh")
TCP_IP_BYTES = 52
PATIENCE = 120
# Five of Serf's gossip intervals.
SERF_QUIET_SECONDS = 1


class Swarm:
    """`processes[i]` runs the member `names[i]`. Those in `lost` were killed or frozen."""

    def __init__(self, sandbox, size):
        self.sandbox = sandbox
        self.names = [f"m{i:03}" for i in range(size)]
        self.lost = set()
        self.host = Host("swarm", "127.0.0.1")
        self.host.configure("link set lo up")
        sandbox.defer(self.host.close)

    def form(self):
        """Three members run already. Returns the seconds from the start of all the rest until all know all."""
        self.processes = [
            self.sandbox.spawn(name, *HELD, *self.argv(i), host=self.host)
            for i, name in enumerate(self.names)
        ]
        for process in self.processes:
            wait_until(lambda process=process: process.usage().status() == psutil.STATUS_STOPPED)
        for i in range(FOUNDERS):
            self.processes[i].thaw()
            self.admit(i)
        self.wait_for_each(lambda i: self.known_to(i) >= FOUNDERS, range(FOUNDERS))
        started = signal_all(self.processes[FOUNDERS:], signal.SIGCONT)
        self.admit_the_rest()
        return self.wait_until_formed() - started

    def knows_all(self, i):
        return self.known_to(i) >= len(self.names)

    def wait_until_formed(self):
        return self.wait_for_each(self.knows_all)

    def admit_the_rest(self):
        pass

    def live(self):
        return [i for i in range(len(self.names)) if i not in self.lost]

    def wait_for_each(self, condition, members=None):
        for i in members or self.live():
            wait_until(lambda i=i: condition(i), f"{self.title}'s {self.names[i]}", PATIENCE, interval=0.005)
        return time.monotonic()

    def fell(self, signals):
        """Sends each member its signal. Returns, for each, the seconds until all the others report it failed."""
        self.lost |= set(signals)
        with contextlib.ExitStack() as stack:
            waits = {victim: stack.enter_context(self.failure_of(victim)) for victim in signals}
            started = {i: signal_all([self.processes[i]], number) for i, number in signals.items()}
            return in_parallel(lambda victim: waits[victim]() - started[victim], list(signals))

    @contextlib.contextmanager
    def failure_of(self, victim):
        pattern = re.compile(self.failure_pattern(victim))
        yield lambda: self.wait_for_each(lambda i: pattern.search(self.processes[i].log))

    def bytes_sent(self):
        """By all members, with IP headers."""
        with self.host.entered(), open("/proc/thread-self/net/dev") as table:
            return next(int(line.split()[9]) for line in table if line.split()[0] == "lo:")

    def pss_mib(self):
        return [self.processes[i].usage().memory_full_info().pss / 2**20 for i in self.live()[FOUNDERS:]]


class HearsaySwarm(Swarm):
    title = HEARSAY

    def __init__(self, sandbox, size):
        super().__init__(sandbox, size)
        self.cluster = Cluster(sandbox, self.names, shard=None, voters=self.names[:FOUNDERS])
        self.members = list(self.cluster)
        for member in self.members:
            member.entry["grpc"] = f"unix:{member.directory}/api"
        self.cluster.write_config()

    def argv(self, i):
        return [self.sandbox.built("hearsayd"), "--config", self.cluster.config_path, "--name", self.names[i]]

    def admit(self, i):
        pass

    def known_to(self, i):
        found = re.search(r"in a cluster of (\d+)(.*)", self.processes[i].log, re.DOTALL)
        return int(found[1]) + found[2].count("has joined") if found else 0

    @contextlib.contextmanager
    def arrival_of(self, subject, **wanted):
        """Yields a function that waits until `subject` passes the filter on every live member."""
        seen_at = {}

        def read(i, stream):
            with contextlib.suppress(grpc.RpcError):
                for change in stream:
                    if any(member.name == self.names[subject] for member in change.members):
                        seen_at.setdefault(i, time.monotonic())

        def wait():
            wait_until(lambda: len(seen_at) == len(streams), "every watch", PATIENCE, interval=0.1)
            return max(seen_at.values())

        streams = {i: self.members[i].rpc.WatchMembers(filter=wanted, timeout=PATIENCE) for i in self.live()}
        try:
            for i, stream in streams.items():
                assert next(stream).snapshot
                threading.Thread(target=read, args=(i, stream), daemon=True).start()
            yield wait
        finally:
            for stream in streams.values():
                stream.cancel()

    def failure_of(self, victim):
        return self.arrival_of(victim, health=[api.HEALTH_FAIL])

    def tag(self, i, value):
        with self.arrival_of(i, tags={"trial": value}) as wait:
            started = time.monotonic()
            self.members[i].rpc.SetTags(tags={"trial": value})
            return wait() - started

    def sockets_of_voters(self):
        """The bytes that each of the voters' open connections has sent, with IP headers."""
        pids = {str(process.pid) for process in self.processes[:FOUNDERS]}
        sent = {}
        for line in self.host.run("ss", "-HOtinp").stdout.splitlines():
            fields = dict(re.findall(r"\b(pid|bytes_sent|segs_out)[=:](\d+)", line))
            if fields.get("pid") in pids:
                headers = TCP_IP_BYTES * int(fields.get("segs_out", 0))
                sent[tuple(line.split()[3:5])] = int(fields.get("bytes_sent", 0)) + headers
        return sent


class SerfSwarm(Swarm):
    title = "Serf"

    def __init__(self, sandbox, size):
        super().__init__(sandbox, size)
        self.ports = [sandbox.port(2) for _ in self.names]
        self.key = run("serf", "keygen").stdout.strip()

    def argv(self, i):
        join = [f"-join=127.0.0.1:{self.ports[i % FOUNDERS if i >= FOUNDERS else 0]}"] if i else []
        addresses = [f"-bind=127.0.0.1:{self.ports[i]}", self.rpc_option(i)]
        return ["serf", "agent", f"-node={self.names[i]}", f"-encrypt={self.key}", *addresses, *join]

    def admit(self, i):
        self.processes[i].wait_for_log("Serf agent running")

    def known_to(self, i):
        return len(set(re.findall(r"EventMemberJoin: (\S+)", self.processes[i].log)))

    def silent_since(self, unix_time):
        return all(process.log_path.stat().st_mtime < unix_time for process in self.processes)

    def wait_until_formed(self):
        """Serf's gossip can die out before every member has heard of every join, and its next full exchange is
        30 s or more away. Such members are told to join again, and the silence until then is not counted."""
        ended = self.wait_for_each(
            lambda i: self.knows_all(i) or self.silent_since(time.time() - SERF_QUIET_SECONDS)
        )
        behind = [i for i in self.live() if not self.knows_all(i)]
        if not behind:
            return ended
        informed = next(filter(self.knows_all, self.live()), 0)
        for i in behind:
            self.host.run("serf", "join", self.rpc_option(i), f"127.0.0.1:{self.ports[informed]}")
        return self.wait_for_each(self.knows_all) - SERF_QUIET_SECONDS

    def rpc_option(self, i):
        return f"-rpc-addr=127.0.0.1:{self.ports[i] + 1}"

    def failure_pattern(self, victim):
        return f"EventMemberFailed: {self.names[victim]}"

    def tag(self, i, value):
        """Timed from when the member itself has the tag, which leaves out the start of Serf's command."""

        def updated(viewer):
            return f"EventMemberUpdate: {self.names[i]}" in self.processes[viewer].log

        argv = ["serf", "tags", self.rpc_option(i), "-set", f"trial={value}"]
        self.sandbox.spawn("serf-tags", *argv, host=self.host)
        started = self.wait_for_each(updated, [i])
        return self.wait_for_each(updated) - started


class ValkeySwarm(Swarm):
    """Every member is a primary with slots."""

    title = "Valkey Cluster"

    def __init__(self, sandbox, size):
        super().__init__(sandbox, size)
        options = {"cluster_enabled": "yes", "cluster_node_timeout": 1000, "loglevel": "notice"}
        self.servers = [Valkey(sandbox, name, cluster_port=sandbox.port(), **options) for name in self.names]

    def argv(self, i):
        server = self.servers[i]
        return [program(server.executable), *server.arguments()]

    def cluster(self, i, *words):
        with self.host.entered():
            return self.servers[i].client.execute_command("CLUSTER", *words)

    def admit(self, i):
        self.processes[i].wait_for_log("Ready to accept connections", interval=0.005)
        self.cluster(i, "ADDSLOTSRANGE", *(16384 * n // len(self.names) - (n > i) for n in (i, i + 1)))
        self.cluster(i, "SET-CONFIG-EPOCH", i + 1)
        founder = self.servers[i % FOUNDERS if i >= FOUNDERS else 0]
        if i:
            self.cluster(i, "MEET", "127.0.0.1", founder.port, founder.options["cluster_port"])

    def admit_the_rest(self):
        for i in range(FOUNDERS, len(self.names)):
            self.admit(i)

    def known_to(self, i):
        return sum("handshake" not in line for line in self.cluster(i, "NODES").splitlines())

    def failure_pattern(self, victim):
        identity = self.cluster(victim, "MYID")
        return f"FAIL message received .* about {identity}|Marking node {identity} .*as failing"
