"""xDS and gRPC health, message by message."""

import socket

import grpc
import pytest

from harness import Cluster, wait_until
from harness.mesh import Discovery, endpoints, split

ENDPOINTS = "ClusterLoadAssignment"
SERVING, NOT_SERVING, SERVICE_UNKNOWN = 1, 2, 3


@pytest.fixture(scope="module")
def cluster(module_sandbox):
    cluster = Cluster(module_sandbox)
    for member in cluster:
        member.entry["zone"] = f"zone-{member.name}"
    return cluster.start()


def wait_for_endpoints(stream, name, health):
    """Reads until the resource `name` has just the members in `health`."""
    expected = {
        member.service.address: (f"zone-{member.name}", healthy) for member, healthy in health.items()
    }
    while not any(
        each.cluster_name == name and endpoints(each) == expected for each in stream.next(ENDPOINTS)[1]
    ):
        pass


def test_endpoints_are_pushed_with_zones_and_health(sandbox, cluster):
    old = cluster.wait_until_healthy().primary()
    primary, replicas = (Discovery(sandbox, member) for member in cluster.replicas())
    primary.ask(ENDPOINTS, "cache")
    replicas.ask(ENDPOINTS, "cache.replicas")
    wait_for_endpoints(primary, "cache", {old: True})
    wait_for_endpoints(replicas, "cache.replicas", dict.fromkeys(cluster.others(old), True))
    old.service.kill()
    sandbox.defer(old.start_host)
    new = cluster.primary(not_on=old)
    wait_for_endpoints(primary, "cache", {new: True})
    wait_for_endpoints(replicas, "cache.replicas", {old: False, cluster.others(old, new)[0]: True})


def test_an_ack_or_a_nack_draws_no_response(sandbox, cluster):
    stream = Discovery(sandbox, cluster["a"])
    stream.ask("Listener", "cache", "unknown", "x" * 500, node={"id": "picky"})
    response, listeners = stream.next("Listener")
    assert [each.name for each in listeners] == ["cache"]
    stream.ask(
        "Listener", "unknown", "cache", response_nonce=response.nonce, version_info=response.version_info
    )
    stream.ask("Listener", "cache", response_nonce=response.nonce, error_detail={"message": "no"})
    stream.ask("type.example/Other")
    assert stream.next("type.example/Other")[1] == []
    cluster["a"].process.wait_for_log("picky")
    stream.ask("Listener", "cache", "cache.replicas", response_nonce=response.nonce)
    assert len(stream.next("Listener")[1]) == 2


def test_clusters_and_health_follow_the_configuration(sandbox, cluster):
    member = cluster["a"]
    stream = Discovery(sandbox, member)
    watch = member.rpc["/grpc.health.v1.Health/Watch"](service="extra")
    stream.ask("Cluster")
    stream.ask("Listener")
    assert [each.name for each in stream.next("Cluster")[1]] == ["cache", "cache.replicas"]
    assert stream.next("Listener")[1] == []
    assert next(watch).status == SERVICE_UNKNOWN

    before = member.rpc.GetConfig()
    added = member.rpc.ApplyConfig(yaml=before.yaml + "  extra: {driver: app}\n", base_version=before.version)
    assert [each.name for each in stream.next("Cluster")[1]][2:] == ["extra", "extra.replicas"]
    assert next(watch).status == NOT_SERVING
    member.rpc.ApplyConfig(config=before.config, base_version=added.version)
    assert len(stream.next("Cluster")[1]) == 2
    assert next(watch).status == SERVICE_UNKNOWN


def test_health_of_shards_and_of_a_members_own_server(cluster):
    def check(member, service):
        return member.rpc["/grpc.health.v1.Health/Check"](service=service).status

    primary, replica = cluster.wait_until_healthy().primary(), cluster.replicas()[0]
    wait_until(
        lambda: {check(replica, name) for name in ("", "cache", "cache.replicas", "/replica")} == {SERVING}
    )
    assert check(replica, "/primary") == check(primary, "/replica") == NOT_SERVING
    with pytest.raises(grpc.RpcError) as refusal:
        check(replica, "other")
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND

    watch = primary.rpc["/grpc.health.v1.Health/Watch"](service="/primary")
    assert next(watch).status == SERVING
    cluster.switchover()
    assert next(watch).status == NOT_SERVING


@pytest.mark.parametrize(("kind", "count"), [("", 1), ("Cluster", 5000)])
def test_a_bad_request_ends_that_stream_alone(sandbox, cluster, kind, count):
    good, bad = Discovery(sandbox, cluster["b"]), Discovery(sandbox, cluster["b"])
    bad.ask(kind, *map(str, range(count)))
    assert bad.call.code() == grpc.StatusCode.INVALID_ARGUMENT
    good.ask("Cluster", "cache")
    assert len(good.next("Cluster")[1]) == 1


def test_a_member_stops_cleanly_with_clients_on_every_interface(sandbox):
    cluster = Cluster(sandbox, "a").listen("http", "sentinel")
    member = cluster["a"]
    member.entry["service"] = f"localhost:{member.service.port}"
    cluster.start()
    stream = Discovery(sandbox, member)
    stream.ask(ENDPOINTS, "cache")
    while member.service.address not in endpoints(stream.next(ENDPOINTS)[1][0]):
        pass
    watch = member.rpc["/grpc.health.v1.Health/Watch"]()
    assert next(watch).status == SERVING
    for key, request in [("http", b"GET /healthz HTTP/1.1\r\n\r\n"), ("sentinel", b"PSUBSCRIBE *\r\n")]:
        connection = socket.create_connection(split(member.entry[key]), 30)
        sandbox.defer(connection.close)
        connection.sendall(request)
        assert connection.recv(100)
    member.stop()
    assert stream.call.code() == watch.code() == grpc.StatusCode.UNAVAILABLE
