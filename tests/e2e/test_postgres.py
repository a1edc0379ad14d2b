"""Three sidecars beside three PostgreSQL servers."""

import signal

import pytest

from harness import WriteFailed, Writer, faults, holds_for, wait_until
from harness.chaos import Chaos
from harness.postgres_server import postgres_cluster


def member_problem(asked, name):
    return next(member.problem for member in asked.sees().members if member.name == name)


def test_a_running_cluster_is_adopted_with_no_failed_write(sandbox):
    cluster = postgres_cluster(sandbox, seeded="ab").start_services()
    server = cluster["a"].service
    started = server.process.pid
    writer = Writer.pinned(server, timeout=10)
    writer.wait_for_write()
    assert cluster.start().primary() is cluster["a"]
    writer.wait_for_write()
    assert writer.stop().failures == 0 and server.process.pid == started
    assert server.ask("SHOW synchronous_standby_names") in ('ANY 1 ("b", "c")', 'ANY 1 ("c", "b")')
    # c had no pgdata, and was cloned.
    wait_until(lambda: not writer.lost(cluster["c"].service.stored()))


def test_three_empty_directories_become_a_cluster(sandbox):
    cluster = postgres_cluster(sandbox, seeded="").start()
    old = cluster.primary()
    old.service.kill()
    cluster.primary(not_on=old)
    cluster.wait_until_healthy()


def test_an_isolated_primary_confirms_nothing_after_the_promotion(sandbox):
    network = sandbox.enter_network()
    cluster = postgres_cluster(sandbox).start()
    old = cluster.primary()
    with old.host.entered():
        session = old.service.session(30)
    session.write("before")
    network.isolate(old.host)
    with pytest.raises(WriteFailed, match="terminat|closed"):
        session.write("during")
    new = cluster.primary(not_on=old)
    assert new.service.stored() == {"before"} and not old.service.is_primary()

    # Its unconfirmed commit is rewound.
    network.heal()
    cluster.wait_until_healthy()
    assert old.service.follows(new.service) and old.service.stored() == {"before"}


def test_nobody_is_promoted_when_the_only_copies_of_a_commit_are_lost(sandbox):
    network = sandbox.enter_network()
    cluster = postgres_cluster(sandbox, voters=list("cxy"), node_timeout="1s")
    for name in "xy":
        cluster.add(name)
    a, b, c = (cluster.start()[name] for name in "abc")
    network.cut([a.host], [c.host])
    a.service.write("on a and b")
    a.kill_host()
    b.kill_host()
    wait_until(lambda: "--force" in c.sees().problem)
    holds_for(1, lambda: not c.service.is_primary())
    c.hearsay("failover", "db", "--to", "c", "--force")
    wait_until(c.service.is_primary)
    c.service.write("after the override")
    assert c.service.stored() == {"after the override"}


def test_a_blank_member_takes_over_by_way_of_a_standby_that_may_not_lead(sandbox):
    cluster = postgres_cluster(sandbox, "abc")
    a, b, c = cluster
    b.entry["priority"] = 0
    cluster.start()
    c.kill_host()
    c.service.pgdata.rename(c.service.directory / "gone")
    wait_until(lambda: "c" not in a.sees().in_sync)
    a.service.write("only on b")
    a.kill_host()
    c.start()
    assert cluster.primary(not_on=a) is c
    assert c.service.stored() == {"only on b"}


def test_a_standby_on_a_forked_timeline_is_rewound(sandbox):
    cluster = postgres_cluster(sandbox).start()
    a, c = cluster["a"], cluster["c"]
    c.kill()
    c.service.sql("ALTER SYSTEM SET synchronous_standby_names = ''")
    c.service.sql("SELECT pg_reload_conf(), pg_promote()")
    c.service.write("forked")
    a.service.write("kept")
    c.start()
    wait_until(lambda: c.service.follows(a.service) and c.service.stored() == {"kept"}, ignore=WriteFailed)
    cluster.wait_until_healthy()


def test_another_database_is_named_in_status_and_untouched(sandbox):
    cluster = postgres_cluster(sandbox).start()
    c = cluster["c"]
    c.kill_host()
    c.service.pgdata.rename(c.service.directory / "gone")
    c.service.seed(database="other").start().write("not ours")
    c.start()
    wait_until(lambda: member_problem(c, "c") and "c" not in cluster["a"].sees().in_sync)
    assert member_problem(c, "c") in c.hearsay("status", status=None).stdout
    assert c.service.is_primary() and c.service.stored() == {"not ours"}


def test_all_hosts_lose_power(sandbox):
    cluster = postgres_cluster(sandbox).start()
    cluster.primary().service.write("kept")
    for member in cluster:
        member.kill_host()
    for member in cluster:
        member.start(wait=False)
    for member in cluster:
        member.wait_until_listening()
    assert cluster.wait_until_healthy().primary().service.stored() == {"kept"}


def test_a_paused_shard_lets_the_operator_restart_its_primary(sandbox):
    cluster = postgres_cluster(sandbox, options={"wal_retrieve_retry_interval": "100ms"}).start()
    primary = cluster.primary()
    primary.hearsay("pause", "db")
    wait_until(lambda: not (primary.service.pgdata / "standby.signal").exists())
    primary.service.process.stop(signal.SIGINT)
    assert primary.service.start().is_primary()
    primary.service.write("while paused")
    primary.hearsay("resume", "db")
    wait_until(lambda: cluster.wait_until_healthy().primary().service.stored(), ignore=WriteFailed)


@pytest.mark.parametrize("seed", range(3))
def test_no_fault_loses_a_commit(sandbox, seed):
    sandbox.enter_network()
    cluster = postgres_cluster(sandbox, shards={"db": {"service_timeout": "2s"}}).start()
    kinds = faults.ALL[seed::3]
    for damage in Chaos(cluster, seed, interval=0.02, timeout=1).run(len(kinds), kinds):
        assert damage.confirmed
        assert not damage.broken_promises and not damage.lost_acknowledged
