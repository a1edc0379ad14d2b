"""ConfigService: validation, compare-and-set, durability, and changes that take effect with no restart."""

import grpc
import pytest

from harness import Cluster, api, in_parallel, kill_all, wait_until
from harness.calls import changed_config, fails, read_until


@pytest.fixture(scope="module")
def plain(module_sandbox):
    return Cluster(module_sandbox, shard=None, node_timeout="3s").start()


def setting(**values):
    return lambda config: config.MergeFrom(api.ClusterConfig(**values))


def changes(reply):
    return [(change.path, change.before, change.after) for change in reply.changes]


def wait_for_version(members, version):
    wait_until(lambda: all(member.rpc.GetConfig().version == version for member in members))


def test_what_get_returns_validates_with_no_change(plain):
    rpc = plain["a"].rpc
    current = rpc.GetConfig()
    for source in ({"yaml": current.yaml}, {"config": current.config}):
        reply = rpc.ValidateConfig(**source)
        assert (reply.valid, changes(reply), reply.version) == (True, [], current.version)


def test_errors_have_their_positions(plain):
    rpc = plain["a"].rpc
    text = "voters: [a, b, c]\r\nnode_timout: 1s\r\ndetector: psi\r\n"
    reply = rpc.ValidateConfig(yaml=text)
    assert (reply.valid, [(error.line, error.column) for error in reply.errors]) == (False, [(2, 1), (3, 11)])
    assert "node_timeout" in reply.errors[0].message
    with fails("INVALID_ARGUMENT", ":2:1:"):
        rpc.ApplyConfig(yaml=text, base_version=reply.version)


@pytest.mark.parametrize(
    ("source", "saying"),
    [
        ({"yaml": "node_timeout: 2s"}, "voters"),
        ({"yaml": "cluster: staging\nvoters: [a, b, c]"}, "staging"),
        ({"yaml": "voters: [a, b, c]\nnode_timeout: ${PATH}"}, "VARIABLE"),
        ({"config": {"voters": ["a", "a"]}}, "twice"),
        ({"config": {"voters": ["a", "b", "z"]}}, '"z" is not a member'),
        ({"config": {}}, "voters"),
    ],
)
def test_a_wrong_configuration_is_named(plain, source, saying):
    reply = plain["a"].rpc.ValidateConfig(**source)
    assert not reply.valid and saying in reply.errors[0].message and "/bin" not in str(reply)


def test_the_server_opens_no_file_for_a_client(plain):
    secret = plain.sandbox.path / "secret"
    text = f"voters: [a, b, c]\nkey_file: {secret}\napi: {{admin: {{token_file: {secret}}}}}"
    absent = plain["a"].rpc.ValidateConfig(yaml=text)
    secret.write_text("no key")
    assert absent.valid and plain["a"].rpc.ValidateConfig(yaml=text) == absent


def test_advice_and_a_dry_run_change_nothing(plain):
    rpc = plain["b"].rpc
    before = rpc.GetConfig()
    reply = rpc.ApplyConfig(yaml=before.yaml.replace("node_timeout: 3s", "node_timeout: 4s"), dry_run=True)
    assert (changes(reply), reply.version) == ([("node_timeout", "3s", "4s")], before.version)
    advice = " ".join(each.message for each in rpc.ValidateConfig(config={"voters": ["a", "b"]}).advice)
    assert "third" in advice
    with fails("INVALID_ARGUMENT", "base_version"):
        rpc.ApplyConfig(config=before.config)
    assert rpc.GetConfig() == before


def test_an_apply_that_changes_nothing_keeps_the_version(plain):
    before = plain["a"].rpc.GetConfig()
    reordered = changed_config(plain["a"], lambda config: config.voters.reverse())
    for member in plain:
        for fields in (reordered, {"yaml": before.yaml, "base_version": before.version}):
            reply = member.rpc.ApplyConfig(**fields)
            assert (reply.version, changes(reply)) == (before.version, [])
            assert reply.message.startswith("nothing changed")

    change = changed_config(plain["a"], setting(election_rank_delay_ms=123))
    assert plain["b"].rpc.ApplyConfig(**change).version == before.version + 1
    for member in plain:
        for stale in (before.version, before.version + 2):
            with fails("ABORTED"):
                member.rpc.ApplyConfig(config=change["config"], base_version=stale)
    wait_for_version(plain, before.version + 1)


