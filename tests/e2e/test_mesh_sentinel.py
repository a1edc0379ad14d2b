"""The Sentinel protocol, byte by byte."""

import signal
import socket
import ssl

import pytest
import redis

from harness import Authority, Cluster, wait_until
from harness.mesh import fetch, split


class Connection:
    """Returns arrays as lists, maps as dicts, pushes as tuples, and statuses and errors with their sign."""

    def __init__(self, sandbox, member, tls=None):
        self.socket = socket.create_connection(split(member.entry["sentinel"]), 30)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="localhost")
        self.replies = self.socket.makefile("rb")
        sandbox.defer(self.socket.close)
        sandbox.defer(self.replies.close)

    def __call__(self, line):
        self.socket.sendall(line.encode() + b"\r\n")
        return self.read()

    def read(self):
        line = self.replies.readline().decode().removesuffix("\r\n")
        kind, rest = line[:1], line[1:]
        if kind == "_" or rest == "-1":
            return None
        if kind == "$":
            return self.replies.read(int(rest) + 2)[:-2].decode()
        if kind == "%":
            return {self.read(): self.read() for _ in range(int(rest))}
        if kind in ("*", ">"):
            return (list if kind == "*" else tuple)(self.read() for _ in range(int(rest)))
        return int(rest) if kind == ":" else line

    def is_closed(self):
        try:
            return self.replies.read() == b""
        except (ConnectionResetError, ssl.SSLError):
            return True


@pytest.fixture(scope="module")
def cluster(module_sandbox):
    return Cluster(module_sandbox).listen("http", "sentinel").start()


def test_discovery_in_resp2_and_resp3(sandbox, cluster):
    primary = cluster.wait_until_healthy().primary().service
    ask = Connection(sandbox, cluster["a"])
    assert ask("sentinel get-master-addr-by-name cache") == ["127.0.0.1", str(primary.port)]
    assert ask("SENTINEL GET-MASTER-ADDR-BY-NAME other") is None
    assert ask("SENTINEL MASTER other").startswith("-ERR No such master")
    assert ask("SENTINEL CKQUORUM cache").startswith("+OK 3 usable")
    assert ask("ROLE") == ["sentinel", ["cache"]]
    assert ask("SENTINEL MASTERS")[0][:2] == ["name", "cache"]
    assert ask("HELLO 4").startswith("-NOPROTO")

    hello = ask("HELLO 3 SETNAME me")
    assert (hello["proto"], hello["mode"], hello["id"]) == (3, "sentinel", ask("CLIENT ID"))
    assert ask("CLIENT GETNAME") == "me"
    master = ask("SENTINEL MASTER cache")
    assert (master["flags"], master["num-other-sentinels"], master["quorum"]) == ("master", "2", "2")
    others = {f"{each['ip']}:{each['port']}" for each in ask("SENTINEL SENTINELS cache")}
    assert others == {cluster[name].entry["sentinel"] for name in "bc"}

    library = redis.Sentinel([split(cluster["a"].entry["sentinel"])])
    replicas = {split(member.service.address) for member in cluster.replicas()}
    wait_until(lambda: set(library.discover_slaves("cache")) == replicas)
    assert library.sentinels[0].info()["master0"]["address"] == primary.address


def test_an_ipv6_address_is_given_without_brackets(sandbox):
    cluster = Cluster(sandbox, "a").listen("sentinel")
    service = cluster["a"].service
    cluster["a"].entry |= {"service": f"[0:0::1]:{service.port}", "service_local": service.address}
    ask = Connection(sandbox, cluster.start(wait=False)["a"])
    assert wait_until(lambda: ask("SENTINEL GET-MASTER-ADDR-BY-NAME cache")) == ["::1", str(service.port)]
    assert ask("SENTINEL MASTER cache")[2:6] == ["ip", "::1", "port", str(service.port)]


