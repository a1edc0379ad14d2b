"""Whole clusters on real Redis and Valkey servers."""

import functools
import signal
import time

import pytest
import redis

from harness import Cluster, Redis, Redis8, Valkey, Writer, holds_for, wait_until

# Valkey notices only once a second that a copy has reached its disk.
QuickValkey = functools.partial(Valkey, repl_diskless_load="swapdb")
on_each = pytest.mark.parametrize("server", [Redis, Redis8, QuickValkey], ids=["redis", "redis8", "valkey"])
START_FENCED = {"replicaof": ["127.0.0.1", 0]}


def full_copies(cluster):
    return sum(
        wait_until(lambda m=m: m.service.info("stats"))["sync_full"] for m in cluster if m.service.running
    )


def write_confirmed(cluster):
    writer = cluster.writer(acks=1)
    writer.wait_for_write(confirmed=True)
    return writer


def check_nothing_is_lost(cluster, writer, confirmed=True):
    cluster.wait_until_healthy()
    writer.wait_for_write(on=cluster.primary().service, confirmed=True)
    writer.stop()
    for member in cluster:
        wait_until(
            lambda m=member: not writer.lost(m.service.stored(), confirmed), f"every write on {member}"
        )


def save(service):
    """Once the child that made the first full copy is gone."""
    wait_until(service.client.save, ignore=redis.RedisError)


def says(member, text):
    return text in member.hearsay("status", status=None).stdout


@on_each
def test_a_crashed_primary_is_replaced_and_returns_as_a_replica(sandbox, server):
    cluster = Cluster(sandbox, service=server).start()
    writer = write_confirmed(cluster)
    old = cluster.primary()
    old.service.kill()
    writer.wait_for_write(not_on=old.service, confirmed=True)
    assert full_copies(cluster) == 0
    old.service.start()
    check_nothing_is_lost(cluster, writer)
    assert old.service.follows(cluster.primary().service)


def test_a_replica_that_has_not_yet_received_the_first_write_blocks_no_failover(sandbox):
    network = sandbox.enter_network()
    cluster = Cluster(sandbox, node_timeout="3s").start()
    old, behind = cluster.primary(), cluster.replicas()[0]
    network.cut([old.host], [behind.host])
    writer = write_confirmed(cluster)
    holds_for(0.7, lambda: not behind.service.stored())
    old.service.kill()
    network.heal()
    writer.wait_for_write(not_on=old.service, confirmed=True)


def test_writes_resume_when_the_sidecar_dies_too(cluster):
    writer = write_confirmed(cluster)
    old = cluster.primary()
    old.kill_host()
    writer.wait_for_write(not_on=old.service, confirmed=True)
    old.start_host()
    check_nothing_is_lost(cluster, writer)


@pytest.mark.parametrize("with_sidecar", [True, False])
@pytest.mark.parametrize("snapshot", [True, False])
def test_a_primary_that_restarts_at_once_wipes_nothing(cluster, snapshot, with_sidecar):
    old = cluster.primary()
    save(old.service)
    writer = write_confirmed(cluster)
    if not with_sidecar:
        old.kill()
    old.service.kill()
    if not snapshot:
        old.service.wipe()
    old.service.start()
    cluster.primary(not_on=old)
    old.start_host()
    check_nothing_is_lost(cluster, writer)


@on_each
def test_switchovers_under_load_lose_no_write_and_need_no_full_copy(sandbox, server):
    cluster = Cluster(sandbox, service=server).start()
    copies = full_copies(cluster)
    writers = [cluster.writer(interval=0) for _ in range(2)]
    for _ in range(4):
        old = cluster.primary()
        cluster.switchover()
        for writer in writers:
            writer.wait_for_write(not_on=old.service)
        cluster.wait_until_healthy()
    stopped = [writer.stop() for writer in writers]
    stored = cluster.primary().service.stored()
    assert [writer.lost(stored) for writer in stopped] == [[], []]
    assert full_copies(cluster) == copies


@on_each
def test_a_running_primary_is_adopted_with_no_failed_write_and_no_full_copy(sandbox, server):
    server = functools.partial(server, requirepass="secret", masterauth="secret")
    cluster = Cluster(sandbox, service=server, shards={"cache": {"password": "secret"}}).start_services()
    primary = cluster["b"]
    for name in "ac":
        cluster[name].service.follow(primary.service)
    wait_until(lambda: all(cluster[name].service.follows(primary.service) for name in "ac"))
    copies = full_copies(cluster)
    primary.service.client.config_set("min-replicas-to-write", 2)
    writer = Writer.pinned(primary.service, interval=0, timeout=30)
    writer.wait_for_write()
    failures = writer.failures

    assert cluster.start().primary() is primary
    wait_until(
        lambda: primary.service.client.config_get("min-replicas-to-write")["min-replicas-to-write"] == "1"
    )
    writer.wait_for_write()
    assert writer.stop().failures == failures
    assert full_copies(cluster) == copies
    assert not any("secret" in member.process.log for member in cluster)
    primary.service.kill()
    assert writer.writes[0].value in cluster.primary(not_on=primary).service.stored()


def restart_everything(cluster, before_exit):
    primary = cluster.primary()
    writer = write_confirmed(cluster).stop()
    for member in cluster:
        member.kill()
    for member in [*cluster.members.values(), primary]:
        before_exit(member.service)
    for member in cluster:
        member.service.kill()
    cluster.start(wait=False)
    return primary, writer


