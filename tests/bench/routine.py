"""Every change that an operator can make, in a cluster of a given size. It is timed through the API and the command.

The caller carries out each Step before it asks for the next, which first brings about what that step needs."""

import time
from dataclasses import dataclass, field

from harness import Cluster, Member, Sandbox, api, kill_all, wait_until

SHARD = {"shard": "cache"}


@dataclass
class Step:
    """One change, as a call with its fields and as a command. `words` are the same in every run."""

    member: Member
    call: str
    words: str
    fields: dict = field(default_factory=dict)
    arguments: tuple = ()


def large_size(bench):
    return bench.setting("members", 30, 200)


def timeout_ms(size):
    """Longer in a large cluster, because all the members share this machine's cores."""
    return 500 + 10 * size


def clusters(bench):
    """The last member of a small cluster and of a large one, once it knows all the others."""
    for size in (3, large_size(bench)):
        bench.progress(f"{size} members")
        with Sandbox() as sandbox:
            cluster = Cluster(sandbox, voters=list("abc"), node_timeout=f"{timeout_ms(size)}ms").start()
            for index in range(size - 3):
                cluster.add(f"member-{index:03}", zone="eu-1a", tags={"tier": "gold"})
            *_, member = cluster.start(wait=False)
            wait_for_members(member, size)
            replicas_in_sync(member)
            yield size, member


def wait_for_members(member, count):
    wait_until(lambda: member.rpc.GetStatus().member_counts.alive == count, "the cluster", 120, interval=0.05)


def replicas_in_sync(member):
    return wait_until(
        lambda: (seen := member.sees("cache")).primary and len(seen.in_sync) == 2 and seen.in_sync
    )


def reconfiguration(member, **changes):
    path = member.cluster.write_config(**changes)
    fields = {"yaml": path.read_text(), "base_version": member.rpc.GetConfig().version}
    return Step(member, "ApplyConfig", "config apply", fields, (path,))


def start_newcomer(member, name, **entry):
    cluster = member.cluster
    newcomer = cluster.add(name, **entry)
    cluster.write_config()
    newcomer.start()
    wait_until(lambda: newcomer.rpc.GetStatus().config_version and name in member.members())
    return newcomer


def everyday_changes(member, turn):
    bus = member.cluster["a"].entry["bus"]
    tag = {"name": "a", "tags": {"turn": str(turn)}}
    yield Step(member, "SetTags", "tag", tag, (f"turn={turn}", "--member=a"))
    yield Step(member, "Join", "join", {"address": bus}, (bus,))
    yield reconfiguration(member, election={"delay": f"{501 + turn}ms"})
    yield Step(member, "Pause", "pause cache", SHARD)
    yield Step(member, "Resume", "resume cache", SHARD)
    target = replicas_in_sync(member)[0]
    yield Step(member, "Switchover", "switchover cache", SHARD | {"to": target}, ("--to", target))
    replicas_in_sync(member)


def departures(member, turn):
    """Of one more member each, so that the cluster keeps its size."""
    yield Step(start_newcomer(member, f"leaver-{turn}"), "Leave", "leave")
    lost = start_newcomer(member, f"lost-{turn}")
    lost.kill()
    wait_until(lambda: member.rpc.GetMember(name=lost.name).member.health == api.HEALTH_FAIL)
    yield Step(member, "Forget", "forget", {"name": lost.name}, (lost.name,))


def forced_failover(member, _):
    """The primary's server dies with one replica's, which may have held more than the one that is left."""
    cluster = member.cluster
    lost, left = (cluster[name] for name in replicas_in_sync(member))
    dead = [cluster[member.sees("cache").primary], lost]
    # Paused, so that the shard cannot adapt to one loss before it learns of the other.
    member.rpc.Pause(**SHARD)
    wait_until(lambda: all(each.sees().paused for each in (*dead, left)))
    for each in dead:
        each.service.kill()
    member.rpc.Resume(**SHARD)
    wait_until(
        lambda: (
            left.sees().phase in (api.PHASE_CHOOSING, api.PHASE_STUCK) and not member.sees("cache").primary
        )
    )
    fields = SHARD | {"to": left.name}
    yield Step(member, "ForceFailover", "failover cache", fields, ("--to", left.name, "--force"))
    assert left.rpc.GetElectionStatus(**SHARD).cause == api.CAUSE_FORCED
    cluster.start_services()
    replicas_in_sync(member)


def recovery(member, size):
    """Two of the three voters are lost, so it comes last."""
    member.rpc.Switchover(**SHARD, to="c")
    replicas_in_sync(member)
    kill_all([member.cluster[name].process for name in "ab"])
    # A voter is given up only after two timeouts of silence. An operator takes longer than that to decide.
    time.sleep(2 * timeout_ms(size) / 1000)
    yield Step(member, "Recover", "recover")
    wait_until(lambda: member.rpc.GetStatus().voters == ["c"])


def changes(bench, member, size):
    for part, turns in ((everyday_changes, bench.pick(2, 5)), (departures, 2), (forced_failover, 2)):
        for turn in range(turns):
            for step in part(member, turn):
                # Gossip of the last change would otherwise compete for this machine's cores.
                time.sleep(0.003 * size)
                yield step
    yield from recovery(member, size)
