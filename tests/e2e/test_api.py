"""Each call of the gRPC API, through grpcio, grpcurl and a generated client."""

import json
import sys
from datetime import datetime

import grpc
import pytest

from harness import ROOT, Cluster, api, run, wait_until
from harness.calls import fails


@pytest.fixture(scope="module")
def shop(module_sandbox):
    cluster = Cluster(module_sandbox, node_timeout="3s")
    cluster["a"].entry |= {"zone": "north", "tags": {"tier": "gold", "disk": "ssd"}}
    cluster["b"].entry |= {"tags": {"tier": "silver"}}
    cluster.add("d", grpc=f"unix:{module_sandbox.path}/d.sock")
    return cluster.start()


def names(items):
    return [item.name for item in items]


def grpcurl(member, *arguments, flags=(), **options):
    return run("grpcurl", "-plaintext", *flags, member.address, *arguments, **options)


def test_the_protos_pass_buf_lint():
    run("buf", "lint", cwd=ROOT / "proto")


def test_members_are_described(shop):
    listed = shop["b"].rpc.ListMembers()
    assert (names(listed.members), listed.answered_by, listed.next_page_token) == (list("abcd"), "b", "")
    a = shop["d"].rpc.GetMember(name="a").member
    assert (a.health, a.status, a.zone, a.shard) == (
        api.HEALTH_ALIVE,
        api.MEMBER_STATUS_NORMAL,
        "north",
        "cache",
    )
    assert (a.bus_address, a.service_address) == (shop["a"].entry["bus"], shop["a"].service.address)
    assert (dict(a.tags), a.voter, a.generation, len(a.id)) == ({"tier": "gold", "disk": "ssd"}, True, 1, 16)
    assert shop["c"].rpc.GetMember().member.name == "c"


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"shard": "cache"}, "abc"),
        ({"tags": {"tier": ""}}, "ab"),
        ({"tags": {"tier": "gold", "disk": "ssd"}}, "a"),
        ({"tags": {"tier": "gold"}, "shard": "other"}, ""),
        ({"health": ["HEALTH_FAIL", "HEALTH_ALIVE"]}, "abcd"),
        ({"health": ["HEALTH_FAIL"]}, ""),
    ],
)
def test_members_are_filtered(shop, wanted, expected):
    assert names(shop["c"].rpc.ListMembers(filter=wanted).members) == list(expected)


def test_a_page_token_works_on_any_member(shop):
    first = shop["a"].rpc.ListMembers(page_size=2)
    last = shop["b"].rpc.ListMembers(page_size=2, page_token=first.next_page_token)
    assert (names(first.members), names(last.members), last.next_page_token) == (["a", "b"], ["c", "d"], "")


def test_tags_are_set_through_any_member(shop):
    reply = shop["a"].rpc.SetTags(name="d", tags={"x": "é <b>", "y": "2"})
    assert dict(reply.member.tags) == dict(shop["a"].members()["d"].tags) == {"x": "é <b>", "y": "2"}
    assert dict(shop["d"].rpc.SetTags(remove=["x"]).member.tags) == {"y": "2"}


def test_shards_are_described(shop):
    primary = shop.primary()
    shard = shop["d"].sees("cache")
    assert (shard.primary_address, shard.phase) == (primary.service.address, api.PHASE_STABLE)
    assert (sorted([*shard.in_sync, primary.name]), shard.acks, shard.driver) == (list("abc"), 1, "redis")
    roles = {member.name: member.role for member in shard.members}
    assert roles == dict.fromkeys("abc", api.SERVICE_ROLE_REPLICA) | {primary.name: api.SERVICE_ROLE_PRIMARY}
    assert primary.sees().lease_margin_ms > 0


def test_status_has_the_whole_cluster(shop):
    status = shop["d"].rpc.GetStatus()
    assert (status.cluster, status.member.name, status.ok, status.in_touch) == ("test", "d", True, True)
    assert (status.slots_covered, status.member_counts.alive, status.voters) == (16384, 4, list("abcd"))
    assert (names(status.shards), status.problems, names(status.troubled_members)) == (["cache"], [], [])
    assert status.config_leader in shop.members


