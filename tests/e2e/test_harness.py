"""The other tests prove nothing unless the faults that they inject are real."""

import pytest

from harness import Redis, Sandbox, WriteFailed, Writer, wait_until


def reaches(host, server):
    with host.entered():
        try:
            server.session(timeout=0.3).close()
        except WriteFailed:
            return False
    return True


def test_a_partition_cuts_off_one_host_until_it_heals(sandbox):
    network = sandbox.enter_network()
    a, b = (Redis(sandbox, name).start() for name in "ab")
    network.isolate(a.host)
    assert not reaches(b.host, a) and not reaches(network.client, a)
    wait_until(lambda: reaches(a.host, a) and reaches(network.client, b))
    network.heal()
    wait_until(lambda: reaches(b.host, a))


def test_a_writer_tells_confirmed_writes_from_lost_ones(sandbox):
    primary, replica = (Redis(sandbox, name).start() for name in "ab")
    replica.follow(primary)
    writer = Writer.pinned(primary, acks=1)
    writer.wait_for_write(confirmed=True)
    replica.client.execute_command("REPLICAOF", "NO", "ONE")
    orphan = writer.wait_for_write()
    stored = writer.stop() and replica.stored()
    assert orphan in writer.lost(stored)
    assert not writer.lost(stored, confirmed=True)


def test_a_sandbox_ends_its_processes_and_reports_a_crash():
    with pytest.raises(AssertionError, match="doomed crashed"), Sandbox() as sandbox:
        sleeper = sandbox.spawn("sleeper", "sleep", 600)
        sandbox.spawn("doomed", "sh", "-c", "ulimit -c 0; kill -SEGV $$").wait()
    assert not sleeper.running and not sandbox.path.exists()
