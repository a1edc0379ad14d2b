"""The bus under kills, freezes and redials. `make bench` runs the same for longer."""

import pytest

from harness import Cluster
from harness.churn import Churn, start_for_churn, system_nng


@pytest.mark.parametrize("environment", [dict, system_nng], ids=["built_nng", "system_nng"])
def test_eight_daemons_neither_hang_nor_leak(sandbox, environment):
    env = environment()
    cluster = Cluster(sandbox, "abcdefgh", shard=None, node_timeout="300ms", voters=list("abc"))
    at_most = start_for_churn(cluster, env=env)
    loaded = [each.path for each in cluster["a"].process.usage().memory_maps() if "libnng" in each.path]
    assert len(loaded) == 1 and (not env or loaded[0].startswith("/usr/lib"))
    churn = Churn(cluster, [cluster["a"], cluster["h"]], timeout_s=0.3, env=env)
    for _ in range(10):
        churn.strike()
    churn.settle(at_most)
