"""Each kind of fault once, on real daemons and real Redis servers. `make bench` runs 200."""

import pytest

from harness import Cluster, faults, wait_until
from harness.chaos import Chaos


@pytest.mark.parametrize("seed", range(3))
def test_no_fault_breaks_a_promise(sandbox, seed):
    sandbox.enter_network()
    cluster = Cluster(sandbox, shards={"cache": {"service_timeout": "1s"}}).start()
    kinds = faults.ALL[seed::3]
    for damage in Chaos(cluster, seed, interval=0.01).run(len(kinds), kinds):
        assert damage.confirmed
        assert not damage.broken_promises


def test_the_audit_notices_lost_writes_and_a_second_primary(sandbox):
    sandbox.enter_network()
    cluster = Cluster(sandbox).start()

    @faults.fault(fenced=True)
    def sabotage(system, victim):
        with faults.dead_sidecar(system, victim):
            yield
            system.primary(not_on=victim).service.client.flushall()
            victim.service.client.config_set("min-replicas-to-write", 0)
            size = len(victim.service.stored())
            wait_until(lambda: len(victim.service.stored()) > size + 2)

    damage = Chaos(cluster).strike(sabotage)
    assert damage.lost_confirmed and damage.late_acknowledged
    assert len(damage.broken_promises) == 2
