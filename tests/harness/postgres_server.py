"""Stock PostgreSQL servers, which their sidecars stop and start too."""

import atexit
import contextlib
import ctypes
import functools
import os
import select
import shutil
import tempfile
import threading
import time
from pathlib import Path

import psutil
import psycopg2
import psycopg2.extensions as pq

from .cluster import Cluster
from .process import Process, as_user
from .programs import Unavailable, run
from .service import Service, Session, WriteFailed
from .waiting import wait_until

USER = "postgres" if os.geteuid() == 0 else None
# With all that a password file or a connection string must escape.
PASSWORD = "it's a:secret\\ too"
ACCESS_RULES = """\
host all writer,inspector all trust
host all all all scram-sha-256
host replication all all scram-sha-256
"""
SCHEMA = """\
CREATE ROLE inspector LOGIN SUPERUSER
CREATE ROLE writer LOGIN
CREATE TABLE writes (value text)
GRANT ALL ON writes TO writer
"""
TEMPLATE_LOCK = threading.Lock()


def bin_dir():
    if chosen := os.environ.get("HEARSAY_POSTGRES_BIN"):
        return Path(chosen)
    found = sorted(Path("/usr/lib/postgresql").glob("[1-9][0-9]/bin/postgres"))
    if not found:
        raise Unavailable("PostgreSQL is not installed")
    return found[-1].parent


def run_as_owner(*argv, **options):
    return run("setpriv", *as_user(USER), *argv, cwd="/", **options)


@functools.cache
def template(name):
    """A database that was shut down cleanly. Each name is another database."""
    parent = Path(tempfile.mkdtemp(prefix=f"hearsay-{name}-", dir="/tmp"))
    atexit.register(shutil.rmtree, parent)
    if USER:
        shutil.chown(parent, USER)
    data = parent / "pgdata"
    (parent / "password").write_text(PASSWORD)
    options = ["-U", "postgres", "--pwfile", parent / "password", "-A", "scram-sha-256", "--no-sync"]
    if int(Postgres.version().partition(".")[0]) >= 18:
        options.append("--no-data-checksums")  # so that wal_log_hints alone decides whether it can be rewound
    run_as_owner(bin_dir() / "initdb", "-D", data, "--no-locale", *options)
    run_as_owner(bin_dir() / "postgres", "--single", "-F", "-D", data, "postgres", input=SCHEMA)
    (data / "pg_hba.conf").write_text(ACCESS_RULES)
    return data


def quoted(text):
    return "'" + str(text).replace("\\", "\\\\").replace("'", "\\'") + "'"


class PostgresSession(Session):
    def __init__(self, server, timeout, user="writer"):
        self._timeout = timeout
        try:
            self._connection = psycopg2.connect(**server.address_options(), user=user, async_=True)
        except psycopg2.Error as error:
            raise WriteFailed(error) from None
        self._wait()

    def execute(self, sql, *parameters):
        cursor = self._connection.cursor()
        self._wait(lambda: cursor.execute(sql, parameters or None))
        return cursor.fetchall() if cursor.description else None

    def write(self, value):
        self.execute("INSERT INTO writes VALUES (%s)", value)

    def confirm(self, acks):
        """Every commit is, unless the server warns that it gave up waiting for its standbys."""
        return not self._connection.notices

    def close(self):
        self._connection.close()

    def _wait(self, begin=lambda: None):
        deadline = time.monotonic() + self._timeout
        try:
            begin()
            while (state := self._connection.poll()) != pq.POLL_OK:
                poller = select.poll()
                poller.register(self._connection, select.POLLIN if state == pq.POLL_READ else select.POLLOUT)
                if not poller.poll(max(0, deadline - time.monotonic()) * 1000):
                    raise TimeoutError("no answer")
        except (psycopg2.Error, OSError) as error:
            self.close()
            raise WriteFailed(error) from None


class Postmaster(Process):
    """Whichever postmaster runs in a data directory now, whoever started it."""

    crashed = False

    def __init__(self, name, pgdata, log_path):
        self.name = name
        self.log_path = log_path
        self._log_start = 0
        self._pgdata = pgdata
        self._last = None

    @property
    def pid(self):
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            named = psutil.Process(int((self._pgdata / "postmaster.pid").read_text().partition("\n")[0]))
            if named.cwd() == str(self._pgdata):
                self._last = named
        return self._last and self._last.pid

    @property
    def running(self):
        return bool(self.pid) and self._lives(self._last)

    @property
    def lingers(self):
        return bool(self._last and self._last.is_running())

    def send_signal(self, number):
        if self.running:
            self._last.send_signal(number)

    def wait(self, timeout=30):
        """For the one that was last seen."""
        last = self._last
        wait_until(lambda: not (last and self._lives(last)), f"the end of {self.name}", timeout, 0.002)

    @staticmethod
    def _lives(process):
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False


