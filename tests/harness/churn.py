"""Faults that wear on the bus, and what a daemon holds of the machine."""

import dataclasses
import random
import time
from pathlib import Path

from .programs import BUILD, Unavailable
from .waiting import wait_until

MOCKS = BUILD / "tests/e2e/mocks"


def preloading(*libraries):
    """The environment that loads them into a daemon, under the sanitizers too."""
    return {"LD_PRELOAD": " ".join(map(str, libraries)), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def system_nng():
    """The environment that runs a daemon on the distribution's nng instead of the private one."""
    found = sorted(Path("/usr/lib").glob("*/libnng.so.1"))
    if not found or not (BUILD / "lib/libnng.so.1").exists():
        raise Unavailable("there is no second nng")
    return preloading(found[0], MOCKS / "libmock_older_nng.so")


@dataclasses.dataclass
class Footprint:
    descriptors: int
    threads: int
    memory_kib: int  # anonymous and resident
    state_kib: int

    @classmethod
    def of(cls, member):
        usage = member.process.usage()
        memory = usage.memory_info()
        state = sum(path.stat().st_size for path in Path(member.entry["data_dir"]).glob("state.db*"))
        return cls(usage.num_fds(), usage.num_threads(), (memory.rss - memory.shared) // 1024, state // 1024)


class Churn:
    """Kills and freezes members. A freeze that outlasts half the timeout makes the others redial.

    The `survivors` are frozen but never killed, so that what they leak adds up."""

    def __init__(self, cluster, survivors, timeout_s, seed=1, **start_options):
        self.cluster = cluster
        self.survivors = survivors
        self.timeout_s = timeout_s
        self.start_options = start_options
        self.random = random.Random(seed)
        self.faults = 0

    def strike(self):
        frozen = self.random.choice(list(self.cluster))
        mortal = [member for member in self.cluster if member not in [frozen, *self.survivors]]
        frozen.freeze()
        thaw_at = time.monotonic() + self.random.uniform(0, 2) * self.timeout_s
        for victim in self.random.sample(mortal, 2):
            victim.kill()
            time.sleep(self.random.choice([0, 0.01, 0.1]))
            victim.start(**self.start_options)
        time.sleep(max(0, thaw_at - time.monotonic()))
        frozen.thaw()
        self.faults += 3

    def run(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.strike()

    def settle(self, at_most):
        """Waits for health, and for each survivor to be back within `at_most`. Returns their footprints."""
        self.cluster.wait_until_healthy()

        def within():
            footprints = [Footprint.of(member) for member in self.survivors]
            for footprint in footprints:
                assert footprint.descriptors <= at_most.descriptors, (footprint, at_most)
                assert footprint.threads <= at_most.threads, (footprint, at_most)
            return footprints

        return wait_until(within, "descriptors and threads to be released", interval=0.1)


def ceiling(member, peers):
    """What a member that runs alone may hold once it has links to all `peers`: a pair and a survey connection
    each way. The allowance is for the test's own API connections, and threads that start on first use."""
    footprint = Footprint.of(member)
    footprint.descriptors += 4 * peers + 8
    footprint.threads += 2
    return footprint


def start_for_churn(cluster, **options):
    """Starts the first member alone, then the rest. Returns the first one's ceiling."""
    first, *others = cluster
    cluster.write_config()
    cluster.start_services()
    first.start(**options)
    at_most = ceiling(first, len(others))
    for member in others:
        member.start(**options)
    cluster.wait_until_healthy()
    return at_most
