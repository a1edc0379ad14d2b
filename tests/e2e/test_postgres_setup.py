"""The postgres driver and the ways in which people set PostgreSQL up, right and wrong."""

import shutil
import signal

import psutil
import psycopg2
import pytest

from harness import Authority, wait_until
from harness.driver import Role, State
from harness.postgres_drivers import drivers, lead, start_drivers
from harness.postgres_server import PASSWORD, USER, postgres_cluster, run_as_owner


def contents(directory):
    return {path: path.read_bytes() for path in directory.glob("*") if path.is_file()}


def give_to_owner(*paths):
    for path in paths if USER else ():
        shutil.chown(path, USER)


def test_an_empty_pgdata_becomes_a_database_that_wants_its_password(sandbox):
    a, b = drivers(sandbox, "ab", seeded="")
    assert a.seen.blank and b.seen.blank
    run = a.seen.run_id
    lead(a, b)
    assert a.seen.run_id == run and not a.seen.blank and not a.seen.problem
    for server in (a.service, b.service):
        psycopg2.connect(**server.address_options(), user="postgres", password=PASSWORD).close()
        with pytest.raises(psycopg2.OperationalError, match="password"):
            psycopg2.connect(**server.address_options(), user="postgres")

    # The password is in no command line, setting or log.
    for driver in (a, b):
        texts = [" ".join(psutil.Process(driver.service.process.pid).cmdline()), driver.process.log]
        texts += [(driver.service.pgdata / "postgresql.auto.conf").read_text(), driver.service.process.log]
        assert not any("secret" in text for text in texts)


def test_no_database_is_made_without_a_password(sandbox):
    (a,) = drivers(sandbox, "a", seeded="", shards={"db": {"password": None}})
    a.send(Role.PRIMARY)
    a.sees(problem="password_file, or run initdb", blank=True, obeyed=0)
    assert not a.service.pgdata.exists()


def test_tls_is_verified_on_every_connection(sandbox):
    authority = Authority(sandbox.directory("tls"))
    server = authority.issue("db", hosts=["db.test"])
    give_to_owner(server.key)
    options = {"ssl": "on", "ssl_cert_file": server.cert, "ssl_key_file": server.key}
    tls = {"ca_file": str(authority.cert), "server_name": "db.test"}
    a, b = drivers(sandbox, "ab", seeded="a", options=options, shards={"db": {"tls": tls}})
    lead(a, b)
    a.service.write("over TLS")
    assert a.service.sql("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_replication USING (pid)") == [(True,)]
    assert "verify-full" in b.service.ask("SHOW primary_conninfo")

    a.process.stop(signal.SIGKILL)
    a.member.cluster.config["shards"]["db"]["tls"]["server_name"] = "other.test"
    start_drivers(a.member.cluster)[0].sees(state=State.UNREACHABLE, problem="does not match host name")


@pytest.mark.parametrize(
    ("shard", "problem"),
    [
        ({"password": "wrong"}, "password authentication failed"),
        ({"user": "writer"}, 'ALTER ROLE "writer" SUPERUSER'),
        ({"database": "nowhere"}, 'database "nowhere" does not exist'),
    ],
)
def test_a_server_that_refuses_us_is_named_and_untouched(sandbox, shard, problem):
    cluster = postgres_cluster(sandbox, "a", shards={"db": shard}).start_services()
    before = contents(cluster["a"].service.pgdata)
    (a,) = start_drivers(cluster)
    a.sees(state=State.UNREACHABLE, problem=problem)
    assert contents(a.service.pgdata) == before


def test_a_wrong_pgdata_is_not_taken_for_a_stopped_server(sandbox):
    cluster = postgres_cluster(sandbox, "a")
    wrong = cluster["a"].service.directory / "elsewhere"
    cluster["a"].entry["pgdata"] = str(wrong)
    (a,) = start_drivers(cluster)
    a.sees(state=State.UNREACHABLE, problem="none runs in pgdata")
    assert not wrong.exists()


def test_a_directory_with_other_files_is_not_blank(sandbox):
    cluster = postgres_cluster(sandbox, "a", seeded="")
    pgdata = cluster["a"].service.pgdata
    cluster.write_config()
    cluster["a"].service.start = lambda: None
    run_as_owner("mkdir", "-p", pgdata / "photos")
    (a,) = start_drivers(cluster)
    a.sees(state=State.DOWN, blank=False, problem='it has "photos"')


def test_a_standby_of_another_database_is_left_as_it_is(sandbox):
    cluster = postgres_cluster(sandbox, "ab", seeded="a")
    cluster["b"].service.seed(standby_of=cluster["a"].service, database="other")
    a, b = start_drivers(cluster)
    a.sees(state=State.UP)
    b.sees(state=State.UP)
    lead(a)
    before = contents(b.service.pgdata)
    b.send(Role.REPLICA, a)
    b.sees(problem="this is another database", linked=False, obeyed=0)
    assert contents(b.service.pgdata) == before


def test_a_standby_keeps_its_own_link_while_ours_is_refused(sandbox):
    a, b = drivers(sandbox, "ab")
    b.sees(linked=True)
    rules = a.service.pgdata / "pg_hba.conf"
    rules.write_text(rules.read_text().replace("host replication", "#"))
    lead(a)
    b.send(Role.REPLICA, a)
    b.sees(problem="no pg_hba.conf entry for replication", obeyed=0)
    a.service.write("still copied")
    wait_until(lambda: b.service.stored() == {"still copied"})


