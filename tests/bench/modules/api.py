"""The gRPC API: its rate beside etcd's, the time of each call, how soon watchers hear, and abuse."""

import contextlib
import select
import time
from pathlib import Path

from bench import HEARSAY, comparison, routine
from harness import Cluster, Sandbox, api, run
from harness.abuse import Abuse, h2load
from harness.api import compile_protos
from harness.raw_grpc import DATA, Call, RawClient, allow_many_connections

REFLECTION = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
XDS = "/envoy.service.discovery.v3.AggregatedDiscoveryService/StreamAggregatedResources"


def start_etcd(sandbox):
    """The process and the client address of one of three members."""
    peers = {name: f"http://127.0.0.1:{sandbox.port()}" for name in "abc"}
    for name, peer in peers.items():
        address = f"127.0.0.1:{sandbox.port()}"
        options = {
            "name": name,
            "initial-cluster": ",".join(f"{each}={url}" for each, url in peers.items()),
            **dict.fromkeys(["listen-peer-urls", "initial-advertise-peer-urls"], peer),
            **dict.fromkeys(["listen-client-urls", "advertise-client-urls"], f"http://{address}"),
        }
        process = sandbox.spawn(
            f"etcd-{name}", "etcd", *(f"--{key}={value}" for key, value in options.items())
        )
    process.wait_for_log("ready to serve client requests")
    return process, address


def cpu_seconds(process):
    return sum(process.usage().cpu_times()[:2])


@comparison
def rate(bench):
    """ListMembers beside etcd's MemberList, for 3 members, under h2load with 8 connections of 16 streams."""
    bench.version("etcd", run("etcd", "--version").stdout.split()[2])
    row = bench.row("Listing 3 members over gRPC", "calls/s", higher_is_better=True)
    cost = bench.row("Server CPU for one listing of 3 members", "µs")
    call, seconds = Call("ListMembers"), bench.pick(0.5, 1.5)
    with Sandbox() as sandbox:
        member = Cluster(sandbox, shard=None).start()["a"]
        targets = {
            HEARSAY: (member.process, member.address, call.path),
            "etcd": (*start_etcd(sandbox), "/etcdserverpb.Cluster/MemberList"),
        }
        for _ in range(bench.pick(2, 5)):
            for system, (process, address, path) in targets.items():
                before = cpu_seconds(process)
                per_second, reply_size = h2load(sandbox, address, path, call.request, seconds)
                # To h2load a gRPC error is a success, but it has no body.
                assert reply_size > 100, f"{system} did not list its members"
                row.add(system, per_second)
                cost.add(system, (cpu_seconds(process) - before) / (per_second * seconds) * 1e6)
    row.target(times_better=3, than="etcd")


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def first_message(address, call):
    with contextlib.closing(RawClient(address)) as client:
        client.begin(call)
        client.read_until(lambda kind, _: kind == DATA)


def time_reads(member, repeats):
    yaml = member.config_path.read_text()
    client = RawClient(member.address)
    reads = "ListMembers GetMember ListShards GetElectionStatus CheckWrite LocateKey GetConfig GetStatus ListEvents"
    calls = {name: Call(name) for name in reads.split()}
    calls["ListMembers with a filter"] = Call("ListMembers", filter={"health": ["HEALTH_ALIVE"]})
    calls["ValidateConfig of the file"] = Call("ValidateConfig", yaml=yaml)
    calls["Health.Check"] = Call("/grpc.health.v1.Health/Check", service="cache")
    for name, call in calls.items():
        # Spaced out, so that a reply cached for the instant does not serve the next.
        yield name, [time.sleep(0.001) or milliseconds(lambda c=call: client.call(c)) for _ in range(repeats)]


def time_streams(member, repeats):
    """From connecting until the first message."""
    calls = {name: Call(name) for name in ("WatchMembers", "WatchShards", "WatchEvents", "WatchConfig")}
    calls["Health.Watch"] = Call("/grpc.health.v1.Health/Watch", service="cache")
    calls["ServerReflectionInfo"] = Call(REFLECTION, file_containing_symbol="hearsay.v1.ElectionService")
    calls["StreamAggregatedResources"] = Call(
        XDS, type_url="type.googleapis.com/envoy.config.cluster.v3.Cluster"
    )
    for name, call in calls.items():
        yield name, [milliseconds(lambda c=call: first_message(member.address, c)) for _ in range(repeats)]