def test_of_concurrent_applies_on_one_version_exactly_one_wins(plain):
    def attempt(member, fields):
        try:
            return member.rpc.ApplyConfig(**fields).version, fields["config"]
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.ABORTED, error
            return None

    for turn in range(5):
        delays = range(100 + 10 * turn, 106 + 10 * turn)
        rivals = [changed_config(plain["a"], setting(election_delay_ms=delay)) for delay in delays]
        results = in_parallel(lambda pair: attempt(*pair), list(zip([*plain, *plain], rivals)))
        ((version, config),) = filter(None, results)
        wait_for_version(plain, version)
        assert all(member.rpc.GetConfig().config == config for member in plain)


def test_a_change_survives_kill_9_of_all_and_a_minority_refuses(sandbox):
    cluster = Cluster(sandbox, shard=None).start()
    applied = cluster["b"].rpc.ApplyConfig(**changed_config(cluster["b"], setting(gossip_fanout=3)))
    assert changes(applied) == [("gossip.fanout", "1", "3")]
    kill_all([member.process for member in cluster])
    cluster.start()
    wait_for_version(cluster, applied.version)
    assert [member.rpc.GetConfig().config.gossip_fanout for member in cluster] == [3, 3, 3]
    wait_until(lambda: any("fanout" in problem for problem in cluster["a"].rpc.GetStatus().problems))

    kill_all([cluster["b"].process, cluster["c"].process])
    wait_until(lambda: not cluster["a"].rpc.GetStatus().config_leader)
    with fails("UNAVAILABLE"):
        cluster["a"].rpc.ApplyConfig(**changed_config(cluster["a"], setting(gossip_fanout=4)))
    cluster.start()
    assert [member.rpc.GetConfig().config.gossip_fanout for member in cluster] == [3, 3, 3]


def test_timeouts_shards_slots_and_voters_change_live(sandbox):
    cluster = Cluster(sandbox, voters=["a", "b", "c"])
    observer = cluster.add("d")
    cluster.start()
    primary = cluster.primary()
    watch = observer.rpc.WatchShards()

    def grow(config):
        config.node_timeout_ms = 4000
        config.detector = api.DETECTOR_PHI
        config.voters[:] = ["a", "b", "d"]
        config.shards[0].slots.add(first=0, last=8191)
        config.shards.add(name="queue", driver=api.DRIVER_APP, slots=[{"first": 8192, "last": 16383}])

    def shrink(config):
        del config.shards[1]

    wait_for_version(cluster, observer.rpc.ApplyConfig(**changed_config(observer, grow)).version)
    wait_until(lambda: primary.sees().lease_margin_ms > 2000 and sorted(primary.sees().voters) == list("abd"))
    assert [member.voter for member in primary.members().values()] == [True, True, False, True]
    assert primary.rpc.LocateKey(key=b"foo").shard == "queue"
    assert primary.rpc.CheckWrite(shard="cache").verdict == api.WRITE_VERDICT_SLOTS_UNCOVERED
    assert [shard.slots for shard in primary.rpc.ListShards().shards] == ["0-8191", "8192-16383"]
    page = primary.rpc.ListShards(page_size=1)
    assert [shard.name for shard in primary.rpc.ListShards(page_token=page.next_page_token).shards] == [
        "queue"
    ]

    read_until(watch, lambda message: "queue" in [shard.name for shard in message.shards])
    observer.rpc.ApplyConfig(**changed_config(observer, shrink))
    read_until(watch, lambda message: message.removed == ["queue"])
    unowned = observer.rpc.CheckWrite(key=b"foo")
    assert (unowned.safe, unowned.shard) == (False, "")
    assert cluster.primary() is primary
