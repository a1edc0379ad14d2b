"""What the faults need of a system that fails over: Hearsay's Cluster, or one of its peers."""

import signal
from abc import ABC, abstractmethod

from .process import kill_all, signal_all


class Machine:
    """A host with a Service, a sidecar `process`, or both."""

    def __init__(self, sandbox, name, service):
        self.name = name
        self.host = sandbox.host(name)
        self.service = service
        self.process = None

    def __repr__(self):
        return f"{type(self).__name__}({self.name})"

    def start(self):
        """Starts the sidecar alone, if this system has one."""

    @property
    def running(self):
        return bool(self.process and self.process.running)

    def kill(self):
        """The sidecar alone, here and below: a server that it started is its child."""
        self.process.stop(signal.SIGKILL)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    @property
    def processes(self):
        """The sidecar comes first, so that it never sees its server fail when the host does."""
        return [process for process in (self.process, self.service and self.service.process) if process]

    def kill_host(self):
        kill_all(self.processes)

    def freeze_host(self):
        signal_all(self.processes, signal.SIGSTOP)

    def thaw_host(self):
        signal_all(self.processes, signal.SIGCONT)

    def start_host(self):
        """Starts whichever of the two is not running."""
        if self.service and not self.service.running:
            self.service.start()
        if not self.running:
            self.start()


class System(ABC):
    """Has a `sandbox`, and a shard of Machines."""

    @abstractmethod
    def start(self):
        """Returns itself, healthy."""

    @abstractmethod
    def wait_until_healthy(self):
        """Until there is one primary, and every replica could take over."""

    @abstractmethod
    def primary(self):
        """Its Machine."""

    @abstractmethod
    def replicas(self):
        """Their Machines."""

    @abstractmethod
    def switchover(self):
        """Asks for a planned change of primary, in the safest way that the system offers."""

    @abstractmethod
    def writer(self, **options):
        """A Writer that finds the primary as this system's clients do."""