def test_a_command_line_that_overrides_the_guard_is_named(sandbox):
    cluster = postgres_cluster(sandbox, "a")
    cluster["a"].service.start("-c", "synchronous_standby_names=*")
    (a,) = start_drivers(cluster)
    a.sees(state=State.UP)
    a.send(Role.PRIMARY)
    a.sees(problem="does not take our synchronous_standby_names", obeyed=0)


def test_a_default_of_serializable_does_not_blind_us_on_a_standby(sandbox):
    cluster = postgres_cluster(sandbox, "ab").start_services()
    for member in cluster:
        member.service.configure(default_transaction_isolation="serializable")
        member.service.sql("SELECT pg_reload_conf()")
        member.service.start = lambda: None
    a, b = start_drivers(cluster)
    a.sees(state=State.UP)
    b.sees(state=State.UP)
    lead(a, b)


@pytest.mark.parametrize("ours", ["on", "local"])
def test_a_setting_of_our_role_does_not_hide_that_other_commits_skip_standbys(sandbox, ours):
    cluster = postgres_cluster(sandbox, "a", options={"synchronous_commit": "off"}).start_services()
    cluster["a"].service.sql(f"ALTER ROLE postgres SET synchronous_commit = {ours}")
    cluster["a"].service.start = lambda: None
    (a,) = start_drivers(cluster)
    a.sees(state=State.UP)
    lead(a)
    assert a.service.ask("SHOW synchronous_commit") == "on"


def test_a_lock_file_that_names_one_of_our_threads_is_stale(sandbox):
    sockets = sandbox.directory("sockets", USER)
    (a,) = drivers(sandbox, "a", options={"unix_socket_directories": sockets})
    a.service.kill()
    a.sees(state=State.DOWN)
    thread = psutil.Process(a.process.pid).threads()[-1].id
    for lock in (a.service.pgdata / "postmaster.pid", sockets / f".s.PGSQL.{a.service.port}.lock"):
        lock.write_text(f"{thread}\n" + lock.read_text().partition("\n")[2])
    a.send(Role.DETACHED)
    a.sees(state=State.UP)


def test_a_restart_keeps_the_command_line_and_a_configuration_outside_pgdata(sandbox):
    cluster = postgres_cluster(sandbox, "a")
    server = cluster["a"].service
    outside = (server.pgdata / "postgresql.conf").rename(server.directory / "postgresql.conf")
    server.start("-c", f"config_file={outside}", "-c", "cluster_name=two words")
    (a,) = start_drivers(cluster)
    a.sees(state=State.UP)
    for _ in range(2):
        a.order(Role.DETACHED)
        a.sees(state=State.UP)
        lead(a)
    assert server.ask("SHOW cluster_name") == "two words"


def test_a_clone_uses_the_configuration_that_config_file_names(sandbox):
    cluster = postgres_cluster(sandbox, "ab", seeded="a")
    outside = cluster["b"].service.directory / "outside.conf"
    shutil.copy(cluster["a"].service.pgdata / "postgresql.conf", outside)
    outside.chmod(0o644)
    with open(outside, "a") as conf:
        conf.write(
            f"port = {cluster['b'].service.port}\nhba_file = '{cluster['a'].service.pgdata}/pg_hba.conf'\n"
        )
    cluster["b"].entry["config_file"] = str(outside)
    a, b = start_drivers(cluster)
    a.sees(state=State.UP)
    b.sees(state=State.UP)
    lead(a, b)
    assert b.service.ask("SHOW config_file") == str(outside)


def test_a_rewind_that_was_cut_short_is_never_started(sandbox):
    cluster = postgres_cluster(sandbox, "a")
    cluster["a"].service.start = lambda: None
    run_as_owner("touch", f"{cluster['a'].entry['data_dir']}/postgres.rewinding")
    (a,) = start_drivers(cluster)
    a.sees(state=State.DOWN)
    assert "pg_rewind was cut short" in a.order(Role.DETACHED).problem
    assert not a.service.process.running


def test_a_server_that_cannot_start_says_why(sandbox):
    (a,) = drivers(sandbox, "a")
    a.service.configure(shared_buffers="plenty")
    a.send(Role.DETACHED)
    a.sees(state=State.DOWN, problem="did not start: FATAL:  configuration file")


def test_a_slot_gives_up_its_wal_before_the_disk_is_full(sandbox):
    bounds = {"max_slot_wal_keep_size": "16MB", "wal_keep_size": "1MB"}
    a, b = drivers(sandbox, "ab", options=bounds)
    lead(a, b)
    b.order(Role.DETACHED)
    a.order(Role.PRIMARY, replicas=[b])
    for _ in range(4):
        a.service.sql("INSERT INTO writes VALUES ('filler'); SELECT pg_switch_wal()")
    a.service.sql("CHECKPOINT")
    assert a.service.ask("SELECT count(*) FROM pg_ls_waldir() WHERE name = '000000010000000000000001'") == 0
    b.send(Role.REPLICA, a)
    assert "mv -T" in b.sees(problem="the WAL that it needs may be gone", linked=False).problem
