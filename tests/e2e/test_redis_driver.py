"""The Redis driver keeps its contract with the core, on real servers."""

import functools
import itertools
import os
import select
import signal
import socket

import psutil
import pytest
import redis

from harness import Authority, Cluster, Redis, Redis8, Valkey, holds_for, run, wait_until
from harness.driver import Driver, Role, State

on_each = pytest.mark.parametrize("server", [Redis, Redis8, Valkey])
# Otherwise the servers may notice only a second later that a full copy has ended.
QUICK_COPY = {"repl_diskless_sync": "no", "repl_diskless_load": "swapdb", "hz": 100}
STOCK_COPY = {"repl_diskless_sync": "yes", "repl_diskless_load": "disabled", "repl_diskless_sync_delay": 5}
START_FENCED = {"replicaof": ["127.0.0.1", 0]}


def start(sandbox, server=Redis, names="a", shard=None, node_timeout="200ms", **options):
    """Servers, their drivers, and no order yet."""
    service = functools.partial(server, **QUICK_COPY | options)
    shards = {"cache": {"service_timeout": "20s"} | (shard or {})}
    cluster = Cluster(sandbox, names, service=service, node_timeout=node_timeout, shards=shards)
    cluster.write_config()
    return [Driver(member) for member in cluster.start_services()]


def replicate(primary, *replicas, acks=1):
    for driver in (primary, *replicas):
        driver.sees(state=State.UP)
    primary.order(Role.PRIMARY, replicas=replicas, acks=acks)
    for replica in replicas:
        replica.order(Role.REPLICA, primary)
        replica.sees(linked=True)
    if replicas:
        wait_until(lambda: confirmed(primary, "key", len(replicas)), ignore=redis.RedisError)
    return primary, *replicas


def confirmed(driver, key, acks=1, timeout_ms=100):
    batch = driver.service.client.pipeline(transaction=False)
    return batch.set(key, "value").execute_command("WAIT", acks, timeout_ms).execute()[1] >= acks


def refuses_writes(driver):
    try:
        return not driver.service.client.set("probe", "value")
    except redis.ResponseError as error:
        return "NOREPLICAS" in str(error)


def full_syncs(driver):
    return wait_until(lambda: driver.service.info("stats"))["sync_full"]


def connect(driver, commands=b""):
    client = socket.create_connection((driver.service.host.ip, driver.service.port), 30)
    driver.service.sandbox.defer(client.close)
    client.sendall(b"PING\r\n")
    assert client.recv(99) == b"+PONG\r\n"
    client.sendall(commands)
    return client


def refuses_to_sync(replica):
    """Makes it reconnect now, as it would within a second."""
    info = wait_until(replica.service.info)
    replica.service.client.execute_command("REPLICAOF", "127.0.0.1", 0)
    replica.service.client.execute_command("REPLICAOF", info["master_host"], info["master_port"])
    replica.service.process.wait_for_log("Unable to AUTH")
    return replica.service.client.exists("key")


@on_each
def test_a_failover_keeps_the_data_and_needs_no_full_copy(sandbox, server):
    a, b, c = replicate(*start(sandbox, server, "abc", **STOCK_COPY))
    a.service.kill()
    assert a.sees(state=State.DOWN).obeyed == 0
    final = b.order(Role.DETACHED)
    assert (final.role, final.blank, final.linked) == (Role.DETACHED, False, False)
    assert c.order(Role.DETACHED).history == final.history
    with pytest.raises(redis.ReadOnlyError):
        b.service.client.set("key", "other")

    promoted = b.order(Role.PRIMARY, replicas=[c], acks=1)
    assert (promoted.parent, promoted.fork) == (final.history, final.offset)
    wait_until(lambda: refuses_writes(b))
    c.order(Role.REPLICA, b)
    c.sees(linked=True, history=promoted.history)
    assert confirmed(b, "later", timeout_ms=0)
    assert c.service.client.exists("key", "later") == 2
    assert full_syncs(b) == 0


@on_each
def test_a_switchover_runs_no_held_write(sandbox, server):
    a, b = replicate(*start(sandbox, server, "ab", repl_ping_replica_period=1))
    final = a.order(Role.QUIESCED, replicas=[b], acks=1)
    writer, subscriber = connect(a, b"SET held 1\r\n"), connect(a, b"SUBSCRIBE news\r\n")
    assert b"subscribe" in subscriber.recv(99)
    wait_until(lambda: b.seen.offset > final.offset, "a ping")
    assert a.order(Role.QUIESCED, replicas=[b], acks=1).offset == final.offset

    a.order(Role.DETACHED)
    assert writer.recv(99) == subscriber.recv(99) == b""
    b.order(Role.PRIMARY, replicas=[a], acks=1)
    a.order(Role.REPLICA, b)
    assert a.sees(linked=True) and confirmed(b, "later", timeout_ms=0)
    assert full_syncs(b) == 0
    assert not b.service.client.exists("held")


