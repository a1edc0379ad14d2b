"""Redis Cluster, Valkey Cluster and Sentinel, with stock settings but for the timeout."""

import binascii
import contextlib

import redis

from harness import Machine, Redis, System, Valkey, wait_until
from harness.redis_server import WRITES_KEY
from harness.writer import Writer, ask_in_turn

SLOT_COUNT = 16384
WRITES_SLOT = binascii.crc_hqx(WRITES_KEY.encode(), 0) % SLOT_COUNT


def ask(server, *command):
    """One raw reply, on a new connection from the caller's host; None if there is none within 100 ms."""
    connection = redis.Connection(server.host.ip, server.port, socket_timeout=0.1, decode_responses=True)
    with contextlib.suppress(redis.RedisError), contextlib.ExitStack() as stack:
        stack.callback(connection.disconnect)
        connection.send_command(*command)
        return connection.read_response()


class RedisPeer(System):
    """A `shard` of three Machines, and `advisers`: the servers that clients ask for its primary."""

    def primary(self):
        (found,) = [machine for machine in self.shard if machine.service.is_primary()]
        return found

    def replicas(self):
        primary = self.primary()
        return [machine for machine in self.shard if machine is not primary]

    def writer(self, **options):
        return Writer(self.sandbox, ask_in_turn(self.advisers, self.primary_according_to), **options)

    def server_on(self, port):
        return next((machine.service for machine in self.shard if machine.service.port == int(port)), None)

    def wait_until_replicating(self):
        def replicating():
            primary = self.primary().service
            return all(machine.service.follows(primary) for machine in self.replicas())

        wait_until(replicating, "replication", 120, interval=0.1, ignore=ValueError)


class RedisCluster(RedisPeer):
    """The shard, and two more primaries: only primaries vote, and a failover needs a majority of them."""

    title = "Redis Cluster"
    server = Redis

    def __init__(self, sandbox, timeout_ms=1000):
        self.sandbox = sandbox
        # The barrier keeps the shard's replicas from moving to the two primaries that have none.
        options = {
            "cluster_enabled": "yes",
            "cluster_node_timeout": timeout_ms,
            "cluster_migration_barrier": 9,
        }
        self.advisers = [
            self.server(sandbox, name, cluster_port=sandbox.port(), **options) for name in "abcde"
        ]
        self.shard = [Machine(sandbox, server.name, server) for server in self.advisers[:3]]

    def start(self):
        first, *replicas, fourth, fifth = [server.start() for server in self.advisers]
        for epoch, (server, slots) in enumerate(
            [(first, (2, SLOT_COUNT - 1)), (fourth, (0, 0)), (fifth, (1, 1))]
        ):
            server.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            server.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", epoch + 1)
        for server in self.advisers[1:]:
            first.client.execute_command(
                "CLUSTER", "MEET", server.host.ip, server.port, server.options["cluster_port"]
            )
        identity = first.client.execute_command("CLUSTER", "MYID")
        for server in replicas:
            wait_until(lambda server=server: ask(server, "CLUSTER", "REPLICATE", identity), interval=0.1)
        return self.wait_until_healthy()

    def wait_until_healthy(self):
        def settled(server):
            with server.host.entered():
                info, nodes = (ask(server, "CLUSTER", what) or "" for what in ("INFO", "NODES"))
            return "cluster_state:ok" in info and nodes.count("slave") == 2 and "fail" not in nodes

        self.wait_until_replicating()
        wait_until(lambda: all(map(settled, self.advisers)), "a settled cluster", 60, interval=0.1)
        return self

    def primary_according_to(self, adviser):
        ranges = ask(adviser, "CLUSTER", "SLOTS") or []
        return next(
            (self.server_on(node[1]) for first, last, node, *_ in ranges if first <= WRITES_SLOT <= last),
            None,
        )

    def switchover(self):
        self.replicas()[0].service.client.execute_command("CLUSTER", "FAILOVER")


class ValkeyCluster(RedisCluster):
    title = "Valkey Cluster"
    server = Valkey


class SentinelServer(Valkey):
    def __init__(self, sandbox, name, watched, timeout_ms):
        super().__init__(sandbox, name)
        self.directory = sandbox.directory(f"{name}-sentinel")
        (self.directory / "sentinel.conf").write_text(
            f"bind {self.host.ip}\nport {self.port}\ndir {self.directory}\nprotected-mode no\n"
            f"sentinel monitor cache {watched.host.ip} {watched.port} 2\n"
            f"sentinel down-after-milliseconds cache {timeout_ms}\n"
        )

    def arguments(self):
        return [self.directory / "sentinel.conf", "--sentinel"]

    def info(self, section="sentinel"):
        return super().info(section)


class SentinelMachine(Machine):
    sentinel = None

    def start(self):
        self.process = self.sentinel.start().process


class Sentinel(RedisPeer):
    """Three Valkey servers, each with a Sentinel beside it, watching the master "cache"."""

    title = "Valkey Sentinel"
    server = Valkey

    def __init__(self, sandbox, timeout_ms=1000):
        self.sandbox = sandbox
        self.shard = [SentinelMachine(sandbox, name, self.server(sandbox, name)) for name in "abc"]
        for machine in self.shard:
            machine.sentinel = SentinelServer(sandbox, machine.name, self.shard[0].service, timeout_ms)
        self.advisers = [machine.sentinel for machine in self.shard]

    def start(self):
        first, *replicas = [machine.service.start() for machine in self.shard]
        for server in replicas:
            server.follow(first)
        self.wait_until_replicating()
        for machine in self.shard:
            machine.start()
        return self.wait_until_healthy()

    def wait_until_healthy(self):
        def settled(sentinel):
            wanted = {"status": "ok", "address": self.primary().service.address, "slaves": 2, "sentinels": 3}
            return wanted.items() <= sentinel.info().get("master0", {}).items()

        self.wait_until_replicating()
        wait_until(lambda: all(map(settled, self.advisers)), "settled Sentinels", 60, 0.1, ValueError)
        return self

    def primary_according_to(self, adviser):
        address = ask(adviser, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "cache")
        return address and self.server_on(address[1])

    def switchover(self):
        self.advisers[1].client.execute_command("SENTINEL", "FAILOVER", "cache", "COORDINATED")
