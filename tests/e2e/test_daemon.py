"""hearsayd as a process: start, state, signals and logs."""

import fcntl
import json
import os
import resource
import signal
import socket
from pathlib import Path

import pytest

from harness import BIN, Cluster, holds_for, run, wait_until


@pytest.fixture
def lone(sandbox):
    """A member of a cluster of one, not started."""
    cluster = Cluster(sandbox, "a", shard=None)
    cluster.write_config()
    return cluster["a"]


def refusal(member):
    """What it says when it does not start."""
    member.cluster.write_config()
    return run(BIN / "hearsayd", "--config", member.config_path, "--name", member.name, status=1).stderr


def problems(member):
    return "\n".join(member.rpc.GetStatus().problems)


def reload(member, **changes):
    member.cluster.write_config(**changes)
    member.process.send_signal(signal.SIGHUP)


def test_options():
    assert run(BIN / "hearsayd", "--version").stdout.startswith("hearsayd ")
    assert "--config FILE" in run(BIN / "hearsayd", "--help").stdout
    assert "--name is missing" in run(BIN / "hearsayd", "--config", "x", status=2).stderr
    assert "--colour" in run(BIN / "hearsayd", "--colour", status=2).stderr


def test_a_wrong_file_starts_nothing(lone):
    lone.cluster.config["node_timout"] = "1s"
    assert "cluster.yaml:8:1: unknown key" in refusal(lone)
    assert not Path(lone.entry["data_dir"]).exists()


@pytest.mark.parametrize(("key", "offset"), [("bus", 0), ("bus", 1), ("grpc", 0)])
def test_a_taken_port_is_named(lone, key, offset):
    port = int(lone.entry[key].rpartition(":")[2]) + offset
    with socket.create_server(("127.0.0.1", port)):
        assert f"127.0.0.1:{port}: it is already in use" in refusal(lone)


def test_a_data_directory_has_one_owner(lone):
    lone.start()
    assert f"in use by another hearsayd (process {lone.process.pid})" in refusal(lone)
    lone.stop()
    lone.cluster.config["cluster"] = "other"
    assert 'belongs to the member "a" of the cluster "test"' in refusal(lone)


@pytest.mark.parametrize("size", [0, 100])
def test_a_damaged_state_is_refused_and_kept(lone, size):
    lone.start().stop()
    state = Path(lone.entry["data_dir"]) / "state.db"
    os.truncate(state, size)
    before = state.read_bytes()
    assert f"{state} is damaged" in refusal(lone)
    assert state.read_bytes() == before


def test_only_the_threads_of_nng_are_scheduled_as_batch_work(lone):
    lone.start()
    assert not problems(lone)
    threads = Path(f"/proc/{lone.process.pid}/task").iterdir()
    policies = {
        (each / "comm").read_text().strip(): os.sched_getscheduler(int(each.name)) for each in threads
    }
    assert policies["hearsayd"] == policies["store"] == os.SCHED_OTHER
    assert {policy for name, policy in policies.items() if name.startswith("nng:")} == {os.SCHED_BATCH}


def test_identity_and_history_outlast_a_restart(lone):
    lone.cluster.start()
    before, events = lone.members()["a"], list(lone.rpc.ListEvents().events)
    lone.stop()
    lone.start()
    after, later = lone.members()["a"], list(lone.rpc.ListEvents().events)
    assert (after.id, after.generation) == (before.id, before.generation + 1)
    assert later[: len(events)] == events and len(later) > len(events)
    assert [event.sequence for event in later] == list(range(1, len(later) + 1))
    assert all(path.stat().st_mode & 0o077 == 0 for path in Path(lone.entry["data_dir"]).iterdir())


def test_a_full_disk_means_no_vote_until_there_is_room(cluster):
    primary, replicas = cluster.primary(), cluster.replicas()
    for member in replicas:
        member.process.usage().rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    primary.service.kill()

    def failures():
        events = [event for member in replicas for event in member.rpc.ListEvents().events]
        return [event for event in events if event.kind == "store_failed"]

    assert "state.db" in str(wait_until(failures)[0])
    holds_for(0.5, lambda: primary.sees().primary in ("", primary.name))
    for member in replicas:
        member.process.usage().rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    cluster.primary(not_on=primary)


