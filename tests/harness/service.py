"""What Cluster, Writer and the chaos tests need of a managed server."""

from abc import ABC, abstractmethod


class WriteFailed(Exception):
    """The server did not acknowledge the write, though it may have made it."""


class Session(ABC):
    """One connection, made from the calling thread's host."""

    @abstractmethod
    def write(self, value):
        """Stores a string, or raises WriteFailed."""

    @abstractmethod
    def confirm(self, acks):
        """Whether the last write is confirmed, in the sense of the guarantees."""

    @abstractmethod
    def close(self):
        pass


class Service(ABC):
    driver = None  # in the configuration file
    user = None  # whom the server and its sidecar run as

    def __init__(self, sandbox, name):
        self.sandbox = sandbox
        self.name = name
        self.host = sandbox.host(name)
        self.port = sandbox.port()
        self.process = None

    def __repr__(self):
        return f"{type(self).__name__}({self.name})"

    @property
    def address(self):
        return f"{self.host.ip}:{self.port}"

    def member_settings(self):
        return {"service": self.address}

    def shard_settings(self):
        return {"driver": self.driver}

    @abstractmethod
    def start(self):
        """Returns once it answers. After a crash, does what the host's init system would."""

    @property
    def running(self):
        return bool(self.process and self.process.running)

    def kill(self):
        self.process.kill()

    def freeze(self):
        self.process.freeze()

    def thaw(self):
        self.process.thaw()

    @abstractmethod
    def is_primary(self):
        """By the server's own word; false if it does not answer."""

    @abstractmethod
    def follows(self, primary):
        """Whether it streams from that Service."""

    @abstractmethod
    def session(self, timeout):
        """A Session whose every step takes at most `timeout` seconds, or raises WriteFailed."""

    @abstractmethod
    def stored(self):
        """The set of all values that sessions have written."""
