"""Each example in client/examples changes the configuration, and follows the primary."""

import itertools
from pathlib import Path

import pytest

from harness import ROOT, Cluster, Unavailable, program, run
from harness.programs import BUILD

EXAMPLES = ROOT / "client/examples"
TOOLCHAINS = {
    "python": ["grpc_python_plugin"],
    "go": ["go", "protoc-gen-go-grpc", Path("/usr/share/gocode/src/google.golang.org/grpc")],
    "node": ["node", ROOT / "tests/node_modules/@grpc/grpc-js"],
    "java": ["javac", "grpc_java_plugin", Path("/usr/share/java/grpc-netty.jar")],
}
timeouts_ms = itertools.count(6000)


@pytest.fixture(scope="module")
def shared(module_sandbox):
    return Cluster(module_sandbox).start()


@pytest.fixture(scope="module")
def prefix(module_sandbox):
    run("cmake", "--install", BUILD, "--prefix", installed := module_sandbox.path / "prefix")
    return installed


def make(language, **options):
    run("make", "-C", EXAMPLES, f"OUT={BUILD}/examples", language, timeout=220, **options)
    return BUILD / "examples" / language / "run"


def check(example, cluster, sandbox):
    member, timeout_ms = cluster["a"], next(timeouts_ms)
    process = sandbox.spawn("example", example, member.address, "cache", timeout_ms)
    process.wait_for_log(f"primary {cluster.wait_until_healthy().primary().name} at")
    current = member.rpc.GetConfig()
    assert current.config.shards[0].service_timeout_ms == timeout_ms
    assert f"configuration version {current.version}\n" in process.log

    shard = member.rpc.Switchover(shard="cache").shard
    process.wait_for_log(f"epoch {shard.epoch}: primary {shard.primary} at {shard.primary_address}\n")


@pytest.mark.parametrize("language", TOOLCHAINS)
def test_an_example_in_another_language(shared, sandbox, language):
    for need in TOOLCHAINS[language]:
        if not (need.exists() if isinstance(need, Path) else program(need)):
            raise Unavailable(f"{need} is not installed")
    check(make(language), shared, sandbox)


def test_the_c_example_builds_with_pkg_config(shared, sandbox, prefix):
    (description,) = prefix.rglob("hearsay.pc")
    check(make("c", env={"PKG_CONFIG_PATH": str(description.parent)}), shared, sandbox)


def test_the_c_example_builds_with_cmake(shared, sandbox, prefix):
    run("cmake", "-G", "Ninja", "-S", EXAMPLES / "c", "-B", sandbox.path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", sandbox.path)
    check(sandbox.path / "watch", shared, sandbox)
