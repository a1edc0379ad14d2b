"""The command against real daemons, and on its own."""

import base64
import json
import re
import subprocess

import pytest
from google.protobuf import json_format

from harness import ROOT, Authority, Cluster, api, hearsay, program, run, wait_until
from harness.fake_member import FakeMember
from harness.programs import BIN, command_names


@pytest.fixture(scope="module")
def shared(module_sandbox):
    """Each test leaves it healthy."""
    return Cluster(module_sandbox).start()


def said(member, *arguments, **options):
    return member.hearsay(*arguments, **options).stdout


def rows(table):
    return {line.split()[0]: re.split(r"  +", line) for line in table.splitlines() if line}


def wait_for_status(member, *texts):
    def shown():
        screen = said(member, "status")
        assert all(text in screen for text in texts), screen
        return screen

    return wait_until(shown)


def test_status_of_a_healthy_cluster(shared):
    primary = shared.primary()
    screen = wait_for_status(shared["a"], "Cluster test is healthy.", "3 alive", "1 more failure")
    assert rows(screen)["cache"][:4] == ["cache", "stable", primary.name, primary.service.address]
    hearsay("status", "--check", env={"HEARSAY_ADDR": shared["b"].address})


def test_status_says_what_is_wrong_and_what_to_run(cluster):
    primary, (first, second) = cluster.primary(), cluster.replicas()
    first.service.kill()
    wait_for_status(
        primary, "is serving, with", f"the cache server of {first.name} is down", "Next: start it"
    )
    primary.hearsay("status", "--check", status=1)
    first.kill()
    wait_for_status(primary, "has failed", f"hearsay forget {first.name}", "no more failures", "1 failed")
    second.kill_host()
    wait_for_status(primary, "needs attention now", "cache has no primary")
    assert "not safe" in said(primary, "check-write", status=1)


def test_a_stuck_shard_lists_only_replicas_that_could_take_over(cluster):
    primary, (lost, left) = cluster.primary(), cluster.replicas()
    cluster.writer(acks=2).wait_for_write(confirmed=True)
    primary.hearsay("pause", "cache")
    for member in (primary, lost, left):
        wait_for_status(member, "hearsay resume cache")
    primary.service.kill()
    lost.service.kill()
    wait_for_status(left, f"server of {primary.name} is down", f"server of {lost.name} is down")
    left.hearsay("resume", "cache")
    wait_for_status(left, f"hearsay failover cache --to {left.name} --force")
    assert left.sees().in_sync == [left.name]

    lost.service.start()
    wait_until(lambda: "its service has restarted" in said(left, "election"))
    assert left.sees().in_sync == [left.name]


def test_status_of_a_large_cluster_fits_a_screen_and_stays_text(sandbox):
    shards = [api.Shard(name=f"s{n:03}", primary="a", failures_tolerated=1) for n in range(500)]
    shards[400] = api.Shard(name="s400")
    failed = [api.Member(name=f"m{n}\x1b[2J\nforged", health=api.HEALTH_FAIL) for n in range(100)]
    reply = api.GetStatusResponse(cluster="big", in_touch=True, shards=shards, troubled_members=failed)
    address = FakeMember(sandbox, GetStatus=lambda request, context: reply).address

    screen = hearsay("status", "--addr", address).stdout
    lines = screen.splitlines()
    assert len(lines) < 45 and lines[2:4] == ["! s400 has no primary", "  Next: hearsay election s400"]
    assert screen.partition("CAN TAKE\n")[2].startswith("s400") and "and 91 more" in screen
    assert "\x1b" not in screen and "\nforged" not in screen
    assert "s499" in hearsay("status", "--all", "--addr", address).stdout


def test_status_puts_a_cause_first_and_says_it_once(sandbox):
    reason = "a majority of its voters cannot be reached"
    reply = api.GetStatusResponse(
        problems=[f"the configuration has no leader: {reason}", "this member has been forgotten"],
        shards=[{"name": "cache", "problem": f"cache has no primary: {reason}"}],
    )
    address = FakeMember(sandbox, GetStatus=lambda request, context: reply).address
    screen = hearsay("status", "--addr", address).stdout
    assert screen.splitlines()[2] == "! this member has been forgotten" and screen.count(reason) == 1


def test_an_election_shows_silence_as_neither_a_rank_nor_a_refusal(sandbox):
    reply = api.GetElectionStatusResponse(
        candidates=[{"name": "a", "offset": 7}, {"name": "c", "ineligible": "it has not reported"}]
    )
    address = FakeMember(sandbox, GetElectionStatus=lambda request, context: reply).address
    screen = hearsay("election", "--addr", address).stdout
    assert "Nobody has stood yet." in screen
    assert (rows(screen)["a"][1:3], rows(screen)["c"][1:3]) == (["0", "7"], ["-", "-"])

    reply.votes.add(voter="x", refusal=api.REFUSAL_NO_ANSWER)
    assert rows(hearsay("election", "--addr", address).stdout)["x"][1] == "no"
    reply.won = True
    assert "won before it answered" in hearsay("election", "--addr", address).stdout


