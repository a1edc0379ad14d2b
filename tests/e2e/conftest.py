import pytest

from harness import Cluster, Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as made:
        yield made


@pytest.fixture(scope="module")
def module_sandbox():
    with Sandbox() as made:
        yield made


@pytest.fixture
def cluster(sandbox):
    """Members a, b and c, each beside a Redis of the shard "cache", with a primary and both replicas in sync."""
    return Cluster(sandbox).start()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        for made in Sandbox.open:
            report.sections.extend(made.log_tails())