def test_keys_are_located_and_writes_checked(shop):
    primary = shop.primary()
    located = shop["d"].rpc.LocateKey(key=b"{foo}\xff\0")
    assert (located.slot, located.shard, located.primary) == (12182, "cache", primary.name)
    for target in ({}, {"shard": "cache"}, {"key": b"foo"}):
        checked = shop["d"].rpc.CheckWrite(**target)
        assert (checked.safe, checked.verdict) == (True, api.WRITE_VERDICT_SAFE)
        assert (checked.primary_address, checked.epoch) == (primary.service.address, located.epoch)


def test_a_switchover_is_forwarded_and_explained(shop):
    before = shop["d"].sees("cache")
    target = before.in_sync[0]
    shard = shop["d"].rpc.Switchover(shard="cache", to=target).shard
    assert shard.primary == target and shard.epoch > before.epoch
    election = shop[target].rpc.GetElectionStatus()
    assert (election.candidate, election.won, election.epoch) == (target, True, shard.epoch)
    assert election.cause == api.CAUSE_SWITCHOVER and election.HasField("times")
    assert not election.votes
    shop.wait_until_healthy()


def test_force_does_not_depose_a_working_primary(shop):
    with fails("FAILED_PRECONDITION", "hearsay switchover"):
        shop["d"].rpc.ForceFailover(shard="cache", to=shop.replicas()[0].name)


def test_a_shard_is_paused_and_resumed(shop):
    assert shop["d"].rpc.Pause(shard="cache").shard.paused
    assert shop["d"].rpc.Pause(shard="cache").shard.paused
    assert not shop["d"].rpc.Resume(shard="cache").shard.paused
    shop.wait_until_healthy()


def test_events_are_filtered_and_paged(shop):
    rpc = shop["a"].rpc
    every = list(rpc.ListEvents().events)
    assert round(datetime.fromisoformat(every[0].time).timestamp() * 1e6) == every[0].unix_us
    assert [event.sequence for event in every] == list(range(1, len(every) + 1))
    paged, token = [], ""
    while (page := rpc.ListEvents(page_size=3, page_token=token)).next_page_token:
        paged, token = paged + list(page.events), page.next_page_token
    assert [*paged, *page.events][: len(every)] == every
    changes = [event for event in every if event.kind == "primary_changed"]
    wanted = {"kinds": ["primary_changed"], "shard": "cache"}
    assert list(rpc.ListEvents(filter=wanted, last=1).events) == changes[-1:] != []


@pytest.mark.parametrize(
    ("call", "fields", "code", "saying"),
    [
        ("GetMember", {"name": "zoë"}, "NOT_FOUND", '"zoë"'),
        ("GetMember", {"name": "a\0b"}, "INVALID_ARGUMENT", "NUL"),
        ("GetMember", {"name": "x" * 2**20}, "RESOURCE_EXHAUSTED", "limit"),
        ("ListMembers", {"page_token": "nonsense"}, "INVALID_ARGUMENT", "page_token"),
        ("ListMembers", {"filter": {"health": [9]}}, "INVALID_ARGUMENT", "HEALTH_ALIVE"),
        ("Join", {"address": "no-port"}, "INVALID_ARGUMENT", "no-port"),
        ("Forget", {}, "INVALID_ARGUMENT", "name"),
        ("Forget", {"name": "z"}, "NOT_FOUND", "z"),
        ("SetTags", {"name": "z", "tags": {"k": "v"}}, "NOT_FOUND", "z"),
        ("SetTags", {"tags": {"k": "v"}, "remove": ["k"]}, "INVALID_ARGUMENT", "both"),
        ("SetTags", {"tags": {"k": "v" * 5000}}, "INVALID_ARGUMENT", "4096"),
        ("ListShards", {"shards": ["cach"]}, "NOT_FOUND", "the shards are cache"),
        ("GetElectionStatus", {"shard": "z"}, "NOT_FOUND", "z"),
        ("CheckWrite", {"shard": "z"}, "NOT_FOUND", "z"),
        ("Switchover", {}, "INVALID_ARGUMENT", "shard"),
        ("Switchover", {"shard": "cache", "to": "z"}, "NOT_FOUND", "z"),
        ("ForceFailover", {"shard": "cache"}, "INVALID_ARGUMENT", "to"),
        ("Recover", {}, "FAILED_PRECONDITION", ""),
        ("ListEvents", {"filter": {"kinds": ["elect"]}}, "INVALID_ARGUMENT", "elected"),
        ("ValidateConfig", {}, "INVALID_ARGUMENT", "yaml"),
    ],
)
def test_a_wrong_call_gets_its_status(shop, call, fields, code, saying):
    with fails(code, saying):
        getattr(shop["a"].rpc, call)(**fields)


