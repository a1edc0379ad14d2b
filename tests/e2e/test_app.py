"""Applications that attach themselves, played by the worker example."""

import itertools
import queue
import random
import re
import sys

import grpc
import pytest

from harness import ROOT, Cluster, api, run, wait_until


class Workers:
    def __init__(self, sandbox, **settings):
        self.sandbox = sandbox
        self.generated = sandbox.directory("generated")
        protos = (ROOT / "proto/hearsay/v1").glob("*.proto")
        run("protoc", "-I", ROOT / "proto", f"--python_out={self.generated}", *protos)
        shards = {"jobs": {"driver": "app", "service_timeout": "1s"}}
        self.cluster = Cluster(sandbox, shard="jobs", service=None, shards=shards, **settings).start(
            wait=False
        )
        self.all = []
        self.of = {}
        for member in self.cluster:
            self.start(member)

    def start(self, member):
        example = ROOT / "client/examples/worker/worker.py"
        self.of[member] = self.sandbox.spawn(
            f"worker-{len(self.all)}",
            *(sys.executable, example, member.address),
            host=member.host,
            env={"PYTHONPATH": str(self.generated)},
        )
        self.all.append(self.of[member])

    def leader(self, not_on=None):
        """Waits until a worker does some work, and returns its member."""
        sizes = {member: len(worker.log) for member, worker in self.of.items() if member is not not_on}
        return wait_until(
            lambda: next((m for m in sizes if "working" in self.of[m].log[sizes[m] :]), None), "a leader"
        )

    def beliefs(self):
        """(start, end, epoch, worker) of each span in which a worker held a lease."""
        for worker in self.all:
            spans = []
            for time, epoch, end in re.findall(
                r"^(\d+) (?:working in epoch (\d+) \D+(\d+)|stepped down)$", worker.log, re.M
            ):
                if epoch:
                    spans.append([int(time), int(end), int(epoch), worker.name])
                    continue
                for span in spans:
                    span[1] = min(span[1], int(time))
            yield from spans

    def check_one_leader_at_a_time(self):
        beliefs = sorted(self.beliefs())
        for earlier, later in itertools.combinations(beliefs, 2):
            assert earlier[2] <= later[2], f"the epoch fell from {earlier} to {later}"
            if earlier[3] != later[3]:
                assert earlier[1] <= later[0] and earlier[2] < later[2], f"{earlier} overlaps {later}"
        return len({belief[2] for belief in beliefs})


def test_leadership_moves_on_request_on_exit_and_on_a_crash(sandbox):
    workers = Workers(sandbox, node_timeout="500ms")
    first = workers.leader()
    wait_until(lambda: len(first.sees().in_sync) == 2)
    first.rpc.Switchover(shard="jobs")
    second = workers.leader(not_on=first)

    assert workers.of[second].stop() == 0
    third = workers.leader(not_on=second)
    workers.of[third].kill()
    workers.leader(not_on=third)
    assert workers.check_one_leader_at_a_time() >= 4


def test_two_workers_never_both_believe_that_they_lead(sandbox):
    network = sandbox.enter_network()
    workers = Workers(sandbox, node_timeout="400ms")

    def freeze_worker(member):
        workers.of[member].freeze()
        return workers.of[member].thaw

    def freeze_sidecar(member):
        member.freeze()
        return member.thaw

    def freeze_host(member):
        repairs = [freeze_sidecar(member), freeze_worker(member)]
        return lambda: [repair() for repair in repairs]

    def partition(member):
        network.isolate(member.host)
        return network.heal

    def deafen(member):
        network.cut(network.others(member.host), [member.host], both_ways=False)
        return network.heal

    def kill_sidecar(member):
        member.kill()
        return member.start

    faults = [freeze_worker, freeze_sidecar, freeze_host, partition, deafen, kill_sidecar]
    random.Random(1).shuffle(faults)
    for fault in faults:
        leader = workers.leader()
        repair = fault(leader)
        workers.leader(not_on=leader)
        repair()
    assert workers.check_one_leader_at_a_time() > len(faults)


def test_a_new_sidecar_and_a_new_run_do_not_cut_the_old_runs_lease_short(sandbox):
    workers = Workers(sandbox, node_timeout="1500ms")
    old = workers.leader()
    wait_until(lambda: len(old.sees().in_sync) == 2)
    workers.of[old].freeze()
    old.kill()
    old.start()
    workers.start(old)
    workers.leader()
    assert workers.check_one_leader_at_a_time() >= 2


class Application:
    """One stream, driven by the test."""

    def __init__(self, member, **fields):
        self.fields = {"run_id": member.name, "clock_ms": 1} | fields
        self._reports = queue.SimpleQueue()
        self._assignments = member.rpc.Attach(iter(self._reports.get, None), timeout=120)
        member.cluster.sandbox.defer(self._reports.put, None)

    def report(self):
        self._reports.put(api.AttachRequest(**self.fields))
        assignment = next(self._assignments)
        self.fields["obeyed"] = assignment.serial
        return assignment


def test_the_application_with_the_most_data_leads_and_the_others_are_told_to_follow(sandbox):
    cluster = Cluster(sandbox, shard="jobs", service=None, shards={"jobs": {"driver": "app"}})
    for member in cluster:
        member.entry["service"] = f"127.0.0.1:{sandbox.port()}"
    cluster.start(wait=False)
    applications = [
        Application(member, position={"history": "log", "offset": offset}, home=member.name)
        for member, offset in zip(cluster, (5, 9, 7), strict=True)
    ]

    def settled():
        a, b, c = (application.report() for application in applications)
        assert b.role == api.SERVICE_ROLE_PRIMARY and a.role == c.role == api.SERVICE_ROLE_REPLICA
        assert a.primary.address == c.primary.address == cluster["b"].entry["service"]
        return {replica.name for replica in b.replicas} == {"a", "c"}

    wait_until(settled, interval=0.005)


def test_a_stream_that_cannot_be_served_is_told_why(sandbox):
    cluster = Cluster(sandbox, "a", "jobs", service=None, shards={"jobs": {"driver": "app"}})
    cluster.add("b")
    a, b = cluster.start(wait=False)
    first = Application(a)
    first.report()
    for member, fields, code, cause in [
        (a, {"run_id": "other"}, grpc.StatusCode.ALREADY_EXISTS, "another application"),
        (a, {"run_id": ""}, grpc.StatusCode.INVALID_ARGUMENT, "run_id"),
        (b, {}, grpc.StatusCode.FAILED_PRECONDITION, "driver: app"),
    ]:
        with pytest.raises(grpc.RpcError, match=cause) as refusal:
            Application(member, **fields).report()
        assert refusal.value.code() == code
    assert first.report().report_interval_ms > 0