@pytest.mark.parametrize(
    ("command", "call"),
    [("shards", "ListShards"), ("election cache", "GetElectionStatus"), ("config get", "GetConfig")],
)
def test_json_is_the_reply(shared, command, call):
    member = shared.replicas()[0]

    def same():
        reply = getattr(member.rpc, call)()
        assert json_format.ParseDict(member.json(*command.split()), type(reply)()) == reply
        return True

    wait_until(same)


def test_plain_text_loads_no_tls_library(shared):
    loaded = shared.primary().hearsay("members", env={"LD_DEBUG": "files"}).stderr
    assert "libnghttp2" in loaded
    assert "libssl" not in loaded and "libcrypto" not in loaded


def test_switchover_shows_in_the_election_and_the_events(shared, sandbox):
    old, target = shared.primary(), shared.replicas()[-1]
    follower = sandbox.spawn("events", BIN / "hearsay", "events", "--follow", "--addr", target.address)
    assert target.name in hearsay("--addr", old.address, "--to", target.name, "switchover", "cache").stdout
    assert shared.wait_until_healthy().primary() is target

    election = said(target, "election", "cache")
    assert f"{target.name} was handed epoch {target.sees().epoch}," in election
    assert "Cause: switchover." in election
    assert re.search(r"^When: +\S+Z, \d+ s ago\.$", election, re.M)
    for member in (old, target):
        wait_for_status(member, f"Elected:  {target.name} for cache at ")
    (last,) = said(
        target, "events", "--kind=promoted", "--last=1", "--since=1h", "--shard=cache"
    ).splitlines()
    follower.wait_for_log(last)
    assert rows(said(target, "shards", "cache"))[old.name][4:6] == ["replica", "yes"]


def test_refusals_and_misuse_have_their_own_exit_status(shared):
    member = shared["a"]
    assert "nowhere" in member.hearsay("switchover", "nowhere", status=1).stderr
    assert "nobody" in member.hearsay("forget", "nobody", "--json", status=1).stderr
    assert "--force" in member.hearsay("failover", "cache", "--to", "b", status=2).stderr
    assert (
        "just one address"
        in hearsay("leave", "--addr", f"{member.address},{shared['b'].address}", status=2).stderr
    )
    for misuse in [
        "tag",
        "tag x",
        "members --health=ill",
        "events --last=-1",
        "status --timeout=soon",
        "stats",
    ]:
        done = member.hearsay(*misuse.split(), status=2)
        assert done.stderr.startswith("hearsay: ") and not done.stdout


def test_pause_shows_until_resume(shared):
    shared["a"].hearsay("pause", "cache")
    wait_for_status(shared["b"], "hearsay resume cache")
    shared["b"].hearsay("resume", "cache")
    wait_for_status(shared["b"], "is healthy")
    shared.wait_until_healthy()


def test_locate_and_check_write(shared):
    primary = shared.primary()
    where = f"slot 12182, shard cache, primary {primary.name} at {primary.service.address}\n"
    assert (
        said(shared["a"], "locate", "foo")
        == hearsay("locate", "--addr", primary.address, "--", "-{foo}").stdout
        == where
    )
    assert f"is safe on {primary.name}" in said(shared["b"], "check-write", "cache")


def test_check_write_with_no_replica_asks_for_no_confirmation(sandbox):
    alone = Cluster(sandbox, "a").start()["a"]
    assert said(alone, "check-write") == "A write to cache is safe on a. No replica has to confirm it.\n"


def test_tags_filter_members_and_stay_text(shared):
    member, hostile = shared["a"], "x=\u009b2J\u202e"
    member.hearsay("tag", "tier=gold", f"note={hostile}", "--member", "b")
    table = rows(said(member, "members", "--tag", "tier=gold", "--health", "ALIVE"))
    assert list(table) == ["NAME", "b"]
    assert table["b"][-1] == r"note=x=\xc2\x9b2J\xe2\x80\xae, tier=gold"
    printed = said(member, "members", "--tag", "note", "--json")
    assert printed.isascii() and json.loads(printed)["members"][0]["tags"]["note"] == hostile

    shared["b"].hearsay("tag", "--remove", "note", "--remove", "tier")
    wait_until(lambda: not member.json("members", "--tag", "tier")["members"])


