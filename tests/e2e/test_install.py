"""Hearsay away from its checkout: under a prefix, and from the .deb."""

import json
import os
import re

import jsonschema
import pytest
import yaml

from harness import ROOT, hearsay, program, run
from harness.demo import run_demo
from harness.programs import BUILD

EXAMPLES = ROOT / "config/examples"


@pytest.fixture(scope="module")
def prefix(module_sandbox):
    # As in root's home, no other user can follow the path.
    (closed := module_sandbox.directory("closed")).chmod(0o700)
    run("cmake", "--install", BUILD, "--prefix", closed / "prefix")
    return closed / "prefix"


def assert_stands_alone(prefix):
    for name in ["bin/hearsay", "bin/hearsayd", "libexec/hearsay/demo"]:
        for path in re.findall(r"=> (\S+)", run("ldd", prefix / name).stdout):
            assert path.startswith((str(prefix), "/lib", "/usr/lib")), f"{name} loads {path}"


def test_the_demo_runs_from_a_prefix(prefix):
    assert_stands_alone(prefix)
    run_demo(prefix / "bin/hearsay", "--driver=postgres")


def test_the_demo_runs_from_the_deb(sandbox):
    program("dpkg-shlibdeps")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", sandbox.path, timeout=200)
    (package,) = sandbox.path.glob("hearsay_*.deb")
    depends = set(re.findall(r"(?:^|, )([^\s,]+)", run("dpkg-deb", "--field", package, "Depends").stdout))
    assert {"libprotobuf-c1", "libsqlite3-0", "libpq5", "libyaml-0-2"} <= depends
    run("dpkg-deb", "--extract", package, sandbox.path / "root")
    usr = sandbox.path / "root/usr"
    assert ("libnng1" in depends) != (usr / "lib/hearsay/libnng.so.1").exists()
    for library in (usr / "lib/hearsay").glob("*"):
        project = "nng" if library.name.startswith("libnng") else "mbedtls"
        assert list(usr.glob(f"share/doc/hearsay/licences/{project}-*/LICENSE*")), library
    assert_stands_alone(usr)
    run_demo(usr / "bin/hearsay")


def test_the_manuals_and_completions_are_installed(prefix):
    def page(name):
        done = run("man", "--warnings", "-M", prefix / "share/man", name, env={"MANWIDTH": "200"})
        assert not done.stderr
        return done.stdout

    assert "switchover SHARD" in page("hearsay")
    for option in re.findall(r"--[a-z-]+", run(prefix / "bin/hearsayd", "--help").stdout):
        assert option in page("hearsayd")
    for shell, path in {
        "bash": "bash-completion/completions/hearsay",
        "zsh": "zsh/site-functions/_hearsay",
    }.items():
        assert (prefix / "share" / path).read_text() == hearsay("completion", shell).stdout


def test_the_schema_accepts_the_examples_and_catches_a_typo(prefix):
    schema = json.loads((prefix / "share/hearsay/cluster.schema.json").read_text())
    examples = [yaml.safe_load(path.read_text()) for path in EXAMPLES.glob("*.yaml")]
    for example in examples:
        jsonschema.validate(example, schema)
    with pytest.raises(jsonschema.ValidationError, match="node_timout"):
        jsonschema.validate(examples[0] | {"node_timout": "1s"}, schema)


@pytest.mark.parametrize("drop_in", ["", "postgres.conf", "floating-ip.conf"])
def test_systemd_accepts_the_unit(prefix, sandbox, drop_in):
    text = (prefix / "lib/systemd/system/hearsay@.service").read_text()
    text += (EXAMPLES / "systemd" / drop_in).read_text() if drop_in else ""
    (unit := sandbox.path / "hearsay@a.service").write_text(
        text.replace("=hearsayd ", f"={prefix}/bin/hearsayd ")
    )
    done = run("systemd-analyze", "verify", unit, env={"MANPATH": f"{prefix}/share/man{os.pathsep}"})
    assert "hearsay" not in done.stdout + done.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def test_the_kubernetes_example_holds_a_valid_cluster_file(sandbox):
    objects = {
        each["kind"]: each for each in yaml.safe_load_all((EXAMPLES / "kubernetes/redis.yaml").read_text())
    }
    text = objects["ConfigMap"]["data"]["cluster.yaml"]
    (sandbox.path / "cluster.yaml").write_text(text.replace("/run/hearsay/", ""))
    for secret in ("cluster.key", "redis.password"):
        (sandbox.path / secret).write_text(hearsay("keygen").stdout)
    pods = objects["StatefulSet"]
    for index in range(pods["spec"]["replicas"]):
        hearsay(
            "config", "check", "cluster.yaml", f"--name={pods['metadata']['name']}-{index}", cwd=sandbox.path
        )