@on_each
@pytest.mark.parametrize("next_role", [Role.DETACHED, Role.REPLICA, Role.UNTOUCHED])
def test_held_clients_stay_until_there_is_somewhere_to_go(sandbox, server, next_role):
    a, b = replicate(*start(sandbox, server, "ab"))
    a.order(Role.QUIESCED, replicas=[b], acks=1)
    writer = connect(a, b"SET held 1\r\n")
    wait_until(lambda: a.service.client.info("clients")["blocked_clients"] == 1)
    a.order(Role.DETACHED, hold_clients=1)
    b.order(Role.PRIMARY, replicas=[a], acks=1)
    assert not a.service.is_primary() and not select.select([writer], [], [], 0)[0]

    a.order(next_role, b)
    assert writer.recv(99) == b""
    assert not a.service.client.exists("held")


@pytest.mark.parametrize("ending", ["attached", "backlog", "floor"])
def test_a_new_primary_takes_unconfirmed_writes_while_its_replicas_connect(sandbox, ending):
    shard = {"min_replicas_to_write": int(ending == "floor")}
    a, b = replicate(*start(sandbox, Redis, "ab", shard, node_timeout="60s"))
    b.order(Role.DETACHED)
    a.order(Role.DETACHED)
    a.order(Role.PRIMARY, replicas=[b], acks=1)
    wait_until(a.service.info)
    assert refuses_writes(a) == (ending == "floor")
    if ending == "attached":
        assert not confirmed(a, "early")
        b.order(Role.REPLICA, a)
        wait_until(
            lambda: a.service.client.config_get("min-replicas-to-write")["min-replicas-to-write"] == "1"
        )
    elif ending == "backlog":
        a.service.client.set("large", bytes(300_000))
        wait_until(lambda: refuses_writes(a))


def test_a_new_sidecar_resumes_the_writes_that_the_last_one_held(sandbox):
    (a,) = replicate(*start(sandbox), acks=0)
    run_id = a.order(Role.QUIESCED).run_id
    writer = connect(a, b"SET held 1\r\n")
    a.process.kill()
    a = Driver(a.member)
    assert a.sees(state=State.UP).run_id == run_id
    a.order(Role.PRIMARY)
    assert writer.recv(99) == b"+OK\r\n"


@on_each
def test_a_donor_is_copied_and_takes_no_write(sandbox, server):
    a, b, c = replicate(*start(sandbox, server, "abc"))
    c.order(Role.DETACHED)
    assert confirmed(a, "missed", timeout_ms=0)
    final = b.order(Role.DETACHED)
    donor = b.order(Role.DONOR, replicas=[c])
    assert (donor.role, donor.parent, donor.fork) == (Role.DONOR, final.history, final.offset)
    c.order(Role.REPLICA, b)
    wait_until(lambda: c.service.client.exists("missed"))
    assert refuses_writes(b)


@on_each
def test_only_the_guards_replicas_confirm_a_write(sandbox, server):
    a, b, stranger = start(sandbox, server, "abc")
    replicate(a, b)
    stranger.service.follow(a.service)
    a.sees(problem="did not admit")
    a.order(Role.PRIMARY, acks=0)
    b.sees(linked=False)
    assert not confirmed(a, "alone", timeout_ms=300)
    wait_until(lambda: stranger.service.client.exists("alone"), ignore=redis.RedisError)
    assert not b.service.client.exists("alone")


@on_each
def test_backups_still_work(sandbox, server):
    (a,) = replicate(*start(sandbox, server), acks=0)
    a.service.client.set("key", "worth keeping")
    run(
        server.executable.removesuffix("server") + "cli",
        "-p",
        a.service.port,
        "--rdb",
        sandbox.path / "backup.rdb",
    )
    assert b"worth keeping" in (sandbox.path / "backup.rdb").read_bytes()


def with_files(server, save):
    class WithFiles(server):
        def arguments(self):
            for name in ("redis.conf", "users.acl"):
                (self.directory / name).touch()
            users = ["--aclfile", self.directory / "users.acl"] if save == "ACL SAVE" else []
            return [self.directory / "redis.conf", *super().arguments(), *users]

    return WithFiles