def time_attach(member, repeats):
    """On one more member, of a shard that is added for the purpose."""
    member.rpc.ApplyConfig(**routine.reconfiguration(member, shards={"jobs": {"driver": "app"}}).fields)
    host = routine.start_newcomer(member, "worker", shard="jobs", service=lambda *_: None)
    call = Call("Attach", run_id="bench", clock_ms=1)
    samples = [milliseconds(lambda: first_message(host.address, call)) for _ in range(repeats)]
    host.rpc.Leave()
    member.rpc.ApplyConfig(
        **routine.reconfiguration(member, shards={"jobs": None}, members={"worker": None}).fields
    )
    yield "Attach", samples


def time_step(step):
    call = Call(step.call, **step.fields)
    with contextlib.closing(RawClient(step.member.address)) as client:
        client.call(Call("GetMember"))
        return step.call, [milliseconds(lambda: client.call(call))]


@comparison
def calls(bench):
    """Every call, one at a time, in a small and a large cluster."""
    methods = {method.name for proto in compile_protos() for each in proto.service for method in each.method}
    repeats = bench.pick(10, 100)
    for size, member in routine.clusters(bench):
        timings = [
            *time_reads(member, repeats),
            *time_streams(member, repeats),
            *time_attach(member, repeats),
        ]
        timings += map(time_step, routine.changes(bench, member, size))
        for name, samples in timings:
            bench.row(f"gRPC {name}", "ms").add(f"{HEARSAY}, {size} members", samples)
        untimed = methods - {name.split()[0].removeprefix("Health.") for name, _ in timings}
        assert not untimed, f"not timed: {untimed}"


class Watchers(contextlib.ExitStack):
    """Each has a connection of its own."""

    def __init__(self, member, count):
        super().__init__()
        allow_many_connections()
        self._poll = self.enter_context(select.epoll())
        self._clients = {}
        call = Call("WatchShards", shards=["cache"])
        for _ in range(count):
            client = self.enter_context(contextlib.closing(RawClient(member.address)))
            client.begin(call)
            client.read_until(lambda kind, _: kind == DATA)
            self._clients[client.socket.fileno()] = client
            self._poll.register(client.socket, select.EPOLLIN)

    def last_to_hear(self, primary):
        """When the last of them had read that it is the primary, in microseconds of the wall clock."""
        named = api.Shard(name="cache", primary=primary).SerializeToString()
        waiting = set(self._clients)
        while waiting:
            ready = self._poll.poll(30)
            assert ready, f"{len(waiting)} watchers did not hear"
            for descriptor, _ in ready:
                if named in self._clients[descriptor].socket.recv(65536):
                    waiting.discard(descriptor)
        return time.time_ns() // 1000


@comparison
def watchers(bench):
    """From when an heir has the lease, which is before its record is committed, until every watcher of another
    member has read the new primary."""
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox, voters=list("abc"))
        observer = cluster.add("d")
        cluster.start()
        operator = RawClient(cluster["a"].address)
        for count, bound in ((1, 5), (1000, 50)):
            row = bench.row(f"From election to the last of {count:,} gRPC watchers", "ms").target(
                at_most=bound
            )
            with Watchers(observer, count) as watching:
                for _ in range(bench.pick(3, 20)):
                    target = cluster.replicas()[0]
                    switched_us = time.time_ns() // 1000
                    operator.begin(Call("Switchover", shard="cache", to=target.name))
                    heard_us = watching.last_to_hear(target.name)
                    wanted = {"kinds": ["elected"], "shard": "cache", "since_unix_us": switched_us}
                    row.add(
                        HEARSAY, (heard_us - target.rpc.ListEvents(filter=wanted).events[0].unix_us) / 1000
                    )
                    cluster.wait_until_healthy()


@comparison
def abuse(bench):
    """A flood, 1,000 idle connections and 20 clients that never read, all on a primary's sidecar at once."""
    with Sandbox() as sandbox:
        cluster = Cluster(sandbox).start()
        member = cluster.primary()
        member.rpc.SetTags(tags={"ballast": "x" * 3000})
        usage = member.process.usage()
        before = usage.memory_info().rss
        with Abuse(member) as burden:
            burden.idle(1000)
            burden.never_read(20)
            served = burden.flood(bench.pick(3, 15))
        status = dict(line.split(":") for line in Path(f"/proc/{usage.pid}/status").read_text().splitlines())
        growth = int(status["VmHWM"].split()[0]) / 1024 - before / 2**20
        trouble = {"kinds": ["member_pfail", "member_fail", "lease_lost"]}
        alarms = sum(len(each.rpc.ListEvents(filter=trouble).events) for each in cluster)
    bench.row("False alarms under API abuse", "").add(HEARSAY, alarms).target(at_most=0)
    bench.row("Peak memory growth under API abuse", "MiB").add(HEARSAY, growth).target(at_most=100)
    bench.row("Calls served under API abuse", "calls/s", higher_is_better=True).add(HEARSAY, served)