def test_a_configuration_goes_from_get_through_diff_to_apply(shared, sandbox):
    member, file = shared["c"], sandbox.path / "edited.yaml"
    version = member.rpc.GetConfig().version
    file.write_text(original := said(member, "config", "get"))
    assert said(member, "config", "diff", file) == f"0 changes from version {version}.\n"
    assert f"stays at version {version}" in said(member, "config", "apply", file)

    file.write_text(original.replace("service_timeout: 5s", "service_timeout: ${SLOW}"))
    environment = {"env": {"SLOW": "7s"}}
    change = "- shards.cache.service_timeout: 5s\n+ shards.cache.service_timeout: 7s\n"
    assert change in said(member, "config", "diff", file, **environment)
    assert change in said(member, "config", "apply", file, "--dry-run", **environment)
    member.hearsay("config", "apply", file, f"--base-version={version + 5}", status=1, **environment)
    assert member.rpc.GetConfig().version == version
    assert change in said(member, "config", "apply", file, **environment)
    assert member.rpc.GetConfig().config.shards[0].service_timeout_ms == 7000

    file.write_text(original.partition("shards:")[0].replace("[a, b, c]", "[a, b]"))
    for command in (["diff"], ["apply", "--dry-run"]):
        advice = member.hearsay("config", *command, file).stderr
        assert 'this removes the shard "cache"' in advice and advice.count("two voters") == 1

    file.write_text(original.replace("cluster: test", "cluster: other"))
    assert 'belongs to "test"' in member.hearsay("config", "apply", file, status=1).stderr
    member.hearsay("config", "apply", shared.config_path)


def test_members_join_leave_and_are_forgotten(sandbox):
    cluster = Cluster(sandbox, "abcd", shard=None, voters=list("abc")).start()
    follower = sandbox.spawn(
        "members", BIN / "hearsay", "members", "--follow", "--addr", cluster["a"].address
    )
    newcomer = cluster.add("newcomer")
    cluster.write_config(members=dict.fromkeys("abcd"), voters=None, seeds=[f"127.0.0.1:{sandbox.port(2)}"])
    newcomer.start().hearsay("join", cluster["b"].entry["bus"])
    follower.wait_for_log("newcomer")
    newcomer.hearsay("leave")
    follower.wait_for_log("newcomer is no longer listed")

    cluster["d"].kill()
    wait_until(lambda: "d" in rows(said(cluster["a"], "members", "--health=fail")))
    cluster["a"].hearsay("forget", "d")
    assert list(rows(said(cluster["a"], "members"))) == ["NAME", "a", "b", "c"]

    cluster["c"].hearsay("leave")
    wait_for_status(cluster["a"], 'c is listed under "voters", but is no member')


def test_status_shows_the_voters_in_force(sandbox):
    cluster = Cluster(sandbox, "abcd", shard=None, voters=list("cba")).start()
    wait_for_status(cluster["d"], "Voters:   a, b, c\n")
    cluster["b"].kill()
    cluster["c"].kill()
    wait_for_status(cluster["a"], "hearsay recover", "voter b at")
    cluster["a"].hearsay("recover")
    for name in "ad":
        wait_for_status(cluster[name], "Voters:   a (configured: c, b, a)\n", "member b at")
    cluster["b"].start()
    wait_for_status(cluster["d"], "Voters:   a, b (configured: c, b, a)\n")


def test_a_watch_outlives_a_frozen_member(shared, sandbox):
    frozen, other = shared.replicas()
    both = f"--addr={frozen.address},{other.address}"
    follower = sandbox.spawn("members", BIN / "hearsay", "members", "--follow", "--json", both)
    follower.wait_for_log('"snapshot":true')
    frozen.freeze()
    try:
        other.rpc.SetTags(tags={"heard": "elsewhere"})
        follower.wait_for_log("elsewhere")
    finally:
        frozen.thaw()
    shared.wait_until_healthy()


def test_credentials_reach_a_real_daemon(sandbox):
    authority = Authority(sandbox.path)
    server, admin = authority.issue("server"), authority.issue("alice")
    (token := sandbox.path / "read.token").write_text(hearsay("keygen").stdout)
    tls = {"cert_file": str(server.cert), "key_file": str(server.key), "ca_file": str(authority.cert)}
    rights = {"admin": {"certificates": ["alice"]}, "read_only": {"token_file": token.name}}
    member = Cluster(sandbox, "a", shard=None, tls=tls, api=rights).start(wait=False)["a"]
    trust = {"env": {"HEARSAY_CA_FILE": str(authority.cert)}}

    assert "does it need TLS" in member.hearsay("members", status=1).stderr
    assert "--token-file" in member.hearsay("members", status=1, **trust).stderr
    member.hearsay("members", "--token-file", token, **trust)
    member.hearsay("tag", "x=y", "--token-file", token, status=1, **trust)
    member.hearsay("tag", "x=y", "--cert-file", admin.cert, "--key-file", admin.key, **trust)