def test_subscribers_hear_of_a_switch_and_then_of_the_replicas(sandbox, cluster):
    old = cluster.wait_until_healthy().primary()
    by_name, by_pattern, admin = (Connection(sandbox, member) for member in cluster)
    assert by_name("SUBSCRIBE +switch-master") == ["subscribe", "+switch-master", 1]
    assert by_name("PING") == ["pong", ""]
    by_pattern("HELLO 3")
    assert by_pattern("PSUBSCRIBE [+]s[wl]*") == ("psubscribe", "[+]s[wl]*", 1)

    # The reply to what follows it in a pipeline waits its turn.
    assert admin("SENTINEL FAILOVER cache\r\nSENTINEL GET-MASTER-ADDR-BY-NAME cache") == "+OK"
    new = cluster.primary(not_on=old)
    assert admin.read() == ["127.0.0.1", str(new.service.port)]
    switch = f"cache 127.0.0.1 {old.service.port} 127.0.0.1 {new.service.port}"
    assert by_name.read() == ["message", "+switch-master", switch]
    assert by_pattern.read()[2:] == ("+switch-master", switch)
    channel, text = by_pattern.read()[2:]
    assert channel == "+slave" and text.endswith(f"@ cache 127.0.0.1 {new.service.port}")
    assert by_name("UNSUBSCRIBE") == ["unsubscribe", "+switch-master", 0]
    assert by_name("PING") == "+PONG"


@pytest.mark.parametrize("text", ["*1\r\n$999999999", "*999999", "*1\r\n+PING", "POST / HTTP/1.1"])
def test_bad_input_ends_that_connection_alone(sandbox, cluster, text):
    good, bad = Connection(sandbox, cluster["a"]), Connection(sandbox, cluster["a"])
    assert good("FLUSHALL").startswith("-ERR unknown command")
    assert good("SENTINEL MASTER").startswith("-ERR wrong number")
    assert bad(text).startswith("-ERR Protocol error")
    assert bad.is_closed()
    assert good("PING") == "+PONG"


def test_a_client_that_does_not_read_is_not_read_and_loses_nothing(sandbox, cluster):
    lazy = Connection(sandbox, cluster["a"])
    request = b"PING " + b"x" * 8000 + b"\r\n"
    lazy.socket.settimeout(0.3)
    sent = 0
    with pytest.raises(TimeoutError):
        while sent < 20000:
            lazy.socket.sendall(request)
            sent += 1
    assert Connection(sandbox, cluster["a"])("PING") == "+PONG"
    lazy.socket.settimeout(30)
    assert all(len(lazy.read()) == 8000 for _ in range(sent))


def test_a_member_that_is_cut_off_names_no_primary(sandbox, cluster):
    alone = cluster.wait_until_healthy().replicas()[0]
    ask = Connection(sandbox, alone)
    others = cluster.others(alone)
    for member in others:
        member.freeze()
        sandbox.defer(member.thaw)
    wait_until(lambda: ask("SENTINEL GET-MASTER-ADDR-BY-NAME cache") is None)
    wait_until(lambda: ask("SENTINEL CKQUORUM cache").startswith("-NOQUORUM"))
    with pytest.raises(redis.sentinel.MasterNotFoundError):
        redis.Sentinel([split(alone.entry["sentinel"])]).discover_master("cache")
    wait_until(lambda: fetch(alone, "/readyz").status == 503)
    assert [fetch(alone, path).status for path in ("/primary", "/replica", "/healthz")] == [503, 503, 200]


def test_credentials_are_those_of_the_api_and_follow_a_reload(sandbox):
    authority = Authority(sandbox.path)
    server, operator = authority.issue("server"), authority.issue("operator")
    (sandbox.path / "read.token").write_text("reader\n")
    tls = {"cert_file": str(server.cert), "key_file": str(server.key), "ca_file": str(authority.cert)}
    rights = {"read_only": {"token_file": "read.token"}, "admin": {"certificates": ["operator"]}}
    member = Cluster(sandbox, "a", tls=tls, api=rights).listen("sentinel").start(wait=False)["a"]

    context = ssl.create_default_context(cafile=authority.cert)
    reader = Connection(sandbox, member, context)
    for command in ("PING", "SENTINEL MASTERS", "SUBSCRIBE x", "HELLO 3"):
        assert reader(command).startswith("-NOAUTH")
    assert reader("AUTH wrong").startswith("-WRONGPASS")
    assert reader("HELLO 3 AUTH default reader")["proto"] == 3
    assert reader("SENTINEL FAILOVER cache").startswith("-NOPERM")
    context.load_cert_chain(operator.cert, operator.key)
    admin = Connection(sandbox, member, context)
    assert admin("SENTINEL FAILOVER other").startswith("-ERR No such master")

    (sandbox.path / "read.token").write_text("rotated\n")
    member.process.send_signal(signal.SIGHUP)
    assert reader.is_closed()
    assert admin("PING") == "+PONG"
    assert Connection(sandbox, member, context)("AUTH rotated") == "+OK"
