"""Membership on real daemons with no shard."""

import copy
import shutil
import signal

import grpc
import pytest
import yaml

from harness import Cluster, api, holds_for, wait_until
from harness.process import signal_all

NAMES = "abcdefgh"


def crowd(sandbox, names=NAMES, **settings):
    return Cluster(sandbox, names, shard=None, voters=list(names[:3]), **settings)


def all_show(viewers, name, **fields):
    def shown():
        for viewer in viewers:
            seen = viewer.members().get(name)
            assert seen and all(getattr(seen, key) == value for key, value in fields.items()), (viewer, seen)
        return True

    wait_until(shown, f"{name} with {fields}", ignore=grpc.RpcError)


def stranger(cluster, name, /, called, **changes):
    """A daemon with a file of its own, which holds its entry and one seed."""
    member = cluster.add(name)
    del cluster.members[name], cluster.config["members"][name]
    config = copy.deepcopy(cluster.config) | {"seeds": [cluster["a"].entry["bus"]]} | changes
    config["members"] = {called: member.entry}
    config.pop("voters", None)
    member.name = called
    member.config_path = cluster.sandbox.path / f"{name}.yaml"
    member.config_path.write_text(yaml.safe_dump(config))
    return member.start()


@pytest.mark.parametrize(("mode", "detector"), [("push-pull", "timeout"), ("sample", "phi")])
def test_all_learn_of_a_kill_a_freeze_a_planned_stop_and_each_return(sandbox, mode, detector):
    cluster = crowd(sandbox, detector=detector, gossip={"mode": mode}).start()
    killed, frozen, stopped = cluster["a"], cluster["e"], cluster["h"]
    rest = cluster.others(killed, frozen, stopped)
    generation = killed.members()["a"].generation
    stopped.stop()
    killed.kill()
    frozen.freeze()
    all_show(rest, "a", health=api.HEALTH_FAIL)
    all_show(rest, "e", health=api.HEALTH_FAIL)
    all_show(rest, "h", status=api.MEMBER_STATUS_HIBERNATING)
    frozen.thaw()
    cluster.start()
    all_show(cluster, "a", generation=generation + 1)
    all_show(cluster, "h", status=api.MEMBER_STATUS_NORMAL)
    assert any(member.phi > 0 for member in rest[0].members().values())


def test_stalled_members_accuse_nobody(sandbox):
    cluster = crowd(sandbox, node_timeout="2s").start()
    stalled = [cluster["a"], cluster["f"]]
    healthy = cluster.others(*stalled)
    signal_all([member.process for member in stalled], signal.SIGSTOP)
    for member in stalled:
        all_show(healthy, member.name, health=api.HEALTH_FAIL)
    signal_all([member.process for member in stalled], signal.SIGCONT)
    cluster.wait_until_healthy()
    logs = "".join(member.process.log for member in cluster)
    assert "a has failed" in logs
    assert not [member for member in healthy if f" {member.name} has failed" in logs]


def test_a_partition_heals_unaided(sandbox):
    network = sandbox.enter_network()
    cluster = crowd(sandbox).start()
    minority = [cluster[name] for name in "cgh"]
    majority = cluster.others(*minority)
    network.cut([member.host for member in minority], [member.host for member in majority])
    for member in minority:
        all_show(majority, member.name, health=api.HEALTH_FAIL)
    cluster["g"].rpc.SetTags(tags={"side": "small"})
    cluster["d"].rpc.SetTags(tags={"side": "large"})
    assert all(cluster["g"].members()[member.name].health != api.HEALTH_FAIL for member in majority)
    network.heal()
    cluster.wait_until_healthy()
    all_show(cluster, "g", tags={"side": "small"})
    all_show(cluster, "d", tags={"side": "large"})


def test_the_cluster_reforms_by_id_on_new_addresses_and_keeps_its_tags(sandbox):
    cluster = crowd(sandbox, "abcd").start()
    cluster["d"].rpc.SetTags(tags={"tier": "gold"})
    ids = {name: member.id for name, member in cluster["a"].members().items()}
    for member in cluster:
        member.stop()
        port = sandbox.port(2)
        member.entry |= {"bus": f"localhost:{port}", "bind": f"127.0.0.1:{port}"}
    cluster.start()
    for member in cluster:
        all_show(cluster, member.name, id=ids[member.name], bus_address=member.entry["bus"])
    all_show(cluster, "d", tags={"tier": "gold"})


def test_a_duplicate_name_is_refused_and_a_wiped_member_takes_its_own_back(sandbox):
    cluster = crowd(sandbox, "abcd", node_timeout="3s").start()
    holder = cluster["d"]
    first_id = holder.members()["d"].id
    twin = stranger(cluster, "twin", called="d")
    twin.process.wait_for_log(f"duplicate, in use by the live member at {holder.entry['bus']}")
    cluster["a"].process.wait_for_log(
        f"the member at {twin.entry['bus']} is refused: its name is a duplicate"
    )
    assert "duplicate" in twin.hearsay("status").stdout
    all_show(cluster, "d", id=first_id, health=api.HEALTH_ALIVE)
    twin.kill()

    holder.kill()
    shutil.rmtree(holder.entry["data_dir"])
    holder.start()
    second_id = holder.members()["d"].id
    assert second_id != first_id
    all_show(cluster, "d", id=second_id, health=api.HEALTH_ALIVE)


@pytest.mark.parametrize("wrong", ["key", "cluster"])
def test_a_stranger_is_refused_with_the_cause_on_both_sides(sandbox, wrong):
    cluster = crowd(sandbox, "abc").start()
    other_key = sandbox.path / "other.key"
    other_key.write_text(cluster["a"].hearsay("keygen").stdout)
    other_key.chmod(0o600)
    changes = {"key_file": other_key.name} if wrong == "key" else {"cluster": "other"}
    outsider = stranger(cluster, "x", called="x", **changes)
    for side in (outsider, cluster["a"]):
        side.process.wait_for(
            lambda side=side: any(wrong in line for line in side.process.log.splitlines() if " warn" in line),
            f"a warning about the {wrong}",
        )
    assert wrong in outsider.hearsay("join", cluster["b"].entry["bus"], status=1).stderr
    holds_for(0.2, lambda: set(cluster["a"].members()) == set("abc"))


def test_a_forgotten_member_is_told_and_stays_forgotten(sandbox):
    cluster = crowd(sandbox, "abcde").start()
    away, forgotten = cluster["d"], cluster["e"]
    away.stop()
    cluster["a"].hearsay("forget", "e")
    forgotten.process.wait_for_log("has been forgotten")
    away.start()
    wait_until(lambda: all("e" not in member.members() for member in cluster.others(forgotten)))
    forgotten.kill()
    forgotten.start(wait=False).process.wait_for_log("has been forgotten")
    assert "e" not in away.members()