def test_init_writes_a_valid_file_and_never_replaces_one(tmp_path):
    hearsay("init", cwd=tmp_path)
    config, key = tmp_path / "cluster.yaml", tmp_path / "cluster.key"
    assert key.stat().st_mode & 0o777 == 0o600
    assert (
        "is valid: cluster main, 3 members, 1 shard." in hearsay("config", "check", config, "--name=a").stdout
    )

    secret = key.read_text()
    config.unlink()
    assert "cluster.key: File exists" in hearsay("init", tmp_path, status=1).stderr
    assert key.read_text() == secret and not config.exists()


def test_keygen_makes_its_output_private(tmp_path):
    with open(key := tmp_path / "cluster.key", "w") as output:
        subprocess.run([BIN / "hearsay", "keygen"], stdout=output, check=True)
    assert key.stat().st_mode & 0o077 == 0 and len(base64.b64decode(key.read_text())) == 32
    assert json.loads(hearsay("keygen", "--json").stdout)["key"] != key.read_text().strip()
    with open("/dev/full", "w") as full:
        assert subprocess.run([BIN / "hearsay", "keygen"], stdout=full).returncode == 1


def test_config_check_gives_the_place_and_the_cause(tmp_path):
    (tmp_path / "bad.yaml").write_text("cluster: shop\nnode_timout: 1s\n")
    done = hearsay("config", "check", "bad.yaml", cwd=tmp_path, status=1)
    assert 'bad.yaml:2:1: unknown key "node_timout" (did you mean "node_timeout"?)' in done.stderr
    printed = hearsay("config", "check", "bad.yaml", "--json", cwd=tmp_path, status=1).stdout
    reply = json_format.Parse(printed, api.ValidateConfigResponse())
    assert not reply.valid and 2 in [error.line for error in reply.errors]
    assert "node_timeout" in json.loads(hearsay("config", "schema").stdout)["properties"]


def test_the_manual_and_the_docs_cover_every_command_and_option():
    manual = hearsay("manual").stdout
    assert not run("groff", "-man", "-ww", "-z", input=manual).stderr
    docs = (ROOT / "docs/command.md").read_text()
    assert len(command_names()) > 25
    for command in command_names():
        usage = hearsay(*command.split(), "--help").stdout
        for text in [command, *re.findall(r"--[a-z-]+", usage)]:
            assert re.search(rf"`([^`\n]*[ \[])?{text}\b", docs), text
            assert text.replace("-", "\\-") in manual


def test_a_usage_line_brackets_just_what_may_be_left_out(sandbox):
    nobody = ["--addr", f"unix:{sandbox.path}/absent"]
    # The first two run for long, and have tests of their own. `tag` needs either of its two optional parts.
    for command in set(command_names()) - {"demo", "simulate", "tag"}:
        usage = hearsay("help", *command.split()).stdout.splitlines()[0]
        bare = re.sub(r" \[\S+( \S+)?\]", "", usage).removeprefix(f"Usage: hearsay {command}")
        needed = re.findall(r"--\S+(?: [A-Z]+)?|\S+", bare.replace("|zsh", ""))
        for left_out in [None, *needed]:
            words = " ".join([command, *(part for part in needed if part != left_out)]).split()
            done = hearsay(*words, *nobody, cwd=sandbox.path, status=None)
            assert (done.returncode == 2) == bool(left_out), (usage, words, done.stderr)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sw", "switchover"),
        ("config d", "diff"),
        ("--addr host : 7410 dem", "demo"),
        ("demo --driver p", "postgres"),
        ("failover cache --f", "--force"),
        ("config check ''", ""),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""source <({BIN}/hearsay completion bash)
        COMP_WORDS=(hearsay {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _hearsay {BIN}/hearsay "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", script).stdout.strip() == offered


def test_zsh_completes(sandbox):
    (sandbox.path / "_hearsay").write_text(hearsay("completion", "zsh").stdout)
    script = f"""zmodload zsh/zpty; zpty shell {program("zsh")} -f
        zpty -w shell 'path=({BIN} $path); fpath=($PWD $fpath); autoload compinit; compinit -u -D'
        zpty -w shell $'hearsay vers\\t'
        zpty -w shell exit
        zpty -r shell"""
    assert re.search(
        r"hearsay \d+\.\d+", run("zsh", "-fc", script, cwd=sandbox.path, env={"TERM": "xterm"}).stdout
    )
