"""Clients and proxies that follow a primary through Sentinel, HTTP or xDS, and know nothing of Hearsay."""

import http.client
import json
import queue
import subprocess
import threading
import time
from types import SimpleNamespace

import redis
import redis.sentinel

from .api import api
from .programs import ROOT, Unavailable
from .redis_server import WRITES_KEY, RedisSession
from .service import WriteFailed
from .waiting import wait_until
from .writer import SERIALS, Write, Writer

EXAMPLES = ROOT / "config/examples"
TYPE_URLS = {
    "Cluster": "type.googleapis.com/envoy.config.cluster.v3.Cluster",
    "ClusterLoadAssignment": "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment",
    "Listener": "type.googleapis.com/envoy.config.listener.v3.Listener",
}


def split(address):
    host, _, port = address.rpartition(":")
    return host, int(port)


def fetch(member, path, method="GET", headers=None):
    """The response, with its body as `text`."""
    connection = http.client.HTTPConnection(*split(member.entry["http"]), timeout=10)
    try:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


class RedisPyWriter(Writer):
    """redis-py in Sentinel mode. `sentinels` are (host, port) pairs, and `servers` all the shard's Services."""

    def __init__(self, sandbox, sentinels, servers, timeout=0.1):
        self._servers = {split(server.address): server for server in servers}
        self._redis = redis.sentinel.Sentinel(sentinels, socket_timeout=timeout).master_for("cache")
        super().__init__(sandbox, None)

    def _attempt(self):
        value, sent = str(next(SERIALS)), time.monotonic()
        try:
            self._redis.sadd(WRITES_KEY, value)
        except redis.RedisError:
            self.failures += 1
        else:
            server = self._servers[self._redis.connection_pool.master_address]
            self.writes.append(Write(value, server, sent, time.monotonic()))


class IoredisWriter(Writer):
    """ioredis in Sentinel mode, with its defaults unless `options` change them."""

    def __init__(self, sandbox, sentinels, servers, **options):
        if not (ROOT / "tests/node_modules/ioredis").exists():
            raise Unavailable("ioredis is not installed")
        options |= {"name": "cache", "sentinels": [{"host": host, "port": port} for host, port in sentinels]}
        script = ROOT / "tests/harness/ioredis_writer.js"
        self._servers = {server.address: server for server in servers}
        self._process = sandbox.spawn("ioredis", "node", script, json.dumps(options), stdout=subprocess.PIPE)
        super().__init__(sandbox, None)

    def stop(self):
        self._process.kill()
        return super().stop()

    def _run(self):
        with self._process.popen.stdout as lines:
            for value, address, sent, acknowledged in (line.decode().split() for line in lines):
                self.writes.append(Write(value, self._servers[address], float(sent), float(acknowledged)))


class HAProxyWriter(Writer):
    """A plain client, through a real HAProxy that runs the example configuration with this cluster's ports."""

    def __init__(self, cluster, timeout=0.1):
        sandbox = cluster.sandbox
        self.ports = {"6380": sandbox.port(), "6381": sandbox.port()}
        text = (EXAMPLES / "haproxy/haproxy.cfg").read_text()
        for old, port in self.ports.items():
            text = text.replace(f"127.0.0.1:{old}", f"127.0.0.1:{port}")
        for number, member in enumerate(cluster, 1):
            _, port = split(member.entry["http"])
            text = text.replace(f"10.0.0.{number}:6379 port 7411", f"{member.service.address} port {port}")
        assert "10.0.0." not in text
        (sandbox.path / "haproxy.cfg").write_text(text)
        sandbox.spawn("haproxy", "haproxy", "-db", "-f", sandbox.path / "haproxy.cfg")
        self._servers = {member.service.port: member.service for member in cluster}
        proxy = SimpleNamespace(session=self._connect)
        super().__init__(sandbox, lambda failed: proxy, timeout=timeout)

    def _connect(self, timeout):
        proxy = SimpleNamespace(host=self._host, port=self.ports["6380"], password=None)
        session = RedisSession(proxy, timeout)
        try:
            self._server = self._servers[
                int(session._call("EVAL \"return 0+redis.call('info','server'):match('tcp_port:(%d+)')\" 0"))
            ]
        except WriteFailed:
            session.close()
            raise
        return session


class Discovery:
    """One xDS stream, spoken by hand."""

    def __init__(self, sandbox, member):
        self._requests = queue.SimpleQueue()
        self.responses = []
        self.arrivals = []  # by time.time()
        self._taken = 0
        method = "/envoy.service.discovery.v3.AggregatedDiscoveryService/StreamAggregatedResources"
        self.call = member.rpc[method](iter(self._requests.get, None), timeout=None)
        threading.Thread(target=self._read, daemon=True).start()
        sandbox.defer(self._requests.put, None)
        sandbox.defer(self.call.cancel)

    def ask(self, kind, *names, **fields):
        request = api["envoy.service.discovery.v3.DiscoveryRequest"]
        self._requests.put(request(type_url=TYPE_URLS.get(kind, kind), resource_names=names, **fields))

    def next(self, kind):
        """The next response, which must be of that kind, and its resources."""
        wait_until(lambda: len(self.responses) > self._taken, f"a response with {kind}", interval=0.002)
        response = self.responses[self._taken]
        self._taken += 1
        assert response.type_url == TYPE_URLS.get(kind, kind)
        return response, [api[f"envoy.{kind}"].FromString(each.value) for each in response.resources]

    def _read(self):
        try:
            for response in self.call:
                self.arrivals.append(time.time())
                self.responses.append(response)
        except type(self.call):
            pass  # `call` has the status


def endpoints(assignment):
    """{address: (zone, whether it is healthy)}"""
    return {
        f"{socket.address}:{socket.port_value}": (locality.locality.zone, each.health_status == each.HEALTHY)
        for locality in assignment.endpoints
        for each in locality.lb_endpoints
        for socket in [each.endpoint.address.socket_address]
    }


def xds_bootstrap(sandbox, member):
    """The environment in which a gRPC client resolves xds:/// names at that member."""
    path = sandbox.path / "xds-bootstrap.json"
    path.write_text(
        (EXAMPLES / "grpc/xds-bootstrap.json").read_text().replace("127.0.0.1:7410", member.address)
    )
    return {"GRPC_XDS_BOOTSTRAP": str(path)}
