"""The exec driver, alone and in a cluster."""

import os
import socket

import pytest

from harness import ROOT, Cluster, holds_for, program, wait_until
from harness.driver import Driver, Role, State

HOOKS = {
    "observe": "cat role 2>/dev/null || echo role=detached",
    "promote": "env > environment; echo role=primary > role",
    "follow": "env > environment; echo role=replica > role",
    "fence": "echo role=detached > role",
}


def drive(sandbox, **hooks):
    shard = {"driver": "exec", "service_timeout": "20s", "hooks": HOOKS | hooks}
    cluster = Cluster(sandbox, "a", "jobs", service=None, node_timeout="200ms", shards={"jobs": shard})
    cluster.write_config()
    return Driver(cluster["a"])


def test_values_reach_hooks_as_text_in_the_environment(sandbox):
    driver = drive(sandbox)
    assert driver.sees(state=State.UP).stateless
    peer = driver.as_peer() | {"name": "$(touch ran)", "address": "b:1; touch ran"}
    assert driver.order(Role.REPLICA, peer, epoch=7).linked
    environment = set((sandbox.path / "environment").read_text().splitlines())
    assert environment >= {
        "HEARSAY_EPOCH=7",
        "HEARSAY_SHARD=jobs",
        "HEARSAY_MEMBER=a",
        "HEARSAY_ROLE=replica",
    }
    assert environment >= {"HEARSAY_PRIMARY=$(touch ran)", "HEARSAY_PRIMARY_ADDRESS=b:1; touch ran"}
    assert not (sandbox.path / "ran").exists()


@pytest.mark.parametrize(
    ("fence", "cause"),
    [
        ("echo role=detached > role; echo no cable >&2; false", "fence hook exited with status 1: no cable"),
        ("true", "observe does not show"),
        ("sleep 60", "fence hook did not finish"),
    ],
)
def test_a_fence_that_fails_is_not_obeyed_and_is_tried_again(sandbox, fence, cause):
    driver = drive(
        sandbox, fence=f"if [ -e mended ]; then {HOOKS['fence']}; else {fence}; fi", timeout="500ms"
    )
    driver.sees(state=State.UP)
    driver.order(Role.PRIMARY)
    serial = driver.send(Role.DETACHED)
    driver.sees(problem=cause)
    assert all(seen.obeyed != serial for seen in driver.history)
    (sandbox.path / "mended").touch()
    assert driver.sees(obeyed=serial, role=Role.DETACHED).problem == ""


def test_a_fence_overtakes_a_promotion(sandbox):
    driver = drive(
        sandbox, promote="echo $$ > promoting; sleep 600; echo role=primary > role", timeout="600s"
    )
    driver.sees(state=State.UP)
    driver.send(Role.PRIMARY)
    pid = int(wait_until((sandbox.path / "promoting").read_text, ignore=FileNotFoundError))
    driver.order(Role.DETACHED)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(
    ("observe", "cause"),
    [
        (["hearsay-no-such-hook"], "(hearsay-no-such-hook) could not be started: No such file"),
        ("sleep 60", "did not finish in 200 ms"),
        ("echo ready", "is not key=value"),
    ],
)
def test_a_broken_observe_hook_is_named_and_nothing_is_touched(sandbox, observe, cause):
    driver = drive(sandbox, observe=observe, timeout="200ms")
    driver.sees(state=State.UNREACHABLE, problem=cause)
    driver.send(Role.PRIMARY)
    holds_for(0.1, lambda: not (sandbox.path / "role").exists())


def test_a_hook_that_takes_long_delays_no_heartbeat(sandbox):
    hooks = HOOKS | {
        "observe": "echo role=detached",
        "promote": "touch promoting; sleep 30",
        "timeout": "60s",
    }
    shard = {"driver": "exec", "hooks": hooks}
    cluster = Cluster(sandbox, shard="jobs", service=None, shards={"jobs": shard}).start()
    wait_until((sandbox.path / "promoting").exists)
    holds_for(1.5, lambda: all(member.rpc.GetStatus().member_counts.alive == 3 for member in cluster))


class FloatingIp:
    ADDRESS = "10.77.200.1"

    def __init__(self, sandbox):
        program("arping")
        self.network = sandbox.enter_network()
        self.sandbox = sandbox
        script = str(ROOT / "config/examples/floating-ip/floating-ip")
        hooks = {
            name: [script, name, f"{self.ADDRESS}/16", "eth0"] for name in ("observe", "promote", "fence")
        }
        hooks["observe"] += ["sh", "-c", "test ! -e sick-$HEARSAY_MEMBER"]
        shard = {"driver": "exec", "hooks": hooks}
        self.cluster = Cluster(sandbox, shard="web", service=None, shards={"web": shard})
        self.servers = {}
        for member in self.cluster:
            with member.host.entered():
                self.servers[member] = socket.create_server(("", 80))
            self.servers[member].setblocking(False)
            sandbox.defer(self.servers[member].close)
        self.cluster.start()

    def holds(self, member):
        return self.ADDRESS in member.host.run("ip", "address").stdout

    def reached(self):
        """The member on which a client's connection lands."""
        with socket.create_connection((self.ADDRESS, 80), 0.2):
            for member, server in self.servers.items():
                try:
                    server.accept()[0].close()
                except BlockingIOError:
                    continue
                return member
        return None

    def moves_from(self, old):
        new = self.cluster.primary(not_on=old)
        wait_until(lambda: self.reached() is new, f"the address on {new}", ignore=OSError)
        return new


def test_the_floating_ip_example_follows_the_primary(sandbox):
    site = FloatingIp(sandbox)
    first = site.moves_from(None)

    site.network.isolate(first.host)
    second = site.moves_from(first)
    assert not site.holds(first)
    site.network.heal()

    (sandbox.path / f"sick-{second.name}").touch()
    third = site.moves_from(second)
    assert not site.holds(second)
    (sandbox.path / f"sick-{second.name}").unlink()

    third.kill()
    wait_until(lambda: not site.holds(third), "the kernel to drop a dead sidecar's address")
    site.moves_from(third)
