"""Unmodified clients and proxies keep writing across a switchover and a crash."""

import json
import sys

import redis

from harness import ROOT, Cluster, run, wait_until
from harness.mesh import HAProxyWriter, IoredisWriter, RedisPyWriter, split, xds_bootstrap


def test_sentinel_clients_and_haproxy_follow_the_primary(sandbox):
    cluster = Cluster(sandbox).listen("http", "sentinel").start()
    sentinels = [split(member.entry["sentinel"]) for member in cluster]
    servers = [member.service for member in cluster]
    proxied = HAProxyWriter(cluster, timeout=2)
    writers = [
        RedisPyWriter(sandbox, sentinels, servers, 2),
        IoredisWriter(sandbox, sentinels, servers),
        proxied,
    ]

    def all_write_on(primary):
        for writer in writers:
            writer.wait_for_write(on=primary.service)
        return primary

    first = all_write_on(cluster.primary())
    reader = redis.Redis(port=proxied.ports["6381"], socket_timeout=2)
    wait_until(lambda: reader.info()["role"] == "slave", ignore=redis.RedisError)

    assert redis.Redis(*sentinels[0]).execute_command("SENTINEL", "FAILOVER", "cache") == b"OK"
    second = all_write_on(cluster.primary(not_on=first))
    acknowledged = {write.value for writer in writers for write in list(writer.writes)}
    assert acknowledged <= second.service.stored()

    cluster.wait_until_healthy()
    second.service.kill()
    all_write_on(cluster.primary(not_on=second))


# Prints the name of the member that answers, whenever it changes.
GRPCIO_CLIENT = """
import time, grpc
from harness import api
status = grpc.insecure_channel("xds:///web", [("grpc.enable_http_proxy", 0)]).unary_unary(
    "/hearsay.v1.StatusService/GetStatus", response_deserializer=api.GetStatusResponse.FromString)
last = None
while True:
    try:
        name = status(b"", timeout=5, wait_for_ready=True).member.name
    except grpc.RpcError as error:
        name = error.details()
    if name != last:
        print("answered by", last := name, flush=True)
    time.sleep(0.01)
"""


def test_grpc_clients_resolve_a_shard_and_move_to_its_new_primary(sandbox):
    # The shard's service must speak gRPC, so it is each sidecar's own API, with hooks that only note the role.
    hooks = {
        "observe": 'echo role=$(cat "$HEARSAY_MEMBER.role" || echo detached)',
        "promote": 'echo primary > "$HEARSAY_MEMBER.role"',
        "follow": 'echo replica > "$HEARSAY_MEMBER.role"',
        "fence": 'echo detached > "$HEARSAY_MEMBER.role"',
    }
    cluster = Cluster(sandbox, shard="web", service=None, shards={"web": {"driver": "exec", "hooks": hooks}})
    for member in cluster:
        member.entry["service"] = member.address.replace("127.0.0.1", "localhost")
    first = cluster.start().primary()
    environment = xds_bootstrap(sandbox, cluster.others(first)[0])
    grpcio = sandbox.spawn("grpcio", sys.executable, "-c", GRPCIO_CLIENT, env=environment, cwd=ROOT / "tests")

    def both_reach(primary):
        grpcio.wait_for(lambda: grpcio.log.endswith(f"answered by {primary.name}\n"), f"a call to {primary}")
        reply = run(
            "grpcurl", "-plaintext", "xds:///web", "hearsay.v1.StatusService/GetStatus", env=environment
        )
        assert json.loads(reply.stdout)["member"]["name"] == primary.name

    both_reach(first)
    wait_until(lambda: first.sees().in_sync)
    cluster.switchover()
    both_reach(cluster.primary(not_on=first))
    assert not any("rejected" in member.process.log for member in cluster)
