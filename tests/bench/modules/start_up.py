"""How long hearsayd takes from being spawned to serving."""

import socket
import subprocess
import time

from bench import HEARSAY, comparison
from harness import BIN, Cluster, Sandbox


def start_ms(member, manager):
    argv = [BIN / "hearsayd", "--config", member.config_path, "--name", member.name]
    began = time.perf_counter()
    with subprocess.Popen(
        argv, env={"NOTIFY_SOCKET": manager.getsockname()}, stderr=subprocess.DEVNULL
    ) as daemon:
        try:
            assert manager.recv(100) == b"READY=1"
            return (time.perf_counter() - began) * 1000
        finally:
            daemon.kill()


@comparison
def start_up(bench):
    """A first start, which makes the data directory, and a restart after kill -9."""
    runs = bench.pick(3, 10)
    for size in (10, 200):
        with Sandbox() as sandbox, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(sandbox.path / "notify"))
            manager.settimeout(30)
            names = [f"m{number}" for number in range(size)]
            cluster = Cluster(sandbox, names, shard=None, voters=names[:3])
            cluster.write_config()
            for title in ("First start", "Restart"):
                row = bench.row(f"{title} of hearsayd, {size} members in the file", "ms")
                row.add(HEARSAY, [start_ms(cluster[name], manager) for name in names[:runs]])
