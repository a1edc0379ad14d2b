import json
import re
import signal

import pytest

from harness import hearsay
from harness.demo import assert_cleaned_up, run_demo
from harness.programs import BIN

STEPS = ["kill -9", "service_exited", "primary_failed", "voted", "promoted", "first write"]


def test_the_redis_demo_prints_its_timeline():
    output = run_demo(BIN / "hearsay")
    steps = re.findall(r"^ *[\d.]+ ms  \S+ +(\S+(?: \S+)?)", output, re.M)
    assert set(STEPS) <= set(steps) and steps[0] == "kill -9"
    killed = re.search(r"Killing the Redis server of (\w)", output)[1]
    assert f"{killed} is back as a replica" in output


def test_the_postgres_demo_reports_in_json():
    result = json.loads(run_demo(BIN / "hearsay", "--driver", "postgres", "--json"))
    times = {step["event"]: step["ms"] for step in reversed(result["timeline"])}
    assert set(STEPS) <= set(times)
    assert 0 < times["service_exited"] < times["voted"] < times["first write"] == result["outageMs"]
    assert result["oldPrimary"] != result["newPrimary"]


@pytest.mark.parametrize(
    ("driver", "moment"),
    [("redis", "Starting three"), ("redis", "is the primary"), ("postgres", "is the primary")],
)
def test_ctrl_c_leaves_nothing_behind(sandbox, driver, moment):
    demo = sandbox.spawn("demo", BIN / "hearsay", "demo", "--driver", driver)
    demo.wait_for_log(moment, timeout=120, interval=0.005)
    assert demo.stop(signal.SIGINT) == -signal.SIGINT
    assert_cleaned_up(demo.log)


def test_a_server_that_is_missing_or_fails_is_named(sandbox):
    environment = {"PATH": str(sandbox.path), "TMPDIR": str(sandbox.directory("tmp"))}
    assert "needs redis-server" in hearsay("demo", env=environment, status=1).stderr

    (broken := sandbox.path / "redis-server").write_text("#!/bin/sh\necho out of order\n")
    broken.chmod(0o755)
    done = hearsay("demo", env=environment, status=1)
    assert "out of order" in done.stderr and "has exited" in done.stderr
    assert_cleaned_up(done.stdout)
    assert not list(sandbox.directory("tmp").iterdir())
