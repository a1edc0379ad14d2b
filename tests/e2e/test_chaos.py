"""Each kind of fault once, on real daemons and real Redis servers. `make bench` runs 200."""

import pytest

from harness import Cluster, faults
from harness.chaos import Chaos


@pytest.mark.parametrize("seed", range(3))
def test_no_fault_breaks_a_promise(sandbox, seed):
    sandbox.enter_network()
    cluster = Cluster(sandbox, shards={"cache": {"service_timeout": "1s"}}).start()
    kinds = faults.ALL[seed::3]
    for damage in Chaos(cluster, seed, interval=0.01).run(len(kinds), kinds):
        assert damage.confirmed
        assert not damage.broken_promises