class Postgres(Service):
    """Its pgdata is absent until seed(). `options` are the server's own: Postgres(sandbox, "a", fsync="on")."""

    driver = "postgres"
    user = USER

    def __init__(self, sandbox, name, **options):
        super().__init__(sandbox, name)
        self.directory = sandbox.directory(f"{name}-postgres", USER)
        self.pgdata = self.directory / "pgdata"
        self.sidecar = None  # a Machine, which restarts the server for as long as it runs
        self.options = {
            "listen_addresses": self.host.ip,
            "port": self.port,
            "unix_socket_directories": "",
            "wal_log_hints": "on",
            "shared_buffers": "16MB",
            "fsync": "off",
            # The default leaves files in /dev/shm when the server is killed.
            "dynamic_shared_memory_type": "mmap",
            **options,
        }
        # A sidecar writes the log of a server that it starts into its own data_dir.
        self.log_path = sandbox.path / f"{name}-postgres.log"
        self.log_path.touch()
        self.log_path.chmod(0o666)
        self.process = Postmaster(f"{name}-postgres", self.pgdata, self.log_path)
        sandbox.processes.append(self.process)
        sandbox.defer(self._release_shared_memory)

    @classmethod
    def version(cls):
        return run(bin_dir() / "postgres", "--version").stdout.split()[2]

    def member_settings(self):
        return super().member_settings() | {"pgdata": str(self.pgdata)}

    def shard_settings(self):
        chosen = {"bin_dir": str(bin_dir())} if "HEARSAY_POSTGRES_BIN" in os.environ else {}
        return super().shard_settings() | {"password": PASSWORD} | chosen

    def address_options(self):
        return {"host": self.host.ip, "port": self.port, "dbname": "postgres", "sslmode": "disable"}

    def seed(self, standby_of=None, database="shop"):
        """Fills pgdata: as a primary, or as a standby that was set up by hand."""
        with TEMPLATE_LOCK:
            source = template(database)
        run("cp", "-a", source, self.pgdata)
        self.configure(**self.options)
        if standby_of:
            run_as_owner("touch", self.pgdata / "standby.signal")
            where = f"host={standby_of.host.ip} port={standby_of.port}"
            self.configure(primary_conninfo=f"{where} user=postgres password={quoted(PASSWORD)}")
        return self

    def configure(self, **options):
        """Adds to postgresql.conf, for the next start or reload."""
        with open(self.pgdata / "postgresql.conf", "a") as conf:
            conf.writelines(f"{key} = {quoted(value)}\n" for key, value in options.items())

    def start(self, *arguments):
        if self.pgdata.exists():
            # PostgreSQL does not start while its last postmaster is a zombie, and some inits reap slowly.
            wait_until(lambda: not self.process.lingers, "the last postmaster to be reaped")
            argv = [bin_dir() / "postgres", "-D", self.pgdata, *arguments]
            started = self.sandbox.spawn(f"{self.name}-postgres", *argv, host=self.host, user=USER)
            threading.Thread(target=started.popen.wait, daemon=True).start()
            started.wait_for(lambda: self.ask("SELECT true"), "its first answer", interval=0.01)
        return self

    @property
    def running(self):
        return self.process.running or bool(self.sidecar and self.sidecar.running)

    def sql(self, sql, *parameters, timeout=30):
        """The rows, if any. It runs as a superuser, from the server's own host."""
        with self.host.entered(), contextlib.closing(PostgresSession(self, timeout, "inspector")) as session:
            return session.execute(sql, *parameters)

    def ask(self, sql, *parameters):
        """The first value; None if there is none, or no answer."""
        with contextlib.suppress(WriteFailed, IndexError):
            return self.sql(sql, *parameters, timeout=10)[0][0]
        return None

    def write(self, *values):
        self.sql("INSERT INTO writes SELECT unnest(%s)", list(values))

    def is_primary(self):
        return self.ask("SELECT NOT pg_is_in_recovery()") is True

    def follows(self, primary):
        return (
            self.ask("SELECT sender_port FROM pg_stat_wal_receiver WHERE status = 'streaming'")
            == primary.port
        )

    def session(self, timeout):
        return PostgresSession(self, timeout)

    def stored(self):
        return {value for (value,) in self.sql("SELECT value FROM writes")}

    def _release_shared_memory(self):
        """A server that is killed leaves a System V segment, whose ID ends the lock file's seventh line."""
        with contextlib.suppress(OSError, IndexError):
            segment = (self.pgdata / "postmaster.pid").read_text().splitlines()[6].split()[1]
            if self.process.running:
                ctypes.CDLL(None).shmctl(int(segment), 0, None)  # IPC_RMID


def postgres_cluster(sandbox, names="abc", seeded=None, options=None, **settings):
    """A Cluster with the shard "db", not yet started. The first of `seeded` (by default, all) is a primary,
    the others are its standbys, and the rest have no pgdata."""
    cluster = Cluster(sandbox, names, "db", functools.partial(Postgres, **options or {}), **settings)
    servers = [cluster[name].service for name in (names if seeded is None else seeded)]
    for server in servers:
        server.seed(standby_of=None if server is servers[0] else servers[0])
    for member in cluster:
        member.service.sidecar = member
        data_dir = sandbox.directory(member.entry["data_dir"], USER)
        data_dir.chmod(0o700)
        (data_dir / "postgres.log").symlink_to(member.service.log_path)
    return cluster