def test_what_is_not_offered_is_unimplemented(shop):
    with fails("UNIMPLEMENTED", "/hearsay.v1.Nothing/Here"):
        shop["a"].rpc.channel.unary_unary("/hearsay.v1.Nothing/Here")(b"", timeout=30)
    with fails("UNIMPLEMENTED", "compress"):
        request = api.GetMemberRequest(name="a" * 5000)
        shop["a"].rpc.GetMember.stub(request, timeout=30, compression=grpc.Compression.Gzip)


def test_grpcurl_finds_everything_by_reflection(shop):
    services = grpcurl(shop["a"], "list").stdout.split()
    assert {f"hearsay.v1.{name}Service" for name in ("Membership", "Election", "Config", "Status")} < {
        *services
    }
    described = grpcurl(shop["a"], "describe").stdout
    assert all(f"{service} is a service" in described for service in services)
    assert "loses no acknowledged write" in described
    listed = json.loads(grpcurl(shop["a"], "hearsay.v1.ElectionService/ListShards").stdout)
    assert listed["shards"][0]["primary"] == shop.primary().name
    refused = grpcurl(
        shop["a"], "hearsay.v1.MembershipService/GetMember", flags=["-d", '{"name":"z"}'], status=69
    )
    assert "NotFound" in refused.stderr


def test_the_older_reflection_service_answers(shop):
    ask = api["grpc.reflection.v1.ServerReflectionRequest"]
    reflect = shop["a"].rpc["/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]
    questions = [
        ask(file_containing_symbol="hearsay.v1.Shard"),
        ask(file_containing_symbol="hearsay.v1.Shar"),
    ]
    found, missing = reflect(iter(questions))
    assert len(found.file_descriptor_response.file_descriptor_proto) == 2
    assert missing.error_response.error_code == grpc.StatusCode.NOT_FOUND.value[0]


def test_a_generated_python_client_reads_the_primary(shop):
    directory = shop.sandbox.directory("generated")
    protos = sorted((ROOT / "proto/hearsay/v1").glob("*.proto"))
    outputs = [f"--python_out={directory}", f"--grpc_python_out={directory}"]
    run(sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}", *outputs, *protos)
    program = f"""
import grpc
from hearsay.v1 import election_pb2, election_pb2_grpc
channel = grpc.insecure_channel("{shop["b"].address}", [("grpc.enable_http_proxy", 0)])
print(election_pb2_grpc.ElectionServiceStub(channel).ListShards(election_pb2.ListShardsRequest()).shards[0].primary)
"""
    assert run(sys.executable, "-c", program, cwd=directory).stdout.strip() == shop.primary().name


def test_a_member_joins_leaves_and_is_forgotten(sandbox):
    cluster = Cluster(sandbox, "ab", shard=None, voters=["a"]).start()
    newcomer = cluster.add("n")
    newcomer.config_path = sandbox.path / "newcomer.yaml"
    alone = {"members": {"n": newcomer.entry}, "seeds": [f"127.0.0.1:{sandbox.port(2)}"]}
    newcomer.config_path.write_text(json.dumps({"cluster": "test", "key_file": "cluster.key"} | alone))
    newcomer.start()
    assert newcomer.rpc.Join(address=cluster["a"].entry["bus"]).message
    wait_until(lambda: "n" in cluster["b"].members())

    assert newcomer.rpc.Leave().message
    wait_until(lambda: "n" not in cluster["a"].members())
    cluster["b"].kill()
    wait_until(lambda: names(cluster["a"].rpc.GetStatus().troubled_members) == ["b"])
    assert cluster["a"].rpc.Forget(name="b").message
    assert names(cluster["a"].rpc.GetStatus().troubled_members) == []
