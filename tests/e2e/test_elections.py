"""Who becomes primary, and when nobody may."""

import re

import pytest
import redis

from harness import Cluster, api, holds_for, wait_until

# Long enough for a failover to show, if there were to be one.
TWO_TIMEOUTS = 2


def with_outside_voters(sandbox, names, **settings):
    cluster = Cluster(sandbox, names, voters=list("xyz"), **settings)
    for name in "xyz":
        cluster.add(name)
    return cluster.start()


def confirmed_writes(cluster):
    writer = cluster.writer(acks=1)
    writer.wait_for_write(confirmed=True)
    return writer


def assert_fails_over(cluster, writer):
    old = cluster.primary()
    old.kill_host()
    new = cluster.primary(not_on=old)
    writer.wait_for_write(on=new.service)
    assert not writer.stop().lost(new.service.stored(), confirmed=True)
    return new


def test_an_election_shows_its_candidates_and_votes(cluster):
    old, before = cluster.primary(), cluster["a"].sees().epoch
    old.service.kill()
    new = cluster.primary(not_on=old)
    election = new.rpc.GetElectionStatus(shard="cache")
    assert (election.candidate, election.won, election.cause) == (new.name, True, api.CAUSE_SERVICE_EXITED)
    assert election.epoch == new.sees().epoch > before
    assert new.name in [candidate.name for candidate in election.candidates if not candidate.ineligible]
    assert sum(vote.granted for vote in election.votes) >= 2


def test_a_sidecar_restarted_at_once_interrupts_no_write(sandbox):
    cluster = Cluster(sandbox, node_timeout="2s").start()
    primary = cluster.primary()
    writer = cluster.writer(timeout=10)
    writer.wait_for_write()
    primary.kill()
    primary.start()
    assert cluster.wait_until_healthy().primary() is primary
    holds_for(2.5, lambda: writer.failures == 0)
    writer.wait_for_write(on=primary.service)


def test_sigterm_hands_over_and_loses_no_write(cluster):
    old, writer = cluster.primary(), cluster.writer(interval=0.001)
    writer.wait_for_write()
    old.stop()
    new = cluster.primary(not_on=old)
    assert new.rpc.GetElectionStatus(shard="cache").cause == api.CAUSE_SWITCHOVER
    writer.wait_for_write(on=new.service)
    assert not writer.stop().lost(new.service.stored())


def test_a_paused_shard_is_left_alone_until_it_is_resumed(cluster):
    old, replicas = cluster.primary(), cluster.replicas()
    replicas[0].hearsay("pause", "cache")
    wait_until(lambda: all(member.sees().paused for member in cluster))
    old.service.kill()
    holds_for(
        TWO_TIMEOUTS, lambda: all(m.service.info()["master_port"] == old.service.port for m in replicas)
    )
    replicas[0].hearsay("resume", "cache")
    cluster.writer().wait_for_write(not_on=old.service)


def test_a_replica_that_missed_writes_leads_only_by_force(sandbox):
    cluster = with_outside_voters(sandbox, "ab")
    old, (stale,) = cluster.primary(), cluster.replicas()
    stale.kill_host()
    wait_until(lambda: old.sees().acks == 0)
    cluster.writer().wait_for_write(on=old.service)
    old.kill_host()
    stale.start_host()
    wait_until(lambda: f"hearsay failover cache --to {stale.name} --force" in stale.sees().problem)
    assert not stale.sees().primary
    stale.hearsay("failover", "cache", "--to", stale.name, "--force")
    cluster.writer().wait_for_write(on=stale.service)


def test_a_shard_outlives_its_voters_and_recover_replaces_them(sandbox):
    cluster = with_outside_voters(sandbox, "abc")
    old, replicas, writer = cluster.primary(), cluster.replicas(), confirmed_writes(cluster)
    cluster["x"].kill()
    cluster["y"].kill()
    holds_for(TWO_TIMEOUTS, lambda: writer.wait_for_write(on=old.service, confirmed=True, timeout=10))

    old.kill_host()
    wait_until(lambda: not any(member.sees().primary for member in replicas))
    holds_for(TWO_TIMEOUTS, lambda: not any(member.sees().primary for member in replicas))
    replicas[0].hearsay("recover")
    # The lost voters may have known of later writes, so the operator must accept the risk.
    advice = wait_until(lambda: re.search(r"hearsay (failover .* --force)", replicas[0].sees().problem))
    replicas[0].hearsay(*advice[1].split())
    new = cluster.primary(not_on=old)
    writer.wait_for_write(on=new.service)
    assert not writer.stop().lost(new.service.stored(), confirmed=True)


