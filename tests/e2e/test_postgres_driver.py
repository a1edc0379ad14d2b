"""The postgres driver beside real servers, with the test in the core's place."""

import os
import signal

import pytest

from harness import WriteFailed, holds_for, wait_until
from harness.driver import Driver, Role, State
from harness.postgres_drivers import drivers, lead, write_unconfirmed
from harness.postgres_server import run_as_owner


def test_a_failover_from_start_to_rewind(sandbox):
    a, b, c = drivers(sandbox, "abc")
    run = a.seen.run_id
    lead(a, b, c)
    a.service.write("kept")
    assert a.service.ask("SHOW synchronous_standby_names") == 'ANY 1 ("b", "c")'
    wait_until(lambda: a.seen.offset == b.seen.offset == c.seen.offset and "kept" in b.service.stored())

    # Detached standbys confirm nothing, and their positions stand still.
    final = b.order(Role.DETACHED)
    c.order(Role.DETACHED)
    with pytest.raises(WriteFailed):
        a.service.session(0.3).write("unconfirmed")
    assert b.order(Role.DETACHED).offset == final.offset

    # The fence ends open sessions.
    session = a.service.session(10)
    a.order(Role.DETACHED)
    with pytest.raises(WriteFailed):
        session.write("late")

    # The new primary's checkpoint is spread over minutes, so the rewind has to ask for one.
    b.order(Role.PRIMARY, replicas=[a, c], acks=1, epoch=2)
    assert (b.seen.parent, b.seen.fork) == (final.history, final.offset)
    a.sees(state=State.UP, role=Role.DETACHED, run_id=run)
    assert "unconfirmed" in a.service.stored()
    lead(b, a, c, epoch=2)
    b.service.write("new")
    wait_until(lambda: a.service.stored() == c.service.stored() == {"kept", "new"})
    assert a.seen.history == b.seen.history == c.seen.history and a.seen.run_id == run
    assert any(seen.state == State.BUSY and "rewind" in seen.problem for seen in a.history)

    slots = (
        "SELECT string_agg(slot_name, ' ' ORDER BY 1) FROM (SELECT * FROM pg_replication_slots ORDER BY 1) s"
    )
    assert b.service.ask(slots) == "hearsay_a hearsay_c"
    assert b.service.ask("SHOW max_slot_wal_keep_size") != "-1"
    wait_until(lambda: a.service.ask("SELECT count(*) FROM pg_replication_slots") == 0)


def test_a_switchover_needs_no_rewind_and_can_be_called_off(sandbox):
    a, b = drivers(sandbox, "ab", options={"wal_log_hints": "off"})
    before = a.sees(problem="wal_log_hints")
    lead(a, b)
    a.order(Role.QUIESCED, replicas=[b], acks=1)
    assert a.seen.state == State.UP and not a.service.ask("SELECT true")
    resumed = a.order(Role.PRIMARY, replicas=[b], acks=1)
    assert (resumed.run_id, resumed.history) == (before.run_id, before.history)

    a.service.write("last")
    final = a.order(Role.QUIESCED, replicas=[b], acks=1)
    wait_until(lambda: b.seen.offset >= final.offset)
    a.order(Role.DETACHED)
    b.order(Role.DETACHED)
    lead(b, a, epoch=2)
    b.service.write("first")
    wait_until(lambda: a.service.stored() == {"last", "first"})


