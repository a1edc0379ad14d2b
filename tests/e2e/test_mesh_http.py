"""Health checks, metrics and the status page."""

import os
import re
import signal
import socket

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import ROOT, Client, Cluster, program, run, wait_until
from harness.mesh import EXAMPLES, fetch, split

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def cluster(module_sandbox):
    cluster = Cluster(module_sandbox).listen("http")
    cluster["b"].entry |= {"tags": {"note": MARKUP}, "zone": "<b>zone</b>"}
    return cluster.start()


def metrics(member):
    lines = [line.rpartition(" ") for line in fetch(member, "/metrics").text.splitlines() if line[0] != "#"]
    assert len(lines) == len({name for name, _, _ in lines})
    return {name: float(value) for name, _, value in lines}


def test_health_checks_tell_each_members_role(cluster):
    primary = cluster.wait_until_healthy().primary()
    for member in cluster:
        expected = [200, 503, 200, 200] if member is primary else [503, 200, 200, 200]
        paths = ["/primary", "/replica?any", "/healthz", "/readyz"]
        wait_until(lambda m=member, e=expected, p=paths: [fetch(m, path).status for path in p] == e)
    assert [fetch(primary, "/primary", method).status for method in ("HEAD", "OPTIONS")] == [200, 200]
    assert fetch(primary, "/other").status == 404


def test_metrics_record_a_failover_and_promtool_accepts_them_and_the_alerts(cluster):
    old = cluster.wait_until_healthy().primary()
    assert metrics(old)['hearsay_lease_margin_seconds{shard="cache"}'] > 0
    switchovers = 'hearsay_failovers_total{shard="cache",cause="switchover"}'
    before = metrics(old)[switchovers]
    cluster.switchover()
    new = cluster.wait_until_healthy().primary(not_on=old)
    wait_until(lambda: metrics(old)[switchovers] == before + 1)
    wait_until(lambda: f'hearsay_replica_lag_seconds{{shard="cache",member="{old.name}"}}' in metrics(new))
    seen = metrics(new)
    assert seen['hearsay_shard_epoch{shard="cache"}'] == new.sees().epoch
    assert seen['hearsay_members{health="alive"}'] == 3
    assert 'hearsay_failover_phase_seconds{shard="cache",phase="vote"}' in seen

    run("promtool", "check", "metrics", input=fetch(new, "/metrics").text)
    alerts = EXAMPLES / "prometheus/alerts.yaml"
    run("promtool", "check", "rules", alerts)
    names = {name.partition("{")[0] for name in seen}
    assert set(re.findall(r"hearsay_\w+", alerts.read_text())) <= names
    assert set(re.findall(r"hearsay_\w+", (ROOT / "docs/integrations.md").read_text())) >= names


@pytest.mark.parametrize(
    ("request_text", "status"),
    [
        ("nonsense\r\n\r\n", b"400"),
        ("GET / HTTP/1.1\r\nX: " + "x" * 17000 + "\r\n\r\n", b"400"),
        ("DELETE /primary HTTP/1.1\r\n\r\n", b"501"),
        ("GET /status.json HTTP/1.1\r\nHost: rebound.example\r\n\r\n", b"403"),
    ],
    ids=["malformed", "oversized", "method", "host"],
)
def test_a_bad_request_gets_an_error(cluster, request_text, status):
    with socket.create_connection(split(cluster["a"].entry["http"]), 30) as connection:
        connection.sendall(request_text.encode())
        assert connection.recv(100).split()[1] == status
    assert fetch(cluster["a"], "/healthz").status == 200


def test_idle_connections_are_bounded_and_keep_no_check_out(sandbox, cluster):
    member = cluster["a"]
    before = member.process.usage().num_fds()
    for _ in range(400):
        sandbox.defer(socket.create_connection(split(member.entry["http"]), 30).close)
    assert fetch(member, "/healthz").status == 200
    assert member.process.usage().num_fds() < before + 200


def test_the_descriptor_of_a_closed_connection_serves_another_listener(cluster):
    for _ in range(5):
        fetch(cluster["a"], "/healthz", headers={"Connection": "close"})
        client = Client(cluster["a"].address)
        assert client.GetStatus(timeout=10).cluster == "test"
        client.close()


def test_a_reload_moves_the_listener_unless_its_port_is_taken(sandbox):
    cluster = Cluster(sandbox, "a", shard=None).listen("http").start()
    member = cluster["a"]
    old = member.entry["http"]
    with socket.create_server(("127.0.0.1", port := sandbox.port())):
        cluster.write_config(members={"a": {"http": f"127.0.0.1:{port}"}}, api={"public_status_page": True})
        member.process.send_signal(signal.SIGHUP)
        member.process.wait_for_log(f"cannot listen on 127.0.0.1:{port}")
        socket.create_connection(split(old)).close()
    member.process.send_signal(signal.SIGHUP)
    wait_until(lambda: fetch(member, "/", headers={"Host": "any.example"}).status == 200, ignore=OSError)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(split(old))
    member.stop()


def open_browser(sandbox):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    for flag in [*flags.split(), "disable-component-update", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={sandbox.directory('browser')}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    browser = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
    sandbox.defer(browser.quit)
    return browser


def test_the_page_updates_live_and_shows_tags_as_text(sandbox, cluster):
    old = cluster.wait_until_healthy().primary()
    member = cluster.replicas()[0]
    browser = open_browser(sandbox)
    browser.get(f"http://{member.entry['http']}/")

    def text(part):
        return browser.find_element("id", part).text

    wait_until(lambda: f"{old.name} primary" in text("shards"))
    assert f"note={MARKUP}" in text("members") and "<b>zone</b>" in text("members")
    assert browser.find_elements("css selector", "img, b") == []
    old.service.kill()
    new = cluster.primary(not_on=old)
    wait_until(lambda: f"{new.name} primary" in text("shards") and "service exited" in text("shards"))
    wait_until(lambda: f"{new.name} is primary of cache in epoch {new.sees().epoch}" in text("events"))
    assert browser.get_log("browser") == []
    old.start_host()

    member.stop()
    wait_until(lambda: "out of date" in text("stale"))
    member.start()
    wait_until(lambda: not text("stale"))
