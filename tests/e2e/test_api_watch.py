"""Watches: snapshots, changes, resuming, deadlines and shutdown."""

import pytest

from harness import Cluster, api, wait_until
from harness.calls import changed_config, fails, read_until


@pytest.fixture(scope="module")
def plain(module_sandbox):
    return Cluster(module_sandbox, shard=None, node_timeout="3s").start()


def names(message):
    return [member.name for member in message.members]


def test_a_member_watch_sends_a_snapshot_then_changes_and_resumes(plain):
    rpc = plain["a"].rpc
    watch = rpc.WatchMembers()
    first = next(watch)
    assert (first.snapshot, names(first)) == (True, ["a", "b", "c"])
    plain["b"].rpc.SetTags(tags={"step": "1"})
    change = read_until(watch, lambda message: any("step" in member.tags for member in message.members))
    assert (change.snapshot, names(change)) == (False, ["b"])
    watch.cancel()

    rpc.SetTags(name="c", tags={"step": "2"})
    resumed = next(rpc.WatchMembers(resume_token=change.resume_token))
    assert (resumed.snapshot, names(resumed)) == (False, ["c"])
    elsewhere = next(plain["b"].rpc.WatchMembers(resume_token=change.resume_token))
    assert (elsewhere.snapshot, names(elsewhere)) == (True, ["a", "b", "c"])
    with fails("INVALID_ARGUMENT", "token"):
        next(rpc.WatchMembers(resume_token="nonsense"))


def test_members_enter_and_leave_a_filtered_watch(plain):
    rpc = plain["a"].rpc
    watch = rpc.WatchMembers(filter={"tags": {"drain": "yes"}})
    assert names(next(watch)) == []
    rpc.SetTags(name="c", tags={"drain": "no"})
    rpc.SetTags(name="b", tags={"drain": "yes"})
    entered = next(watch)
    assert (names(entered), entered.removed) == (["b"], [])
    rpc.SetTags(name="b", remove=["drain"])
    assert next(watch).removed == ["b"]


def test_a_watch_ends_at_its_deadline(plain):
    with fails("DEADLINE_EXCEEDED"):
        list(plain["a"].rpc.WatchConfig(timeout=0.2))


def test_config_and_event_watches_follow_a_change_and_resume(plain):
    rpc = plain["c"].rpc
    configs, events = rpc.WatchConfig(), rpc.WatchEvents(only_new=True, filter={"kinds": ["config_changed"]})
    current, greeting = next(configs), next(events)
    assert not greeting.events

    def widen(config):
        config.gossip_fanout = 2

    version = rpc.ApplyConfig(**changed_config(plain["c"], widen)).version
    for watch in (configs, plain["b"].rpc.WatchConfig(after_version=current.version)):
        later = next(watch)
        assert (later.version, later.config.gossip_fanout) == (version, 2)
    (event,) = next(events).events
    resumed = next(rpc.WatchEvents(resume_token=greeting.resume_token))
    assert event in resumed.events and not resumed.gap
    assert next(plain["a"].rpc.WatchEvents(resume_token=greeting.resume_token)).gap


def test_shutdown_ends_watches_and_events_resume_after_it(plain):
    member = plain["c"]
    watch = member.rpc.WatchEvents()
    before = next(watch)
    member.stop()
    with fails("UNAVAILABLE", "shutting down"):
        list(watch)
    member.start()
    after = next(member.rpc.WatchEvents(resume_token=before.resume_token))
    assert not after.gap and after.events[0].sequence == before.events[-1].sequence + 1
    assert "started" in [event.kind for event in after.events]
    plain.wait_until_healthy()


def test_many_watchers_hear_of_a_failover_and_a_frozen_member_names_no_old_primary(cluster):
    old = cluster.primary()
    other = cluster.others(old)[0]
    watches = [other.rpc.WatchShards(shards=["cache"]) for _ in range(50)]
    assert {next(watch).shards[0].primary for watch in watches} == {old.name}
    assert old.rpc.ListShards().shards[0].primary == next(old.rpc.WatchShards()).shards[0].primary == old.name

    old.freeze()
    new = cluster.primary(not_on=old)
    for watch in watches:
        shard = read_until(watch, lambda message: message.shards[0].primary == new.name).shards[0]
        assert shard.primary_address == new.service.address
    wait_until(lambda: other.members()[old.name].health == api.HEALTH_FAIL)

    # With the others gone, only its own clock can tell it.
    for member in cluster.others(old):
        member.kill()
    listed, watched = (
        old.rpc.ListShards.stub.future(api.ListShardsRequest(), timeout=30),
        old.rpc.WatchShards(),
    )
    old.thaw()
    assert old.name not in (listed.result().shards[0].primary, next(watched).shards[0].primary)
    assert not old.rpc.CheckWrite().safe