def test_an_heir_confirms_nothing_until_a_standby_is_admitted(sandbox):
    a, b, c = drivers(sandbox, "abc")
    lead(a, b, c)
    a.service.write("last")
    early = b.service.session(1)  # It has never reloaded as a primary's session.
    final = a.order(Role.QUIESCED, replicas=[b, c], acks=1)
    wait_until(lambda: b.seen.offset >= final.offset)
    a.order(Role.DETACHED)
    b.order(Role.PRIMARY, acks=1, epoch=2)
    c.send(Role.REPLICA, b, epoch=2)
    c.sees(linked=True, history=b.seen.history)
    with pytest.raises(WriteFailed, match="no answer"):
        early.write("unconfirmed")
    wait_until(lambda: b.service.ask("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
    b.order(Role.PRIMARY, replicas=[a, c], acks=1, epoch=2)
    b.service.write("first")
    wait_until(lambda: c.service.stored() == {"last", "unconfirmed", "first"})


def test_a_frozen_standby_does_not_hold_a_switchover_up(sandbox):
    a, b, c = drivers(sandbox, "abc")
    lead(a, b, c)
    c.service.freeze()
    final = a.order(Role.QUIESCED, replicas=[b, c], acks=1)
    wait_until(lambda: b.seen.offset >= final.offset)
    a.order(Role.PRIMARY, replicas=[b, c], acks=1)
    a.service.write("resumed")


def test_a_candidate_catches_up_from_a_donor(sandbox):
    a, b, c = drivers(sandbox, "abc")
    lead(a, b, c)
    c.order(Role.DETACHED)
    a.service.write("only on b")
    a.service.kill()
    best = b.order(Role.DONOR, replicas=[c])
    c.order(Role.REPLICA, b)
    c.sees(offset=best.offset, history=best.history)
    c.order(Role.DETACHED)
    lead(c, b, epoch=2)
    assert c.service.stored() == {"only on b"}


def test_a_blank_member_clones_a_donor(sandbox):
    a, b, c = drivers(sandbox, "abc", seeded="ab")
    lead(a, b)
    a.service.write("only on b")
    a.service.kill()
    best = b.order(Role.DONOR, replicas=[c])
    c.order(Role.REPLICA, b)
    c.sees(offset=best.offset, history=best.history, linked=True)
    c.order(Role.DETACHED)
    lead(c, b, epoch=2)
    assert c.service.stored() == {"only on b"}


def test_down_means_that_no_orphan_can_commit(sandbox):
    (a,) = drivers(sandbox, "a")
    lead(a)
    run = a.seen.run_id
    session = a.service.session(30)
    ((backend,),) = session.execute("SELECT pg_backend_pid()")
    os.kill(backend, signal.SIGSTOP)
    a.service.process.send_signal(signal.SIGKILL)
    a.sees(state=State.DOWN)
    assert not os.path.exists(f"/proc/{backend}/cwd")

    # It comes back by our hand as a standby, and as another run.
    a.send(Role.DETACHED)
    assert a.sees(state=State.UP, role=Role.DETACHED).run_id != run
    assert not a.service.is_primary()


@pytest.mark.parametrize("how", ["restarted", "backend crashed"])
def test_a_primary_never_comes_back_writable_by_itself(sandbox, how):
    (a,) = drivers(sandbox, "a")
    lead(a)
    run = a.seen.run_id
    if how == "restarted":
        a.service.process.stop(signal.SIGINT)
        a.service.start()
    else:
        session = a.service.session(10)
        os.kill(session.execute("SELECT pg_backend_pid()")[0][0], signal.SIGKILL)
    assert a.sees(state=State.UP, role=Role.DETACHED, obeyed=0).run_id != run
    holds_for(0.3, lambda: not a.service.is_primary())


def test_a_run_outlasts_the_sidecar_and_no_promotion_outlasts_the_lease(sandbox):
    (a,) = drivers(sandbox, "a")
    run = a.seen.run_id
    a.order(Role.DETACHED)
    a.sees(state=State.UP, run_id=run)
    a.process.stop(signal.SIGKILL)
    a = Driver(a.member)
    a.sees(state=State.UP, run_id=run)
    a.send(Role.PRIMARY, lease_ms=-1)
    holds_for(0.3, lambda: not a.service.is_primary())
    lead(a)


def test_a_frozen_primary_is_unreachable_and_can_be_fenced(sandbox):
    (a,) = drivers(sandbox, "a", shards={"db": {"service_timeout": "1s"}})
    lead(a)
    frozen = a.service.process.pid
    a.service.freeze()
    a.sees(state=State.UNREACHABLE, problem="does not answer")
    a.order(Role.DETACHED)
    assert not os.path.exists(f"/proc/{frozen}/cwd")


def test_the_guard_is_not_claimed_before_commits_wait(sandbox):
    a, b = drivers(sandbox, "ab", options={"synchronous_commit": "off"})
    checkpointer = a.service.ask("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    os.kill(checkpointer, signal.SIGSTOP)
    serial = a.send(Role.PRIMARY, replicas=[b], acks=1)
    holds_for(0.3, lambda: a.seen.obeyed != serial)
    os.kill(checkpointer, signal.SIGCONT)
    a.sees(obeyed=serial)
    # b streams, but not yet under its name.
    with pytest.raises(WriteFailed):
        a.service.session(0.3).write("unconfirmed")


def test_a_query_on_a_standby_delays_neither_detaching_nor_promotion(sandbox):
    a, b = drivers(sandbox, "ab", options={"max_standby_streaming_delay": -1})
    lead(a, b)
    reader = b.service.session(60)
    reader.execute("BEGIN; SELECT FROM writes")
    a.service.sql("TRUNCATE writes")
    a.service.write("behind the lock")
    assert b.order(Role.DETACHED).offset > 0
    lead(b, epoch=2)
    assert b.service.stored() == {"behind the lock"}
    reader.close()


def diverge(a, b):
    lead(a, b)
    b.order(Role.DETACHED)
    write_unconfirmed(a.service, "diverged")
    lead(b, epoch=2)
    a.order(Role.DETACHED)
    a.sees(state=State.UP)


def test_data_that_cannot_be_rewound_is_kept_until_the_operator_moves_it(sandbox):
    a, b = drivers(sandbox, "ab", options={"wal_log_hints": "off"})
    diverge(a, b)
    a.send(Role.REPLICA, b, epoch=2)
    advice = a.sees(problem="cannot be rewound without wal_log_hints", linked=False, obeyed=0).problem
    assert a.service.stored() == {"diverged"}

    assert os.system(advice.rpartition(": ")[2]) == 0
    a.sees(state=State.UP, blank=True)
    lead(b, a, epoch=2)
    assert a.service.stored() == set() and (a.service.directory / "pgdata.old/PG_VERSION").exists()
    assert any(seen.state == State.BUSY and "cloning b: " in seen.problem for seen in a.history)


def test_a_rewind_keeps_files_that_it_could_not_overwrite(sandbox):
    a, b = drivers(sandbox, "ab")
    for server in (a.service, b.service):
        (server.directory / "server.crt").write_text(server.name)
        run_as_owner("ln", "-s", server.directory / "server.crt", server.pgdata)
        run_as_owner("install", "-m", "400", server.directory / "server.crt", server.pgdata / "server.key")
    diverge(a, b)
    lead(b, a, epoch=2)
    key, certificate = a.service.pgdata / "server.key", a.service.pgdata / "server.crt"
    assert certificate.is_symlink() and key.read_text() == certificate.read_text() == a.service.name


def test_a_rewind_that_lacks_its_wal_leaves_the_data_readable(sandbox):
    a, b = drivers(sandbox, "ab")
    lead(a, b)
    b.order(Role.DETACHED)
    lead(b, epoch=2)
    write_unconfirmed(a.service, "diverged")
    oldest = a.service.ask("SELECT pg_walfile_name(pg_switch_wal())")
    a.service.sql("CHECKPOINT")
    a.order(Role.DETACHED)
    a.sees(state=State.UP)
    (a.service.pgdata / "pg_wal" / oldest).unlink()
    a.send(Role.REPLICA, b, epoch=2)
    assert "mv -T" in a.sees(state=State.UP, problem="pg_rewind: error", linked=False).problem
    assert a.service.stored() == {"diverged"}


def test_a_primary_that_is_deposed_before_its_first_checkpoint_is_rewound(sandbox):
    a, b, c = drivers(sandbox, "abc")
    lead(a, b, c)
    # Enough dirty pages to spread the checkpoint after a promotion over minutes.
    a.service.sql("CREATE TABLE filler AS SELECT generate_series(1, 200000)")
    final = a.order(Role.QUIESCED, replicas=[b, c], acks=1)
    wait_until(lambda: b.seen.offset == c.seen.offset >= final.offset)
    for each in (b, c):
        each.order(Role.DETACHED)
    lead(c, b, epoch=2)
    b.order(Role.DETACHED)
    write_unconfirmed(c.service, "diverged")
    assert c.service.ask("SELECT timeline_id FROM pg_control_checkpoint()") == 1
    c.order(Role.DETACHED)
    c.sees(state=State.UP)
    lead(b, c, epoch=3)
    assert c.service.stored() == set()


def test_two_timelines_of_one_number_are_told_apart(sandbox):
    a, b, c = drivers(sandbox, "abc")
    lead(a, b, c)
    final = a.order(Role.QUIESCED, replicas=[b, c], acks=1)
    wait_until(lambda: b.seen.offset == c.seen.offset >= final.offset)
    for epoch, each in enumerate((b, c), 2):
        each.order(Role.DETACHED)
        lead(each, epoch=epoch)
    c.service.write("c's", "longer", "history")
    b.order(Role.DETACHED)
    b.sees(state=State.UP)
    b.send(Role.REPLICA, c, epoch=3)
    b.sees(problem="a timeline of the same number", linked=False, obeyed=0)


def test_a_standby_follows_only_the_elected_run(sandbox):
    a, b = drivers(sandbox, "ab")
    lead(a)
    b.order(Role.DETACHED)
    b.send(Role.REPLICA, a.as_peer() | {"run_id": 7})
    b.sees(problem="not the one that was elected", role=Role.DETACHED, obeyed=0)
