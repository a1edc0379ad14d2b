"""Patroni at the shortest timeouts that it accepts, with synchronous commits and an etcd that no fault touches."""

import json
import urllib.request

import yaml

from harness import Machine, System, program, run, wait_until
from harness.postgres_server import PASSWORD, USER, Postgres, bin_dir
from harness.writer import Writer, ask_in_turn

SHORTEST = {"ttl": 20, "loop_wait": 1, "retry_timeout": 3}


class PatroniMachine(Machine):
    def __init__(self, sandbox, name, options, etcd, cluster_settings):
        super().__init__(sandbox, name, Postgres(sandbox, name, **options))
        self.service.sidecar = self
        self.sandbox = sandbox
        self.api = f"{self.host.ip}:{sandbox.port()}"
        self.config_path = self.service.directory / "patroni.yaml"
        login = {"username": "postgres", "password": PASSWORD}
        config = {
            "scope": "db",
            "name": name,
            "etcd3": {"hosts": etcd},
            "restapi": {"listen": self.api, "connect_address": self.api},
            "bootstrap": {"dcs": cluster_settings},
            "watchdog": {"mode": "off"},
            "postgresql": {
                "listen": self.service.address,
                "connect_address": self.service.address,
                "data_dir": str(self.service.pgdata),
                "bin_dir": str(bin_dir()),
                "pgpass": str(self.service.directory / "pgpass"),
                "authentication": {"superuser": login, "replication": dict(login)},
                "use_pg_rewind": True,
            },
        }
        self.config_path.write_text(yaml.safe_dump(config))

    def start(self):
        argv = ["/usr/bin/python3", program("patroni"), self.config_path]
        self.process = self.sandbox.spawn(f"{self.name}-patroni", *argv, host=self.host, user=USER)

    def call(self, path, body=None, method=None):
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.api}{path}", data, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return reply.read()


class Patroni(System):
    title = "Patroni"

    def __init__(self, sandbox, options, **cluster_settings):
        self.sandbox = sandbox
        self._etcd = f"{sandbox.host('etcd').ip}:{sandbox.port()}"
        settings = SHORTEST | {"synchronous_mode": True} | cluster_settings
        self.machines = {name: PatroniMachine(sandbox, name, options, self._etcd, settings) for name in "abc"}

    @staticmethod
    def version():
        return run("/usr/bin/python3", program("patroni"), "--version").stdout.split()[-1]

    def start(self):
        sandbox, url = self.sandbox, f"http://{self._etcd}"
        sandbox.spawn(
            "etcd",
            *(
                "etcd",
                "--data-dir",
                sandbox.path / "etcd",
                "--listen-peer-urls",
                f"http://127.0.0.1:{sandbox.port()}",
            ),
            *("--listen-client-urls", url, "--advertise-client-urls", url),
            host=sandbox.host("etcd"),
        )
        first, *others = self.machines.values()
        first.service.seed()
        first.start()
        wait_until(lambda: self._holding("leader"), "Patroni's first leader", 120, 0.2, ignore=OSError)
        for machine in others:
            machine.service.seed(standby_of=first.service)
            machine.start()
        return self.wait_until_healthy()

    def wait_until_healthy(self):
        def healthy():
            primary = self._holding("sync_standby") and self.primary().service
            return primary and all(machine.service.follows(primary) for machine in self.replicas())

        wait_until(healthy, "a healthy Patroni", 120, 0.2, ignore=(OSError, ValueError))
        return self

    def primary(self):
        (found,) = self._holding("leader")
        return found

    def replicas(self):
        primary = self.primary()
        return [machine for machine in self.machines.values() if machine is not primary]

    def switchover(self):
        primary, (candidate,) = self.primary(), self._holding("sync_standby")
        primary.call("/switchover", {"leader": primary.name, "candidate": candidate.name})

    def pause(self):
        self.primary().call("/config", {"pause": True}, "PATCH")
        machines = self.machines.values()
        wait_until(
            lambda: all(json.loads(each.call("/patroni")).get("pause") for each in machines), interval=0.2
        )

    def writer(self, **options):
        """It tries the servers in turn, as libpq does with several hosts, and so waits for no health check."""
        return Writer(self.sandbox, ask_in_turn(self.machines.values(), lambda each: each.service), **options)

    def _holding(self, role):
        asked = next(machine for machine in self.machines.values() if machine.running)
        members = json.loads(asked.call("/cluster"))["members"]
        return [self.machines[member["name"]] for member in members if member["role"] == role]
