"""The systems that the Redis failover benchmarks set side by side, all at a 1 s timeout."""

from harness import Cluster, Redis, Valkey

from .peers.redis import RedisCluster, Sentinel, ValkeyCluster
from .results import HEARSAY

TIMEOUT_MS = 1000
VALKEY_CLUSTER = ValkeyCluster.title


def hearsay(sandbox, **settings):
    return Cluster(sandbox, service=Valkey, **{"node_timeout": TIMEOUT_MS} | settings)


SYSTEMS = {HEARSAY: hearsay} | {peer.title: peer for peer in (ValkeyCluster, RedisCluster, Sentinel)}


def contenders(bench, *titles):
    """The constructors of those systems, or of all, by title."""
    bench.version("Valkey", Valkey.version())
    bench.version("Redis", Redis.version())
    return {title: SYSTEMS[title] for title in titles or SYSTEMS}