@on_each
@pytest.mark.parametrize("save", ["CONFIG REWRITE", "ACL SAVE"])
def test_no_replica_copies_a_restarted_primary_whose_users_were_saved(sandbox, server, save):
    a, b = replicate(*start(sandbox, with_files(server, save), "ab"))
    before = a.seen
    a.service.client.execute_command(*save.split())
    saved = a.service.directory / ("users.acl" if save == "ACL SAVE" else "redis.conf")
    wait_until(lambda: any("hearsay-" in line and " off " in line for line in saved.read_text().splitlines()))
    assert confirmed(a, "later", timeout_ms=0)
    a.service.kill()
    a.service.wipe()
    a.service.start()
    assert a.sees(state=State.UP, blank=True, obeyed=0, home=before.home).run_id != before.run_id
    assert refuses_to_sync(b)


@on_each
@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_primary_that_restarts_from_a_rewritten_file_takes_no_write(sandbox, server, names):
    a, *_ = replicate(*start(sandbox, with_files(server, "CONFIG REWRITE"), names), acks=0)
    a.service.client.config_rewrite()
    wait_until(lambda: "min-replicas-to-write 1" in (a.service.directory / "redis.conf").read_text())
    assert not refuses_writes(a)
    a.service.kill()
    a.sees(state=State.DOWN)
    a.service.start()
    assert refuses_writes(a)
    a.sees(state=State.UP)
    a.order(Role.PRIMARY)
    assert not refuses_writes(a)


def test_a_file_that_was_rewritten_before_hearsay_came_is_left_alone(sandbox):
    class Rewritten(with_files(Redis, "CONFIG REWRITE")):
        def start(self):
            super().start().client.config_rewrite()

    (a,) = start(sandbox, Rewritten)
    replicate(a, acks=0)
    a.order(Role.DETACHED)
    assert wait_until(lambda: a.service.info("commandstats"))["cmdstat_config|rewrite"]["calls"] == 1


def test_a_replica_that_restarts_from_a_rewritten_file_stays_away(sandbox):
    a, b = replicate(*start(sandbox, with_files(Redis, "CONFIG REWRITE"), "ab"))
    b.service.client.config_rewrite()
    wait_until(lambda: 'masterauth "disabled"' in (b.service.directory / "redis.conf").read_text())
    assert confirmed(a, "later", timeout_ms=0)
    b.service.kill()
    b.service.start()
    b.service.process.wait_for_log("Unable to AUTH")


def test_an_order_for_another_run_or_a_lapsed_lease_opens_nothing(sandbox):
    (a,) = start(sandbox)
    a.sees(state=State.UP)
    a.order(Role.DETACHED)
    for fields in ({"run_id": 1}, {"lease_ms": 0}):
        serial = a.send(Role.PRIMARY, **fields)
        holds_for(0.1, lambda: not a.service.is_primary() and a.seen.obeyed != serial)  # noqa: B023
    assert a.order(Role.PRIMARY, serial=serial).role == Role.PRIMARY


def test_a_frozen_server_wakes_up_to_its_fence(sandbox):
    (a,) = start(sandbox, shard={"service_timeout": "300ms"})
    a.sees(state=State.UP)
    a.order(Role.DETACHED)
    a.service.freeze()
    a.send(Role.PRIMARY)
    serial = a.send(Role.DETACHED)
    a.sees(state=State.UNREACHABLE, obeyed=0, problem="does not answer")
    a.service.thaw()
    a.sees(state=State.UP, role=Role.DETACHED, obeyed=serial)
    assert all(seen.state != State.DOWN for seen in a.history)


def test_a_server_at_its_memory_limit_is_fenced_and_promoted(sandbox):
    (a,) = start(sandbox, maxmemory=1)
    a.sees(state=State.UP)
    assert a.order(Role.DETACHED).role == Role.DETACHED
    assert a.order(Role.PRIMARY).role == Role.PRIMARY


def test_an_exit_is_seen_though_a_child_holds_the_connection_open(sandbox):
    (a,) = start(sandbox, rdb_key_save_delay=60_000_000)
    a.sees(state=State.UP)
    a.service.client.set("key", "value")
    a.service.client.bgsave()
    (child,) = psutil.Process(a.service.process.pid).children()
    sandbox.defer(child.kill)
    os.kill(a.service.process.pid, signal.SIGKILL)
    a.sees(state=State.DOWN)


def test_a_killed_connection_is_no_exit_and_meddling_is_undone(sandbox):
    (a,) = start(sandbox)
    a.sees(state=State.UP)
    a.order(Role.DETACHED)
    wait_until(a.service.info)
    a.service.client.client_kill_filter(_type="normal")
    a.service.client.execute_command("REPLICAOF", "NO", "ONE")
    wait_until(lambda: a.service.info().get("role") == "slave")
    assert {seen.state for seen in a.history} <= {State.UNKNOWN, State.UP}


