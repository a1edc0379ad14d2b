"""Sets a shard's service_timeout, then prints each new primary.

Usage: watch.py ADDRESS SHARD SERVICE_TIMEOUT_MS
"""

import sys
import time

import grpc
from hearsay.v1 import config_pb2, config_pb2_grpc, election_pb2, election_pb2_grpc


def set_service_timeout(channel: grpc.Channel, name: str, timeout_ms: int) -> int:
    stub = config_pb2_grpc.ConfigServiceStub(channel)
    while True:
        current = stub.GetConfig(config_pb2.GetConfigRequest(), timeout=10)
        for shard in current.config.shards:
            if shard.name == name:
                shard.service_timeout_ms = timeout_ms
        request = config_pb2.ApplyConfigRequest(config=current.config, base_version=current.version)
        try:
            return int(stub.ApplyConfig(request, timeout=10).version)
        except grpc.RpcError as error:
            # ABORTED: another change came first, so start again from that one.
            if error.code() != grpc.StatusCode.ABORTED:
                raise
            time.sleep(0.1)


def watch(channel: grpc.Channel, name: str) -> None:
    stub = election_pb2_grpc.ElectionServiceStub(channel)
    epoch = 0
    for news in stub.WatchShards(election_pb2.WatchShardsRequest(shards=[name])):
        for shard in news.shards:
            if shard.primary and shard.epoch > epoch:
                epoch = shard.epoch
                print(f"epoch {epoch}: primary {shard.primary} at {shard.primary_address}", flush=True)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    address, shard, timeout_ms = sys.argv[1:]
    with grpc.insecure_channel(address) as channel:
        print(f"configuration version {set_service_timeout(channel, shard, int(timeout_ms))}", flush=True)
        watch(channel, shard)


if __name__ == "__main__":
    main()
