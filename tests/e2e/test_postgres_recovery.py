"""The postgres driver and PostgreSQL's recovery: lagging replay, archives, targets and shutdowns."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import WriteFailed, holds_for, wait_until
from harness.driver import Role, State
from harness.postgres_drivers import drivers, lead, start_drivers, write_unconfirmed
from harness.postgres_server import USER, bin_dir, postgres_cluster, run_as_owner

# A standby reports how far it has replayed, so a primary that is behind that would wait for nothing.
FILLER = "CREATE TABLE filler AS SELECT generate_series(1, 20000)"


def confirms_nothing(server):
    with pytest.raises(WriteFailed):
        server.session(0.5).write("unconfirmed")


def archiving(sandbox, command="cp %p {}/%f"):
    archive = sandbox.directory("archive", USER)
    return archive, {
        "archive_mode": "on",
        "archive_command": command.format(archive),
        "restore_command": f"cp {archive}/%f %p",
    }


def archive_segment(server, archive):
    name = server.ask("SELECT pg_walfile_name(pg_switch_wal())")
    wait_until(lambda: (server.pgdata / f"pg_wal/archive_status/{name}.done").exists())
    assert (archive / name).exists()


def overflow_snapshots(server):
    """With this many subtransactions at the checkpoint, recovery has no snapshot until the session ends."""
    session = server.session(30)
    session.execute("BEGIN;" + "SAVEPOINT s; INSERT INTO writes VALUES ('open');" * 100)
    server.sql("CHECKPOINT")
    return session


def test_a_standby_that_has_yet_to_replay_past_the_fork_confirms_nothing(sandbox):
    a, b, c = drivers(sandbox, "abc", options={"wal_log_hints": "off"})
    lead(a, b, c)
    b.order(Role.DETACHED)
    c.service.sql("SELECT pg_wal_replay_pause()")
    a.service.sql(FILLER)
    c.order(Role.DETACHED)
    b.order(Role.PRIMARY, replicas=[c], acks=1, epoch=2)
    c.send(Role.REPLICA, b, epoch=2)
    confirms_nothing(b.service)
    c.service.sql("SELECT pg_wal_replay_resume()")
    c.sees(problem="has diverged from b")
    confirms_nothing(b.service)


def test_a_standby_leaves_its_old_primary_before_it_is_judged(sandbox):
    a, b, c = drivers(sandbox, "abc")
    lead(a, b, c)
    b.order(Role.DETACHED)
    b.order(Role.PRIMARY, replicas=[c], acks=1, epoch=2)
    # c is behind the fork when it is told to follow, and would be past it by the time its replay reloads.
    startup = c.service.ask("SELECT pid FROM pg_stat_activity WHERE backend_type = 'startup'")
    os.kill(startup, signal.SIGSTOP)
    c.send(Role.REPLICA, b, epoch=2)
    wait_until(lambda: f"port={a.service.port}" not in c.service.ask("SHOW primary_conninfo"))
    assert c.service.ask("SHOW primary_conninfo") == ""
    os.kill(startup, signal.SIGCONT)
    c.sees(linked=True, history=b.seen.history)


@pytest.mark.parametrize("diverged", [False, True])
def test_a_server_that_cannot_open_alone_rejoins(sandbox, diverged):
    a, b = drivers(sandbox, "ab")
    lead(a, b)
    session = overflow_snapshots(a.service)
    final = a.order(Role.PRIMARY, replicas=[b], acks=1)
    wait_until(lambda: b.seen.offset >= final.offset)
    if diverged:
        b.order(Role.DETACHED)
        a.service.sql(f"SET synchronous_commit = local; {FILLER}")
    a.order(Role.DETACHED)
    a.sees(state=State.BUSY, problem="starting")
    b.order(Role.DETACHED)
    b.order(Role.PRIMARY, replicas=[a], acks=1, epoch=2)
    a.send(Role.REPLICA, b, epoch=2)
    b.service.write("confirmed")
    b.service.kill()
    wait_until(lambda: a.service.stored() == {"confirmed"}, ignore=WriteFailed)
    session.close()


def test_a_primary_that_cannot_open_as_a_standby_can_lead_again(sandbox):
    (a,) = drivers(sandbox, "a")
    lead(a)
    wait_until(Path(a.member.entry["data_dir"], "postgres.timeline").exists)
    with contextlib.closing(overflow_snapshots(a.service)):
        a.service.write("kept")
        a.service.kill()
    a.sees(state=State.DOWN)
    a.send(Role.DETACHED)
    a.sees(state=State.BUSY, problem="starting")
    a.send(Role.DETACHED)  # for the new run
    a.sees(state=State.UP)
    lead(a, epoch=2)
    assert a.service.stored() == {"kept"}


def test_a_standby_that_cannot_open_streams_without_confirming(sandbox):
    a, b = drivers(sandbox, "ab")
    lead(a, b)
    with contextlib.closing(overflow_snapshots(a.service)):
        a.service.write("kept")
        wait_until(b.service.stored)
        b.service.sql("CHECKPOINT")
        b.service.kill()
        b.sees(state=State.DOWN)
        b.send(Role.DETACHED)
        b.sees(state=State.BUSY, problem="starting")
        b.send(Role.REPLICA, a)
        wait_until(lambda: a.service.ask("SELECT state = 'streaming' FROM pg_stat_replication"))
        confirms_nothing(a.service)
    a.service.sql("CHECKPOINT")
    b.sees(linked=True)
    a.service.write("confirmed")


@pytest.mark.parametrize("started_by", ["the sidecar", "someone else", "someone else, in vain"])
def test_the_archive_does_not_pass_a_former_primary_off_as_current(sandbox, started_by):
    archive, options = archiving(sandbox)
    a, b = drivers(sandbox, "ab", options=options)
    lead(a, b)
    a.service.sql("CHECKPOINT")
    a.service.write("kept")
    b.order(Role.DETACHED)
    write_unconfirmed(a.service, "diverged")
    if started_by != "someone else":
        a.service.sql("CHECKPOINT")  # With the archive's history, this would keep it from starting.
    a.service.kill()
    a.sees(state=State.DOWN)
    lead(b, epoch=2)
    b.service.write("new")
    archive_segment(b.service, archive)

    if started_by == "someone else, in vain":
        wait_until(lambda: not a.service.process.lingers)
        run_as_owner("sh", "-c", '! "$0" -D "$1"', bin_dir() / "postgres", a.service.pgdata)
    if started_by == "someone else":
        a.service.start()
    else:
        a.send(Role.DETACHED)
    assert a.sees(state=State.UP).history != b.seen.history
    lead(b, a, epoch=2)
    wait_until(lambda: a.service.stored() == {"kept", "new"})


def test_a_standby_takes_from_the_archive_what_its_primary_has_dropped(sandbox):
    archive, options = archiving(sandbox)
    a, b = drivers(
        sandbox, "ab", options=options | {"max_slot_wal_keep_size": "16MB", "wal_keep_size": "1MB"}
    )
    lead(a, b)
    a.order(Role.PRIMARY, replicas=[b])
    b.service.kill()
    b.sees(state=State.DOWN)
    for value in "1234":
        a.service.write(value)
        archive_segment(a.service, archive)
    a.service.sql("CHECKPOINT")
    b.send(Role.DETACHED)
    b.sees(state=State.UP)
    lead(a, b)
    wait_until(lambda: b.service.stored() == set("1234"))


@pytest.mark.parametrize("started_by", ["the sidecar", "someone else"])
def test_a_recovery_target_left_from_a_restore_loses_no_commit(sandbox, started_by):
    cluster = postgres_cluster(sandbox, "ab", seeded="a" if started_by == "the sidecar" else "ab")
    for member in cluster:
        if member.service.pgdata.exists():
            member.service.configure(recovery_target_name="restored")
    a, b = start_drivers(cluster)
    a.sees(state=State.UP)
    b.sees(state=State.UP)
    lead(a, b)
    a.service.sql("SELECT pg_create_restore_point('restored')")
    a.service.write("past the target")
    b.order(Role.DETACHED)
    lead(b, epoch=2)
    assert b.service.stored() == {"past the target"}


def test_a_restore_that_is_under_way_is_not_started(sandbox):
    cluster = postgres_cluster(sandbox, "a")
    cluster["a"].service.start = lambda: None
    run_as_owner("touch", cluster["a"].service.pgdata / "recovery.signal")
    (a,) = start_drivers(cluster)
    a.sees(state=State.DOWN)
    assert "recovery.signal" in a.order(Role.DETACHED).problem
    holds_for(0.3, lambda: not a.service.process.running)


def test_a_standby_whose_replay_is_paused_says_so_and_can_take_over(sandbox):
    a, b = drivers(sandbox, "ab")
    lead(a, b)
    b.service.sql("SELECT pg_wal_replay_pause()")
    a.service.write("unreplayed")
    b.sees(problem="replay is paused")
    b.order(Role.DETACHED)
    lead(b, epoch=2)
    assert b.service.stored() == {"unreplayed"}


def test_a_switchover_leaves_no_gap_in_the_archive(sandbox):
    archive, options = archiving(sandbox, "until test -e {0}/open; do sleep 0.01; done; cp %p {0}/%f")
    a, b = drivers(sandbox, "ab", options=options, shards={"db": {"service_timeout": "30s"}})
    lead(a, b)
    a.service.write("last")
    last = a.service.ask("SELECT pg_walfile_name(pg_current_wal_lsn())")
    final = a.order(Role.QUIESCED, replicas=[b], acks=1)
    wait_until(lambda: b.seen.offset >= final.offset)
    a.order(Role.DETACHED)
    (archive / "open").touch()
    a.sees(state=State.UP, run_id=final.run_id)
    assert (archive / last).exists()


def test_a_subscriber_that_confirms_nothing_does_not_hold_a_switchover_up(sandbox):
    a, b = drivers(sandbox, "ab", options={"wal_level": "logical", "wal_sender_timeout": 0})
    lead(a, b)
    a.service.sql("SELECT pg_create_logical_replication_slot('feed', 'test_decoding')")
    where = "host={host} port={port} dbname={dbname} user=inspector".format(**a.service.address_options())
    argv = [bin_dir() / "pg_recvlogical", "--dbname", where, "--slot=feed", "--start", "--file=-"]
    subscriber = sandbox.spawn("subscriber", *argv, host=a.service.host)
    wait_until(
        lambda: a.service.ask("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'") == 2
    )
    subscriber.send_signal(signal.SIGSTOP)
    a.service.write("last")
    final = a.order(Role.QUIESCED, replicas=[b], acks=1)
    wait_until(lambda: b.seen.offset >= final.offset)
