"""Hosts in network namespaces on one bridge, with partitions and added latency.

The namespaces have no names and nothing outside refers to them, so any number of networks coexist, no packet
can leave one, and each vanishes with its last process."""

import contextlib
import ctypes
import os
import subprocess
import threading

from .programs import Unavailable, program, run
from .waiting import wait_until

CLONE_NEWNET = 0x40000000
CURRENT_NAMESPACE = "/proc/thread-self/ns/net"
LIBC = ctypes.CDLL(None, use_errno=True)

FILTER = """
table bridge faults {
    set cuts { type ipv4_addr . ipv4_addr; }
    chain forward { type filter hook forward priority 0; ip saddr . ip daddr @cuts drop; }
}
"""


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def returning():
    """Puts the calling thread back in the namespace that it is in now."""
    with open(CURRENT_NAMESPACE) as home:
        try:
            yield
        finally:
            if not os.path.samestat(os.fstat(home.fileno()), os.stat(CURRENT_NAMESPACE)):
                checked(LIBC.setns(home.fileno(), CLONE_NEWNET))


class Loopback:
    name = "loopback"
    ip = "127.0.0.1"
    prefix = ()

    def entered(self):
        return contextlib.nullcontext()


LOOPBACK = Loopback()


class Host:
    def __init__(self, name, ip=None):
        self.name = name
        self.ip = ip
        with returning():
            try:
                checked(LIBC.unshare(CLONE_NEWNET))
            except OSError as error:
                raise Unavailable(f"network namespaces are not allowed: {error.strerror}") from None
            self._namespace = os.open(CURRENT_NAMESPACE, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._namespace}"
        self.prefix = (program("nsenter"), f"--net={self.path}")

    @contextlib.contextmanager
    def entered(self):
        """Sockets, threads and processes that the calling thread makes meanwhile belong to this host."""
        with returning():
            checked(LIBC.setns(self._namespace, CLONE_NEWNET))
            yield

    def run(self, *argv, **options):
        with self.entered():
            return run(*argv, **options)

    def configure(self, *commands):
        self.run("ip", "-batch", "-", input="\n".join(commands))

    def bytes_sent(self):
        """With Ethernet and IP headers."""
        with self.entered(), open("/proc/thread-self/net/dev") as table:
            return next(int(line.split()[9]) for line in table if line.split()[0] == "eth0:")

    def close(self):
        os.close(self._namespace)


class Network:
    """Made by Sandbox.enter_network. Every host but the client takes `delay_ms` longer to send a packet."""

    def __init__(self, sandbox, delay_ms=0):
        self._sandbox = sandbox
        self._delay_ms = delay_ms
        self._lock = threading.Lock()
        self._hosts = {}
        self._switch = Host("switch")
        self._switch.configure("link add bridge type bridge", "link set bridge up")
        self._switch.run("nft", "-f", "-", input=FILTER)
        self.client = self.host("client")
        self._visit = contextlib.ExitStack()
        self._visit.enter_context(self.client.entered())

    def host(self, name):
        with self._lock:
            if name not in self._hosts:
                self._hosts[name] = self._make_host(name, len(self._hosts) + 1)
            return self._hosts[name]

    def cut(self, senders, receivers, both_ways=True):
        """Silently drops what any of `senders` sends to any of `receivers`, from one instant on."""
        pairs = {(one.ip, other.ip) for one in senders for other in receivers if one is not other}
        if both_ways:
            pairs |= {(other, one) for one, other in pairs}
        elements = ", ".join(f"{one} . {other}" for one, other in pairs)
        self._switch.run("nft", "-f", "-", input=f"add element bridge faults cuts {{ {elements} }}\n")

    def others(self, *hosts):
        return [host for host in self._hosts.values() if host not in hosts]

    def isolate(self, *hosts):
        """Cuts them off from all the rest, the client included."""
        self.cut(hosts, self.others(*hosts))

    def heal(self):
        self._switch.run("nft", "flush set bridge faults cuts")

    def close(self):
        self._visit.close()
        for host in [*self._hosts.values(), self._switch]:
            host.close()

    def _make_host(self, name, number):
        host = Host(name, f"10.77.{number // 250}.{number % 250 + 1}")
        port = f"port{number}"
        self._switch.configure(
            f"link add {port} type veth peer name eth0 netns {host.path}", f"link set {port} master bridge up"
        )
        host.configure("link set lo up", f"address add {host.ip}/16 dev eth0", "link set eth0 up")
        if self._delay_ms and name != "client":
            self._add_delay(port, number)
        return host

    def _add_delay(self, port, number):
        """Splices wirefilter into a host's link: unlike netem, it needs nothing of the kernel but taps."""
        near, far, side = f"near{number}", f"far{number}", f"side{number}"
        self._switch.configure(
            f"link add {side} up type bridge",
            f"tuntap add {near} mode tap",
            f"tuntap add {far} mode tap",
            f"link set {port} master {side}",
            f"link set {near} master {side} up",
            f"link set {far} master bridge up",
        )
        hub = self._sandbox.path / f"hub{number}"
        # Both programs exit at the end of their input.
        options = {"host": self._switch, "stdin": subprocess.PIPE}
        self._sandbox.spawn(hub.name, "vde_switch", "--hub", "--tap", near, "--sock", hub, **options)
        wait_until((hub / "ctl").exists)
        wire = ["wirefilter", "-v", f"{hub}:tap://{far}", "-d", f"LR{self._delay_ms}"]
        self._sandbox.spawn(f"wire{number}", *wire, **options)
        wait_until(lambda: "state UP" in self._switch.run("ip", "link", "show", far).stdout)
