"""Faults. `with FAULT(system, machine):` injects one, and repairs it at the end of the block."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    inject: Callable
    # The victim's sidecar runs and its server answers throughout, so it must stop acknowledging in time.
    fenced: bool

    def __call__(self, system, victim):
        return self.inject(system, victim)


def fault(fenced):
    return lambda steps: Fault(steps.__name__.replace("_", " "), contextlib.contextmanager(steps), fenced)


@fault(fenced=False)
def crash(system, victim):
    """A stock Redis comes back writable, for the moment that its sidecar takes to reach it."""
    victim.service.kill()
    yield
    victim.start_host()


@fault(fenced=False)
def quick_restart(system, victim):
    """The server is back before any timeout."""
    victim.service.kill()
    time.sleep(0.1)
    victim.start_host()
    yield


@fault(fenced=False)
def host_loss(system, victim):
    victim.kill_host()
    yield
    victim.start_host()


@fault(fenced=False)
def dead_sidecar(system, victim):
    victim.kill()
    yield
    victim.start()


@fault(fenced=False)
def frozen_server(system, victim):
    victim.service.freeze()
    yield
    victim.service.thaw()


@fault(fenced=False)
def frozen_host(system, victim):
    victim.freeze_host()
    yield
    victim.thaw_host()


@fault(fenced=True)
def partition(system, victim):
    system.sandbox.network.isolate(victim.host)
    yield
    system.sandbox.network.heal()


@fault(fenced=True)
def one_way_partition(system, victim):
    """The victim can send but not receive."""
    network = system.sandbox.network
    network.cut(network.others(victim.host), [victim.host], both_ways=False)
    yield
    network.heal()


@fault(fenced=True)
def switchover(system, victim):
    system.switchover()
    yield


ALL = [
    crash,
    quick_restart,
    host_loss,
    dead_sidecar,
    frozen_server,
    frozen_host,
    partition,
    one_way_partition,
    switchover,
]
