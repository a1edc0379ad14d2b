"""Real daemons, servers and networks for the end-to-end tests and the benchmarks."""

from .api import Client, api
from .certificates import Authority
from .cluster import Cluster
from .member import Member
from .network import LOOPBACK, Host, Network
from .process import Process, kill_all, signal_all
from .programs import BIN, ROOT, Unavailable, hearsay, program, run
from .redis_server import Redis, Redis8, Valkey
from .sandbox import Sandbox
from .service import Service, Session, WriteFailed
from .system import Machine, System
from .waiting import holds_for, in_parallel, wait_until
from .writer import Writer

__all__ = [
    "BIN",
    "LOOPBACK",
    "ROOT",
    "Authority",
    "Client",
    "Cluster",
    "Host",
    "Machine",
    "Member",
    "Network",
    "Process",
    "Redis",
    "Redis8",
    "Sandbox",
    "Service",
    "Session",
    "System",
    "Unavailable",
    "Valkey",
    "WriteFailed",
    "Writer",
    "api",
    "hearsay",
    "holds_for",
    "in_parallel",
    "kill_all",
    "program",
    "run",
    "signal_all",
    "wait_until",
]
