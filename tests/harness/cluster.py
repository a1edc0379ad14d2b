"""A Hearsay cluster of real processes."""

import base64
import os
import shutil

import grpc
import yaml

from .api import api
from .member import Member
from .redis_server import Redis
from .system import System
from .waiting import in_parallel, wait_until
from .writer import Writer, ask_in_turn


def merge(into, changes):
    """Nested mappings merge, and None removes a key."""
    for key, value in changes.items():
        if value is None:
            into.pop(key, None)
        elif isinstance(value, dict):
            merge(into.setdefault(key, {}), value)
        else:
            into[key] = value


class Cluster(System):
    """Cluster(sandbox).start()                               a, b and c, each with a Redis of the shard "cache"
    Cluster(sandbox, shard=None, node_timeout="2s")           no shard; keywords go into the file
    Cluster(sandbox, "ab", service=Valkey, shards={"cache": {"prefer": "availability"}})

    `service` is called with the sandbox and a member's name, or is None. Call sandbox.enter_network() first
    to give each member a host of its own. Until start(), change `config`, or `add` members, at will."""

    def __init__(self, sandbox, names="abc", shard="cache", service=Redis, **settings):
        self.sandbox = sandbox
        self.config_path = sandbox.path / "cluster.yaml"
        self.key_path = sandbox.path / "cluster.key"
        self.config = {"cluster": "test", "key_file": self.key_path.name, "members": {}}
        self.client_options = {}  # of api.Client, for Member.rpc
        self.members = {}
        self._service = service
        self.key_path.touch(0o600)
        self.key_path.write_bytes(base64.b64encode(os.urandom(32)) + b"\n")
        for name in names:
            self.add(name, shard)
        merge(self.config, settings)

    def __getitem__(self, name):
        return self.members[name]

    def __iter__(self):
        return iter(list(self.members.values()))

    def add(self, name, shard=None, service=None, **entry):
        """Adds a member to `config`, and starts nothing. True gives a port: add("d", http=True)."""
        make = service or self._service
        member = Member(self, name, make(self.sandbox, name) if shard and make else None)
        self.members[name] = member
        self.config["members"][name] = member.entry
        if shard:
            member.entry["shard"] = shard
            defaults = member.service.shard_settings() if member.service else {}
            self.config.setdefault("shards", {}).setdefault(shard, defaults)
        if member.service:
            member.entry |= member.service.member_settings()
        if member.user:
            shutil.chown(self.key_path, member.user)
        self.listen(*(key for key, value in entry.items() if value is True), on=[member])
        merge(member.entry, {key: value for key, value in entry.items() if value is not True})
        return member

    def listen(self, *keys, on=None):
        """Gives every member a loopback address for each key: listen("http", "sentinel")."""
        for member in on or self:
            member.entry |= {key: f"127.0.0.1:{self.sandbox.port()}" for key in keys}
        return self

    def write_config(self, **changes):
        merge(self.config, changes)
        self.config_path.write_text(yaml.safe_dump(self.config, sort_keys=False))
        return self.config_path

    def start_services(self):
        in_parallel(lambda m: m.service.start(), [m for m in self if m.service and not m.service.running])
        return self

    def start(self, wait=True):
        """Writes the file and starts all that is not running. Waits until the cluster is healthy."""
        self.write_config()
        self.start_services()
        starting = [member.start(wait=False) for member in self if not member.running]
        for member in starting:
            member.wait_until_listening()
        if wait:
            self.wait_until_healthy()
        return self

    def running(self, shard=None):
        return [member for member in self if member.running and shard in (None, member.shard)]

    def others(self, *members):
        return [member for member in self.running() if member not in members]

    def first_shard(self):
        return next(iter(self.config["shards"]))

    def primary(self, shard=None, among=None, not_on=None, timeout=30):
        """Waits until all of `among` (by default, all that run but `not_on`) name one Member, and returns it."""
        shard = shard or self.first_shard()

        def agreed():
            names = {member.sees(shard).primary for member in among or self.others(not_on)}
            assert len(names) == 1 and names != {""}, f"they name {names}"
            return self[min(names)] is not not_on and self[min(names)]

        return wait_until(agreed, f"a primary of {shard} (not on {not_on})", timeout, ignore=grpc.RpcError)

    def replicas(self, shard=None):
        primary = self.primary(shard)
        return [member for member in self.running(primary.shard) if member is not primary]

    def switchover(self, shard=None):
        primary = self.primary(shard)
        primary.rpc.Switchover(shard=primary.shard)

    def wait_until_healthy(self, timeout=60):
        """All that run see each other alive, and agree on primaries whose running replicas are all in sync."""
        shards = {member.shard for member in self.running() if member.service}

        def healthy():
            running = self.running()
            for member in running:
                assert member.rpc.GetStatus().config_version, f"{member} has no committed configuration"
                alive = {name for name, seen in member.members().items() if seen.health == api.HEALTH_ALIVE}
                assert alive >= {each.name for each in running}, f"{member} sees only {alive}"
            views = [{shard.name: shard for shard in member.rpc.ListShards().shards} for member in running]
            for shard in shards:
                self._check_shard([view.get(shard, api.Shard(name=shard)) for view in views])
            return True

        wait_until(healthy, "a healthy cluster", timeout, ignore=grpc.RpcError)
        return self

    def _check_shard(self, views):
        first = views[0]
        assert first.primary and self[first.primary].running, f"no primary: {first}"
        replicas = {m.name for m in self.running(first.name) if m.service.running} - {first.primary}
        for view in views:
            assert (view.primary, view.epoch, view.phase) == (first.primary, first.epoch, api.PHASE_STABLE), (
                view
            )
            assert set(view.in_sync) == replicas, f"in sync in {first.name}: {view.in_sync}, not {replicas}"

    def writer(self, shard=None, **options):
        """A Writer that asks the sidecars for the primary."""
        shard = shard or self.first_shard()

        def ask(member):
            try:
                name = member.running and member.sees(shard, timeout=0.1).primary
            except grpc.RpcError:
                return None
            return self[name].service if name else None

        members = [member for member in self if member.shard in (shard, None)]
        return Writer(self.sandbox, ask_in_turn(members, ask), **options)
