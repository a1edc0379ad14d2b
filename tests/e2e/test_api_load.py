"""Clients that flood, idle or never read cost a member bounded memory, and never its health."""

import socket

import pytest

from harness import Cluster, wait_until
from harness.abuse import Abuse
from harness.raw_grpc import DATA, GOAWAY, Call, RawClient


@pytest.fixture(scope="module")
def plain(module_sandbox):
    return Cluster(module_sandbox, shard=None, node_timeout="3s").start()


def test_abuse_causes_no_suspicion_and_bounded_memory(plain):
    member = plain["a"]
    usage = member.process.usage()
    member.rpc.SetTags(tags={"ballast": "x" * 3000})
    descriptors, memory = usage.num_fds(), usage.memory_info().rss
    with Abuse(member) as abuse:
        abuse.idle(1000)
        abuse.never_read(20)
        assert abuse.flood(seconds=4) > 0
        assert len(member.members()) == 3
        # The sanitizer keeps freed memory in quarantine.
        sanitized = any("libasan" in mapping.path for mapping in usage.memory_maps())
        assert usage.memory_info().rss - memory < (1000 if sanitized else 100) * 2**20
    for each in plain:
        assert not each.rpc.ListEvents(filter={"kinds": ["member_pfail", "member_fail"]}).events
    wait_until(lambda: usage.num_fds() < descriptors + 10)


def test_a_watcher_that_reads_late_gets_the_latest_state_not_every_step(plain):
    member = plain["b"]
    late = RawClient(member.address, window=0)
    late.begin(Call("WatchMembers"))
    for step in range(200):
        member.rpc.SetTags(tags={"ballast": f"step {step} " + "x" * 3000})
    late.widen()
    received = b""
    while b"step 199 " not in received:
        frames = late.read_until(lambda kind, _: kind == DATA)
        received += b"".join(payload for kind, _, payload in frames if kind == DATA)
    assert received.count(b"step ") <= 2


def test_what_is_not_http2_loses_its_connection_alone(plain):
    host, _, port = plain["c"].address.rpartition(":")
    with socket.create_connection((host, int(port)), timeout=30) as stray:
        stray.sendall(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n")
        while stray.recv(4096):
            pass
    assert plain["c"].rpc.GetMember().member.name == "c"


def test_shutdown_says_goaway(plain):
    client = RawClient(plain["c"].address)
    client.call(Call("GetStatus"))
    plain["c"].stop()
    client.read_until(lambda kind, _: kind == GOAWAY)
