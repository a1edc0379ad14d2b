"""Stock Redis and Valkey servers."""

import re
import socket

import redis

from .programs import CACHE, run
from .service import Service, Session, WriteFailed

WRITES_KEY = "writes"


class RedisSession(Session):
    """Speaks the protocol itself, since a client library's retries and set-up would blur the timings."""

    def __init__(self, server, timeout, key=WRITES_KEY):
        self._key = key
        self._wait_ms = int(timeout * 1000 / 2)
        try:
            self._socket = socket.create_connection((server.host.ip, server.port), timeout)
        except OSError as error:
            raise WriteFailed(error) from None
        self._replies = self._socket.makefile("rb")
        if server.password:
            self._call(f"AUTH {server.password}")

    def write(self, value):
        self._call(f"SADD {self._key} {value}")

    def confirm(self, acks):
        return int(self._call(f"WAIT {acks} {self._wait_ms}")) >= acks

    def close(self):
        self._replies.close()
        self._socket.close()

    def _call(self, command):
        try:
            self._socket.sendall(f"{command}\r\n".encode())
            reply = self._replies.readline()
        except OSError as error:
            raise WriteFailed(error) from None
        if not reply.startswith((b":", b"+")):
            raise WriteFailed(reply or "closed")
        return reply[1:]


class HostConnection(redis.Connection):
    """Connects from the server's own host, which no partition cuts off."""

    def __init__(self, origin, **options):
        super().__init__(**options)
        self._origin = origin

    def _connect(self):
        with self._origin.entered():
            return super()._connect()


class Redis(Service):
    """`options` are the server's own, with _ for -: Redis(sandbox, "a", requirepass="x", appendonly="yes")."""

    driver = "redis"
    executable = "redis-server"

    def __init__(self, sandbox, name, **options):
        super().__init__(sandbox, name)
        self.directory = sandbox.directory(f"{name}-redis")
        self.password = options.get("requirepass")
        self.options = {
            "bind": self.host.ip,
            "port": self.port,
            "dir": self.directory,
            "save": "",
            "protected_mode": "no",
            # The default holds every first sync back for five seconds.
            "repl_diskless_sync_delay": 0,
            **options,
        }
        pool = redis.ConnectionPool(
            HostConnection,
            origin=self.host,
            host=self.host.ip,
            port=self.port,
            password=self.password,
            socket_timeout=10,
            decode_responses=True,
        )
        self.client = redis.Redis(connection_pool=pool)
        sandbox.defer(pool.disconnect)

    @classmethod
    def version(cls):
        return re.search(r"v=(\S+)", run(cls.executable, "--version").stdout)[1]

    def arguments(self):
        words = []
        for key, value in self.options.items():
            words += [f"--{key.replace('_', '-')}", *(value if isinstance(value, list | tuple) else [value])]
        return words

    def start(self, wait=True):
        self.process = self.sandbox.spawn(
            f"{self.name}-redis", self.executable, *self.arguments(), host=self.host
        )
        if wait:
            self.process.wait_for(self.info, "its first answer", interval=0.005)
        return self

    def wipe(self):
        """Removes the snapshot that a full sync leaves, so that the next start is empty."""
        (self.directory / "dump.rdb").unlink(missing_ok=True)

    def info(self, section="replication"):
        """Empty if it does not answer."""
        try:
            return self.client.info(section)
        except redis.RedisError:
            return {}

    def follow(self, primary):
        self.client.execute_command("REPLICAOF", primary.host.ip, primary.port)

    def is_primary(self):
        return self.info().get("role") == "master"

    def follows(self, primary):
        info = self.info()
        upstream = f"{info.get('master_host')}:{info.get('master_port')}"
        return upstream == primary.address and info["master_link_status"] == "up"

    def session(self, timeout):
        return RedisSession(self, timeout)

    def stored(self):
        # The first call may meet a connection that a change of role has ended.
        self.info()
        return self.client.smembers(WRITES_KEY)


class Valkey(Redis):
    executable = "valkey-server"


class Redis8(Redis):
    """It sends a full copy over a second connection, and keeps an offset beside its append-only file."""

    executable = str(CACHE / "redis-server/bin/redis-server")