def test_every_voter_is_replaced_while_the_shard_serves(sandbox):
    cluster = with_outside_voters(sandbox, "abc")
    writer = confirmed_writes(cluster)
    cluster["a"].hearsay("config", "apply", cluster.write_config(voters=list("abc")))
    wait_until(lambda: all(sorted(member.sees().voters) == list("abc") for member in cluster))
    for name in "xyz":
        cluster[name].kill()
    assert_fails_over(cluster, writer)


def test_priority_breaks_ties_and_zero_never_leads(sandbox):
    cluster = Cluster(sandbox, "abcde")
    for name, priority in zip("abcde", (100, 0, 10, 50, 10)):
        cluster[name].entry["priority"] = priority
    assert cluster.start().primary() is cluster["a"]
    refusal = cluster["a"].hearsay("switchover", "cache", "--to", "b", status=1)
    assert "priority" in refusal.stderr
    cluster["a"].hearsay("switchover", "cache")
    assert cluster.primary() is cluster["d"]


def test_a_shard_below_its_floor_of_replicas_refuses_writes(sandbox):
    cluster = Cluster(sandbox, shards={"cache": {"min_replicas_to_write": 2}}).start()
    primary, replica = cluster.primary(), cluster.replicas()[0]
    wait_until(lambda: primary.rpc.CheckWrite(shard="cache").safe)
    replica.service.kill()
    wait_until(lambda: primary.rpc.CheckWrite(shard="cache").verdict == api.WRITE_VERDICT_TOO_FEW_REPLICAS)
    with pytest.raises(redis.ResponseError, match="NOREPLICAS"):
        primary.service.client.set("key", "value")
    replica.start_host()
    wait_until(lambda: primary.rpc.CheckWrite(shard="cache").safe)
    cluster.writer().wait_for_write(on=primary.service)


def test_the_primary_survives_a_restart_of_every_sidecar(cluster):
    primary, writer = cluster.primary(), confirmed_writes(cluster)
    for member in cluster:
        member.kill()
    assert cluster.start().primary() is primary
    assert_fails_over(cluster, writer)


def test_keys_map_to_shards_that_fail_over_apart(sandbox):
    slots = {"low": "0-5460", "mid": "5461-10922", "top": "10923-16383"}
    cluster = Cluster(sandbox, "", voters=["low1", "mid1", "top1"])
    for shard in slots:
        for number in "123":
            cluster.add(shard + number, shard)
    cluster.write_config(shards={shard: {"slots": slots[shard], "voters": "primaries"} for shard in slots})
    observer = cluster.add("observer")
    cluster.start()
    # The slots are those that CLUSTER KEYSLOT gives.
    for key, slot, shard in [(b"bar", 5061, "low"), (b"c", 7365, "mid"), (b"x{foo}y", 12182, "top")]:
        found = observer.rpc.LocateKey(key=key)
        assert (found.slot, found.shard) == (slot, shard)
        assert found.primary_address == cluster.primary(shard).service.address

    primaries = {shard: cluster.primary(shard) for shard in slots}
    wait_until(lambda: sorted(observer.sees("top").voters) == [member.name for member in primaries.values()])
    primaries["top"].kill_host()
    new = cluster.primary("top", not_on=primaries["top"])
    assert observer.rpc.LocateKey(key=b"foo").primary == new.name
    assert cluster.primary("low") is primaries["low"]

    wait_until(lambda: observer.rpc.CheckWrite(key=b"bar").safe)
    for member in cluster.running("top"):
        member.service.kill()
    wait_until(lambda: observer.rpc.CheckWrite(key=b"bar").verdict == api.WRITE_VERDICT_SLOTS_UNCOVERED)
    wait_until(lambda: observer.rpc.CheckWrite(key=b"foo").verdict == api.WRITE_VERDICT_NO_PRIMARY)
    assert not observer.rpc.GetStatus().ok
