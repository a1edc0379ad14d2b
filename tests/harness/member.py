"""One sidecar, and the server beside it."""

import json
import socket

from .api import Client
from .programs import hearsay
from .system import Machine


class Member(Machine):
    """Made by Cluster.add. `entry` is its part of the configuration file."""

    def __init__(self, cluster, name, service):
        sandbox = cluster.sandbox
        super().__init__(sandbox, name, service)
        self.cluster = cluster
        self.user = service.user if service else None
        self.directory = sandbox.directory(name, self.user)
        self.config_path = cluster.config_path
        self._client = None
        # Beyond loopback the API needs TLS, so in a network it is on a socket file.
        grpc = f"unix:{self.directory}/api" if sandbox.network else f"127.0.0.1:{sandbox.port()}"
        self.entry = {
            "bus": f"{self.host.ip}:{sandbox.port(2)}",
            "grpc": grpc,
            "data_dir": str(self.directory / "data"),
        }
        sandbox.defer(self._disconnect)

    @property
    def address(self):
        return self.entry["grpc"]

    @property
    def shard(self):
        return self.entry.get("shard")

    @property
    def rpc(self):
        if not self._client:
            self._client = Client(self.address, **self.cluster.client_options)
        return self._client

    def hearsay(self, *arguments, **options):
        """Runs the command against this member. See programs.run."""
        return hearsay(*arguments, "--addr", self.address, **options)

    def json(self, *arguments, **options):
        return json.loads(self.hearsay(*arguments, "--json", **options).stdout)

    def sees(self, shard=None, timeout=10):
        """Its view of a shard: by default its own, or else the first."""
        shard = shard or self.shard
        return self.rpc.ListShards(shards=[shard] if shard else [], timeout=timeout).shards[0]

    def members(self):
        """Its view of each member, by name."""
        return {member.name: member for member in self.rpc.ListMembers().members}

    def start(self, wait=True, **options):
        """Starts the sidecar alone. For the options, see Sandbox.spawn."""
        sandbox = self.cluster.sandbox
        self._disconnect()
        argv = [sandbox.built("hearsayd", self.user), "--config", self.config_path, "--name", self.name]
        self.process = sandbox.spawn(self.name, *argv, host=self.host, user=self.user, **options)
        if wait:
            self.wait_until_listening()
        return self

    def wait_until_listening(self):
        self.process.wait_for(self._listening, "its API", interval=0.01)
        # A writer may have tried too early.
        self._disconnect()

    def stop(self):
        assert self.process.stop() == 0, self.process.log

    def _listening(self):
        host, _, port = self.address.rpartition(":")
        try:
            if host == "unix":
                with socket.socket(socket.AF_UNIX) as probe:
                    probe.connect(str(self.config_path.parent / port))
            else:
                with self.host.entered():
                    socket.create_connection((host.strip("[]"), int(port)), 1).close()
        except OSError:
            return False
        return True

    def _disconnect(self):
        # Dropped and not closed, since a writer's thread may be in a call. A new channel skips the back-off.
        self._client = None