SLOW_LOAD = {"key_load_delay": 20_000, "loading_process_events_interval_bytes": 1024}


def fill(driver):
    driver.service.client.mset({number: os.urandom(2000) for number in range(30)})


def test_a_full_copy_shows_the_old_position_then_none_then_the_new(sandbox):
    a, b = start(sandbox, Redis, "ab", rdb_key_save_delay=10_000, **STOCK_COPY, **SLOW_LOAD)
    fill(a)
    before = b.sees(state=State.UP, blank=True)
    replicate(a, b)
    stages = [(seen.state, seen.history) for seen in b.history if seen.run_id == before.run_id]
    assert [stage for stage, _ in itertools.groupby(stages)] == [
        (State.UP, before.history),
        (State.BUSY, 0),
        (State.UP, a.sees(blank=False).history),
    ]
    assert any("full copy" in seen.problem for seen in b.history)


def send_unreadable_copy(replica, primary):
    """Stands in for the primary, as a server too new for the replica to read its copy."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Redis serves nobody, its driver included, while it waits for an answer in this handshake.
        replica.send(Role.REPLICA, primary.as_peer() | {"address": f"127.0.0.1:{listener.getsockname()[1]}"})
        link = listener.accept()[0]
    with link, link.makefile("rb") as lines:
        while b"PSYNC" not in (line := lines.readline()):
            assert line, "the replica hung up"
            link.sendall(b"+OK\r\n" if line.strip() in (b"PING", b"AUTH", b"REPLCONF") else b"")
        link.sendall(b"+FULLRESYNC %s 1\r\n$9\r\nREDIS9999" % (b"f" * 40))
        return replica.sees(state=State.UP, problem="full copy failed", history=0, offset=0)


@on_each
@pytest.mark.parametrize("appendonly", ["no", "yes"])
def test_a_full_copy_that_fails_leaves_no_position_and_ends_the_run(sandbox, server, appendonly):
    options = {"repl_diskless_load": "disabled", "appendonly": appendonly}
    a, b = replicate(*start(sandbox, server, "ab", **options))
    before = b.order(Role.DETACHED)
    after = send_unreadable_copy(b, a)
    assert after.run_id != before.run_id
    assert after.blank == (server is not Valkey)  # which reads the header before it drops its keys
    assert b.service.info()["master_repl_offset"] == before.offset > 0

    b.service.client.config_set("appendonly", "no")
    b.service.client.config_set("appendonly", "yes")
    assert b.order(Role.DETACHED).run_id == after.run_id


def test_the_copy_after_a_failed_one_is_part_of_the_same_run(sandbox):
    a, b = replicate(*start(sandbox, Redis, "ab", repl_diskless_load="disabled", **SLOW_LOAD))
    fill(a)
    b.order(Role.DETACHED)
    after = send_unreadable_copy(b, a)
    first = len(b.history)
    b.order(Role.REPLICA, a)
    b.sees(linked=True, blank=False)
    assert {seen.run_id for seen in b.history[first:] if seen.state == State.BUSY} == {after.run_id}


@on_each
def test_a_start_from_an_append_only_file_is_no_failed_copy(sandbox, server):
    (a,) = replicate(*start(sandbox, server, appendonly="yes", **START_FENCED), acks=0)
    for key in "abc":
        a.service.client.set(key, "value")
    a.service.client.shutdown()
    a.sees(state=State.DOWN)
    a.service.start()
    restarted = a.sees(state=State.UP, blank=False)
    assert not restarted.problem
    assert a.order(Role.PRIMARY).run_id == restarted.run_id


@on_each
def test_writes_that_no_offset_counts_still_set_a_primary_apart_from_its_snapshot(sandbox, server):
    _, b = replicate(*start(sandbox, server, "ab", **START_FENCED))
    saved = b.order(Role.DETACHED)
    b.service.client.save()
    b.service.kill()
    b.sees(state=State.DOWN)
    b.service.start()
    b.sees(state=State.UP, history=saved.history, offset=saved.offset)
    b.order(Role.PRIMARY)
    b.service.client.set("uncounted", "value")
    assert b.service.info()["master_repl_offset"] == saved.offset
    final = b.order(Role.DETACHED)
    assert final.parent == saved.history and final.offset > final.fork == saved.offset


@on_each
def test_a_server_with_only_functions_is_not_blank(sandbox, server):
    (a,) = start(sandbox, server)
    a.sees(state=State.UP, blank=True)
    library = "#!lua name=library\nredis.register_function('one', function() return 1 end)"
    a.service.client.function_load(library)
    a.sees(state=State.UP, blank=False)
    a.service.client.function_flush()
    a.sees(state=State.UP, blank=True)


def test_a_primary_that_is_still_loading_never_takes_a_write(sandbox):
    (a,) = start(sandbox, **SLOW_LOAD)
    fill(a)
    a.service.client.save()
    a.service.kill()
    a.service.start(wait=False)
    a.sees(state=State.BUSY)
    serial = a.send(Role.DETACHED)
    wait_until(
        lambda: a.service.client.config_get("min-replicas-to-write") != {"min-replicas-to-write": "0"},
        ignore=redis.ConnectionError,
    )
    a.sees(obeyed=serial, role=Role.DETACHED, blank=False)
    a.order(Role.PRIMARY)
    wait_until(lambda: a.service.client.set("key", "value"), ignore=redis.ConnectionError)


USER = ["sidecar", "on", ">secret", "+info", "+replicaof", "+config", "+client", "+acl"]


@on_each
def test_an_acl_user_needs_only_the_documented_rights(sandbox, server):
    login = {"user": "sidecar", "password": "secret"}
    a, b = replicate(*start(sandbox, server, "ab", login, user=USER, requirepass="another"))
    assert a.order(Role.QUIESCED, replicas=[b], acks=1) and a.order(Role.DETACHED)


@pytest.mark.parametrize(
    ("shard", "options", "cause"),
    [
        ({"password": "mistaken"}, {"requirepass": "secret"}, "wrong password"),
        ({}, {"requirepass": "secret"}, "needs a password"),
        ({"user": "sidecar", "password": "secret"}, {"user": [*USER, "-client|kill"]}, "client|kill"),
        ({}, {"rename_command": ["REPLICAOF", "OTHER"]}, "REPLICAOF"),
        ({"password": "mistaken"}, {"rename_command": ["AUTH", "OTHER"]}, "AUTH failed"),
        ({}, {"cluster_enabled": "yes", "cluster_port": "free"}, "cluster or Sentinel mode"),
    ],
)
def test_a_server_that_refuses_us_is_unreachable_with_the_cause(sandbox, shard, options, cause):
    options = {key: sandbox.port() if value == "free" else value for key, value in options.items()}
    (a,) = start(sandbox, Redis, "a", shard, **options)
    assert "mistaken" not in a.sees(state=State.UNREACHABLE, problem=cause).problem


@on_each
def test_protected_mode_is_named_whether_or_not_it_shuts_out_the_sidecar(sandbox, server):
    sandbox.enter_network()
    (a,) = replicate(*start(sandbox, server), acks=0)
    a.service.client.config_set("protected-mode", "yes")
    a.sees(state=State.UP, problem="set protected-mode no")
    a.service.client.client_kill_filter(_type="normal")
    a.sees(state=State.UNREACHABLE, problem="set protected-mode no")
    assert State.DOWN not in {seen.state for seen in a.history}


class BehindTls(Redis):
    """The tests keep a plain port, which Hearsay does not know of."""

    def __init__(self, sandbox, name, **options):
        super().__init__(sandbox, name, tls_port=sandbox.port(), **options)

    def member_settings(self):
        return {"service": f"{self.host.ip}:{self.options['tls_port']}"}


def start_with_tls(sandbox, names, **changes):
    authority = Authority(sandbox.path)
    own = authority.issue("server")
    tls = {"ca_file": str(authority.cert), "cert_file": str(own.cert), "key_file": str(own.key)} | changes
    shard = {"tls": {key: value for key, value in tls.items() if value}, "service_timeout": "300ms"}
    files = {"tls_ca_cert_file": authority.cert, "tls_cert_file": own.cert, "tls_key_file": own.key}
    return start(sandbox, BehindTls, names, shard, **files)


def test_tls_reaches_the_server_and_carries_replication(sandbox):
    a, b = replicate(*start_with_tls(sandbox, "ab"))
    assert b.service.info()["master_port"] == a.service.options["tls_port"]
    a.service.kill()
    a.sees(state=State.DOWN)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"server_name": "elsewhere.test"}, "hostname mismatch"),
        ({"ca_file": None}, "certificate is not accepted"),
        ({"cert_file": None, "key_file": None}, "tls settings"),
    ],
)
def test_a_tls_failure_names_its_cause(sandbox, changes, cause):
    (a,) = start_with_tls(sandbox, "a", **changes)
    a.sees(state=State.UNREACHABLE, problem=cause)