def test_reload_takes_local_settings_and_a_bad_file_changes_nothing(lone):
    lone.cluster.start()
    reload(lone, members={"a": {"zone": "north"}}, log={"format": "json"})
    wait_until(lambda: lone.members()["a"].zone == "north")
    lone.process.wait_for_log('"message":"reloaded')
    assert json.loads(lone.process.log.splitlines()[-1]).keys() >= {"time", "level", "message"}

    reload(lone, members={"a": {"zone": "south"}}, detector="psychic")
    wait_until(lambda: "the reload failed" in problems(lone) and "psychic" in problems(lone))
    reload(lone, members={"a": {"data_dir": "elsewhere"}}, detector=None)
    wait_until(lambda: "`data_dir` needs a restart" in problems(lone))
    assert lone.members()["a"].zone == "north"

    reload(lone, members={"a": {"data_dir": str(lone.directory / "data")}})
    wait_until(lambda: lone.members()["a"].zone == "south")
    assert "reload" not in problems(lone)


def test_a_file_that_differs_is_a_problem_until_it_is_applied(lone):
    lone.cluster.start()
    reload(lone, node_timeout="2s")
    wait_until(lambda: "it has 2s for node_timeout, not 1s" in problems(lone))
    lone.hearsay("config", "apply", lone.config_path)
    wait_until(lambda: "differs" not in problems(lone))


def test_a_service_manager_is_told(lone):
    path = str(lone.directory / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path)
        manager.settimeout(30)
        lone.start(wait=False, env={"NOTIFY_SOCKET": path})
        assert manager.recv(100) == b"READY=1"
        assert "a" in lone.members()
        reload(lone)
        assert manager.recv(100).startswith(b"RELOADING=1\nMONOTONIC_USEC=")
        assert manager.recv(100) == b"READY=1"
        assert lone.process.stop(signal.SIGINT) == 0
        assert manager.recv(100) == b"STOPPING=1"


def test_a_log_that_nobody_reads_blocks_nothing(lone):
    unread, log = os.pipe()
    os.write(log, bytes(fcntl.fcntl(log, fcntl.F_GETPIPE_SZ)))
    lone.start(stderr=log)
    reload(lone, members={"a": {"zone": "north"}})
    wait_until(lambda: lone.members()["a"].zone == "north")
    lone.stop()
    os.close(unread)
    os.close(log)


def test_a_member_that_leaves_exits(sandbox):
    cluster = Cluster(sandbox, "ab", shard=None, voters=["a"]).start()
    cluster["b"].rpc.Leave()
    assert cluster["b"].process.wait() == 0


def test_the_role_hook_hears_each_change(sandbox):
    hook = 'echo "$HEARSAY_ROLE $HEARSAY_EPOCH $HEARSAY_PRIMARY" >> $HEARSAY_MEMBER.roles'
    cluster = Cluster(sandbox, shards={"cache": {"hooks": {"on_role_change": hook}}}).start()

    def last_told(member):
        return (sandbox.path / f"{member.name}.roles").read_text().splitlines()[-1].split()

    def all_are_told(primary):
        assert last_told(primary)[:2] == ["primary", str(primary.sees().epoch)]
        return all(last_told(other)[::2] == ["replica", primary.name] for other in cluster.others(primary))

    old, new = cluster.primary(), cluster.replicas()[0]
    wait_until(lambda: all_are_told(old), ignore=(OSError, IndexError))
    old.rpc.Switchover(shard="cache", to=new.name)
    wait_until(lambda: all_are_told(new))
    new.service.kill()
    wait_until(lambda: last_told(new)[0] == "detached")


def test_a_failed_hook_is_a_problem_and_a_second_signal_does_not_wait_for_one(sandbox):
    hooks = {"on_role_change": ["cat", "gate"], "timeout": "60s"}
    member = Cluster(sandbox, "a", shards={"cache": {"hooks": hooks}}).start()["a"]
    wait_until(lambda: "on_role_change hook exited with status 1" in problems(member))
    member.stop()

    os.mkfifo(sandbox.path / "gate")
    member.start()
    with open(sandbox.path / "gate", "w"):  # opens once the hook reads, and holds it there
        member.process.send_signal(signal.SIGTERM)
        member.process.wait_for_log("a second signal")
        assert member.process.stop() == 128 + signal.SIGTERM


def test_a_newcomer_learns_its_driver_from_the_cluster(cluster):
    newcomer = cluster.add("d", "cache")
    newcomer.config_path = cluster.sandbox.path / "d.yaml"
    own = {"members": {"d": newcomer.entry}, "seeds": [cluster["a"].entry["bus"]]}
    newcomer.config_path.write_text(json.dumps(own | {"cluster": "test", "key_file": "cluster.key"}))
    newcomer.start_host()
    cluster.wait_until_healthy()
    assert not problems(newcomer)
