"""The bus between real daemons: bad frames, strangers, keys and addresses."""

import base64
import os
import random
import re
import signal
import socket
import struct
import urllib.request

import grpc
import pytest

from harness import Cluster, Sandbox, api, wait_until
from harness.churn import MOCKS, preloading

PAIR, SURVEYOR = 0x11, 0x62


def new_key():
    return base64.b64encode(os.urandom(32)).decode()


def troubles(member):
    return [
        event for event in member.rpc.ListEvents().events if event.kind in ("member_pfail", "member_fail")
    ]


def spread_a_tag(cluster, value):
    """Shows that every member still reaches every other."""
    for member in cluster:
        member.hearsay("tag", f"step={value}")
    wait_until(lambda: all(seen.tags.get("step") == value for m in cluster for seen in m.members().values()))


def dropped(member):
    with urllib.request.urlopen(f"http://{member.entry['http']}/metrics") as reply:
        found = re.findall(r'hearsay_bus_dropped_frames_total\{reason="(\w+)"\} (\d+)', reply.read().decode())
    return {reason: int(count) for reason, count in found}


def connect(member, protocol):
    host, _, port = member.entry["bus"].rpartition(":")
    connection = socket.create_connection((host, int(port) + (protocol == SURVEYOR)), 30)
    connection.sendall(struct.pack(">4sHH", b"\0SP\0", protocol, 0))
    connection.recv(8, socket.MSG_WAITALL)
    return connection


def send(connection, protocol, frame):
    connection.sendall(struct.pack(">QI", len(frame) + 4, 1 if protocol == PAIR else 0x80000001) + frame)


def test_bad_frames_are_dropped_and_counted(sandbox):
    cluster = Cluster(sandbox, "ab", shard=None, node_timeout="5s").listen("http").start()
    member, noise = cluster["a"], random.Random(1)
    for protocol in (PAIR, SURVEYOR):
        with connect(member, protocol) as connection:
            for size in range(100):
                send(connection, protocol, b"\x09" + noise.randbytes(size))
                send(connection, protocol, b"\x02" + noise.randbytes(size + 20))
            total = 100 * (1 + (protocol == SURVEYOR))
            expected = {"malformed": total, "unauthenticated": total, "foreign": 0, "replayed": 0}
            wait_until(lambda expected=expected: dropped(member) == expected)
            connection.sendall(struct.pack(">Q", 1 << 30))
            assert connection.recv(1) == b""
    spread_a_tag(cluster, "after")
    assert not troubles(member)


@pytest.mark.parametrize("cause", ["has a different cluster key", "belongs to the cluster"])
def test_a_stranger_is_named_on_both_sides(sandbox, cause):
    ours = Cluster(sandbox, "a", shard=None).start()["a"]
    with Sandbox() as elsewhere:
        other = Cluster(elsewhere, "x", shard=None, cluster="test" if "key" in cause else "bank")
        theirs = other.start()["x"]
        for _ in range(2):
            with pytest.raises(grpc.RpcError) as failure:
                theirs.rpc.Join(address=ours.entry["bus"])
            assert cause in failure.value.details()
        for member, stranger in ((ours, theirs), (theirs, ours)):
            named = f"{stranger.entry['bus']} {cause}"
            assert any(named in problem for problem in member.rpc.GetStatus().problems)
            member.process.wait_for_log(named)
            assert list(member.members()) == [member.name]


def test_the_key_rotates_with_no_gap(sandbox):
    cluster = Cluster(sandbox, shard=None, node_timeout="5s").listen("http").start()
    old, new = cluster.key_path.read_text().strip(), new_key()
    for step, keys in enumerate([[old, new], [new, old], [new]], 1):
        cluster.key_path.write_text("\n".join(keys))
        for member in cluster:
            member.process.send_signal(signal.SIGHUP)
            wait_until(lambda member=member, step=step: member.process.log.count("reloaded") == step)
            spread_a_tag(cluster, f"{step}{member.name}")
    for member in cluster:
        assert not troubles(member) and not member.rpc.GetStatus().problems
        assert old not in member.process.log and new not in member.process.log

    cluster["c"].kill()
    cluster.key_path.write_text(old)
    cluster["c"].start().process.wait_for_log("has a different cluster key")


def test_ipv6(sandbox):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    cluster = Cluster(sandbox, "ab", shard=None)
    for member in cluster:
        member.entry["bus"] = member.entry["bus"].replace("127.0.0.1", "[::1]")
    spread_a_tag(cluster.start(), "six")


def test_a_hung_resolver_delays_no_failover(sandbox):
    hosts = sandbox.directory("hosts")
    env = preloading(MOCKS / "libmock_resolver.so") | {"MOCK_HOSTS": str(hosts)}
    cluster = Cluster(sandbox)
    for member in cluster:
        (hosts / f"{member.name}.test").write_text("127.0.0.1")
        member.entry["bind"] = member.entry["bus"]
        member.entry["bus"] = member.entry["bus"].replace("127.0.0.1", f"{member.name}.test")
    cluster.write_config()
    for member in cluster.start_services():
        member.start(env=env)
    primary = cluster.wait_until_healthy().primary()

    (hosts / "hang").touch()
    (hosts / f"{primary.name}.test").unlink()
    primary.kill_host()
    successor = cluster.primary(not_on=primary)
    wait_until(lambda: successor.members()[primary.name].health == api.HEALTH_FAIL)

    (hosts / "hang").unlink()
    (hosts / f"{primary.name}.test").write_text("127.0.0.2")
    primary.entry["bind"] = primary.entry["bind"].replace("127.0.0.1", "127.0.0.2")
    cluster.write_config()
    primary.service.start()
    primary.start(env=env)
    cluster.wait_until_healthy()