@pytest.mark.parametrize("options", [{}, START_FENCED], ids=["stock", "fenced"])
def test_a_cold_restart_from_snapshots_brings_the_primary_back(sandbox, options):
    cluster = Cluster(sandbox, service=functools.partial(Redis, **options)).start()
    primary, writer = restart_everything(cluster, save)
    assert cluster.wait_until_healthy().primary() is primary
    assert not writer.lost(primary.service.stored())


def test_a_cold_restart_of_empty_servers_brings_the_primary_back(cluster):
    primary, _ = restart_everything(cluster, Redis.wipe)
    assert cluster.wait_until_healthy().primary() is primary
    write_confirmed(cluster)


@pytest.mark.parametrize(("server", "options"), [(Redis, {}), (Redis8, START_FENCED)])
def test_after_a_cold_restart_that_loses_the_positions_the_operator_chooses(sandbox, server, options):
    cluster = Cluster(sandbox, service=functools.partial(server, appendonly="yes", **options)).start()
    wait_until(lambda: not any(m.service.info("persistence")["aof_rewrite_in_progress"] for m in cluster))
    primary, writer = restart_everything(cluster, lambda service: wait_until(service.stored))
    wait_until(lambda: says(primary, f"hearsay failover cache --to {primary.name} --force"))
    wait_until(lambda: not any(member.service.is_primary() for member in cluster))
    primary.hearsay("failover", "cache", "--to", primary.name, "--force")
    assert not writer.lost(cluster.wait_until_healthy().primary().service.stored())


def test_servers_that_start_fenced_form_a_shard(sandbox):
    write_confirmed(Cluster(sandbox, service=functools.partial(Redis, **START_FENCED)).start())


def test_two_unrelated_data_sets_are_left_untouched(sandbox):
    cluster = Cluster(sandbox).start_services()
    for name in "ab":
        cluster[name].service.client.set("owner", name)
    cluster.start(wait=False)
    wait_until(lambda: says(cluster["a"], "unrelated"))
    holds_for(0.5, lambda: all(member.service.is_primary() for member in cluster))
    assert [member.service.client.get("owner") for member in cluster] == ["a", "b", None]
    assert not cluster["a"].sees().primary


def test_another_deployments_server_at_the_primarys_address_is_neither_copied_nor_wiped(cluster):
    writer = write_confirmed(cluster).stop()
    old = cluster.primary()
    other = Redis(cluster.sandbox, "other").start()
    other.client.set("owner", "other")
    other.client.save()
    other.kill()
    old.service.kill()
    old.service.options["dir"] = other.directory
    old.service.start()

    new = cluster.primary(not_on=old)
    holds_for(1.2, lambda: old.service.is_primary() and old.service.info()["connected_slaves"] == 0)
    assert old.service.client.keys() == ["owner"]
    assert not writer.lost(new.service.stored(), confirmed=True) and not new.service.client.exists("owner")


def test_a_primary_back_from_a_freeze_confirms_nothing_and_loses_its_clients(cluster):
    writer = write_confirmed(cluster)
    old = cluster.primary()
    pinned = Writer.pinned(old.service, acks=1)
    subscriber = old.service.client.connection_pool.make_connection()
    subscriber.send_command("SUBSCRIBE", "news")
    subscriber.read_response()
    old.freeze_host()
    writer.wait_for_write(not_on=old.service, confirmed=True)
    thawed = time.monotonic()
    old.thaw_host()
    with pytest.raises(redis.ConnectionError):
        subscriber.read_response()
    check_nothing_is_lost(cluster, writer)
    assert not pinned.stop().lost(cluster.primary().service.stored(), confirmed=True)
    assert not any(write.confirmed for write in pinned.writes if write.sent > thawed)


def test_only_advertised_addresses_are_published(sandbox):
    cluster = Cluster(sandbox, service=functools.partial(Redis, bind=["127.0.0.1", "127.0.0.2"]))
    for member in cluster:
        member.entry["service_local"] = f"127.0.0.2:{member.service.port}"
    primary = cluster.start().primary()
    assert primary.sees().primary_address == primary.service.address
    for member in cluster.replicas():
        assert member.service.follows(primary.service)
        assert "127.0.0.2" not in f"{member.rpc.ListMembers()} {member.sees()}"


def test_status_names_a_wrong_password(sandbox):
    server = functools.partial(Redis, requirepass="secret")
    cluster = Cluster(sandbox, "a", service=server, shards={"cache": {"password": "mistaken"}}).start(
        wait=False
    )
    wait_until(lambda: says(cluster["a"], "wrong password"))
    cluster["a"].process.wait_for_log("wrong password")
    cluster.write_config(shards={"cache": {"password": "secret"}})
    cluster["a"].process.send_signal(signal.SIGHUP)
    cluster.wait_until_healthy()


@on_each
def test_status_names_a_primary_that_cannot_save_and_a_switchover_replaces_it(sandbox, server):
    cluster = Cluster(sandbox, service=functools.partial(server, save="3600 1")).start()
    writer, old = write_confirmed(cluster).stop(), cluster.primary()
    old.service.wipe()
    (old.service.directory / "dump.rdb").mkdir()
    wait_until(old.service.client.bgsave, ignore=redis.RedisError)
    wait_until(lambda: says(cluster.replicas()[0], "cannot save to its disk"))
    with pytest.raises(redis.ResponseError, match="MISCONF"):
        old.service.client.set("key", "value")
    cluster.switchover()
    assert not writer.lost(cluster.primary(not_on=old).service.stored())
    write_confirmed(cluster)
