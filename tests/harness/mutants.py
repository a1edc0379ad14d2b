"""Builds the simulator with one safety rule of the core patched out, and looks for a run that shows it."""

import json
import re
import shlex
from pathlib import Path

from .programs import BIN, ROOT, run

BUILD = BIN.parent
FINDER = BUILD / "tests/sim/fault-finder"
LIBRARIES = [
    "tests/sim/finder/libhearsay_finder.a",
    "tests/sim/rig/libhearsay_rig.a",
    "server/sim/libhearsay_sim.a",
    "server/core/libhearsay_core.a",
    "proto/libhearsay_proto.a",
]


class Mutant:
    """Edits are (file, old, new), where `old` matches with any white space. `seed` only saves time: the search
    starts there, and goes on if a change to the core has made that run harmless."""

    def __init__(self, name, *edits, seed=1):
        self.name, self.edits, self.seed = name, edits, seed

    def patch(self, directory: Path):
        for file, old, new in self.edits:
            copy = directory / file
            source = (copy if copy.exists() else ROOT / "server/core/election" / file).read_text()
            pattern = r"\s*".join(map(re.escape, old.split()))
            text, count = re.subn(pattern, new, source)
            assert count == 1, f"the patch for '{self.name}' matches {file} {count} times"
            copy.write_text(text)
        return sorted(directory.glob("*.c"))

    def build(self, directory: Path):
        """The patched files come first, so the linker leaves the library's own copies out."""
        commands = json.loads((BUILD / "compile_commands.json").read_text())
        command = next(each["command"] for each in commands if each["file"].endswith("core/node.c"))
        compiler, *words = shlex.split(command)
        flags = [word for word in words if word.startswith(("-I", "-D", "-O", "-f", "-std"))]
        program = directory / "fault-finder"
        main = BUILD / "tests/sim/finder/CMakeFiles/fault-finder.dir/main.c.o"
        libraries = [*(BUILD / each for each in LIBRARIES), "-lprotobuf-c", "-lm"]
        run(compiler, *flags, f"-I{BUILD}/proto", "-o", program, *self.patch(directory), main, *libraries)
        return program

    def catch(self, directory: Path, runs=100_000):
        """The first seed that breaks one of promises 1 to 4, and how; or None."""
        program, seed = self.build(directory), self.seed
        while seed < self.seed + runs:
            output = run(
                program, "--seed", seed, "--runs", self.seed + runs - seed, status=None, timeout=3600
            )
            found = re.match(r"seed (\d+): (promise (\d).*)", output.stdout)
            if not found:
                assert output.returncode == 0, output.stderr
                return None
            if found[3] != "5":
                return int(found[1]), found[2]
            seed = int(found[1]) + 1
        return None


MUTANTS = [
    Mutant(
        "a vote is not stored",
        ("durable.c", "state.voted_epoch = group->box.voted_epoch;", ""),
        seed=139,
    ),
    Mutant(
        "a voter votes twice in one epoch",
        (
            "voter.c",
            "if (already_voted(group, candidate, request->epoch)) return REFUSAL_ALREADY_VOTED;",
            "((struct group *)group)->box.voted_epoch = 0;",
        ),
        seed=28,
    ),
    Mutant(
        "a promise is ignored",
        (
            "promise.c",
            "if (may_promise(group)) { promise_make(group, renewal->lease_ms);",
            "if (may_promise(group)) { following->patient_until = group_now(group) + renewal->lease_ms / 2;",
        ),
    ),
    Mutant(
        "a restarted member forgets its promise",
        ("rules.c", "promise_assume_longest(group);", ""),
        seed=129,
    ),
    Mutant(
        "a member promises after voting or reporting for a higher epoch",
        (
            "promise.c",
            "group->box.voted_epoch <= group->record.stamp.epoch && !group_abandoned(group) &&",
            "",
        ),
        seed=1210,
    ),
    Mutant(
        "a stale record is accepted",
        (
            "voter.c",
            "return REFUSAL_STALE_RECORD;",
            "return already_voted(group, candidate, request->epoch) ? REFUSAL_ALREADY_VOTED : "
            "promise_binds(group, candidate) ? REFUSAL_LEASE_HELD : REFUSAL_NONE;",
        ),
        (
            "rules.c",
            "correct(group, from->id, message);",
            "if (message->epoch < group->record.stamp.epoch) correct(group, from->id, message);",
        ),
        seed=4705,
    ),
    Mutant(
        "the lease allows for no clock drift",
        ("lease.c", "span - span / DRIFT_DIVISOR - CLOCK_GRAIN_MS", "span"),
        seed=40,
    ),
    Mutant(
        "the lease needs no majority",
        (
            "lease.c",
            "quorum_expiry(group, &record->voters, id_set_majority(&record->voters), expiry)",
            "quorum_expiry(group, &record->voters, 1, expiry)",
        ),
    ),
    Mutant(
        "the members' lease needs all but one",
        (
            "lease.c",
            "quorum_expiry(group, &members, members.count, expiry)",
            "quorum_expiry(group, &members, members.count - 1, expiry)",
        ),
        seed=2,
    ),
    Mutant(
        "a record commits on a minority",
        ("lease.c", "group_durable(group) && count >= id_set_majority(voters)", "group_durable(group)"),
        seed=408,
    ),
    Mutant(
        "a primary that has lost its lease does not fence",
        ("orders.c", "lease_in_grace(group) || adopting ? ROLE_UNTOUCHED : ROLE_DETACHED", "ROLE_UNTOUCHED"),
        seed=5,
    ),
    Mutant(
        "a primary resigns before its fence holds",
        ("term.c", "service_exited(group) || orders_obeyed(group, ROLE_DETACHED)", "true"),
        seed=9,
    ),
    Mutant(
        "a switchover does not wait for the target",
        ("switchover.c", ".final_position = group->service.position", ".final_position = {.blank = true}"),
        ("switchover.c", "position_covers(&target->service.position, &group->service.position)", "true"),
        seed=31,
    ),
    Mutant(
        "a handover releases the promises",
        ("group.c", "group_resigned(group) && group->resignation.heir == NOBODY", "group_resigned(group)"),
        seed=226,
    ),
    Mutant(
        "a restarted primary that has named an heir goes on",
        ("term.c", "!entitled(group) || record->heir != NOBODY", "!entitled(group)"),
        seed=998,
    ),
    Mutant(
        "a restarted primary that has named an heir resigns at once",
        ("term.c", "!group_reached(group, group->orders.earlier_lease_expiry)", "false"),
        seed=107,
    ),
    Mutant(
        "the heir's epoch is not reserved",
        ("record.c", "record->stamp.epoch + (record->heir != NOBODY)", "record->stamp.epoch"),
        ("heir.c", "record_last_epoch(&record)", "record.stamp.epoch + 1"),
        seed=114,
    ),
    Mutant(
        "an heir takes a whole new lease",
        ("heir.c", "group->resignation.heir_lease_expiry.at", "group_now(group) + record.lease_ms"),
        seed=862,
    ),
    Mutant(
        "the record is stronger than the guard",
        (
            "in_sync.c",
            "larger(larger(group->committed.acks, record->acks), larger(next->acks, intent->floor))",
            "next->acks / 2",
        ),
        seed=2,
    ),
    Mutant(
        "the guard is weakened before the record is committed",
        ("in_sync.c", "larger(group->committed.acks, record->acks)", "record->acks"),
        seed=1766,
    ),
    Mutant(
        "the record is strengthened before the replicas have caught up",
        (
            "in_sync.c",
            "return count >= wanted->acks;",
            "return record_caught_up_count(wanted) >= wanted->acks;",
        ),
        seed=415,
    ),
    Mutant(
        "a position is reported before the replica is detached",
        (
            "report.c",
            "if (!report->detached && orders_obeyed(group, ROLE_DETACHED))",
            "if (!report->detached && !report->service.foreign)",
        ),
        seed=101,
    ),
    Mutant(
        "a stale position report is used",
        ("ledger.c", "group->peers[i].report = (struct report){};", ""),
        seed=854,
    ),
    Mutant(
        "a replica follows again after it has reported",
        (
            "promise.c",
            "following->renewed_at = group_now(group); following->acknowledgement_due = true;",
            "group->box.abandoned_epoch = 0; group->choosing = (struct choosing){}; "
            "following->acknowledgement_due = true;",
        ),
        seed=5272,
    ),
    Mutant(
        "a candidate hears one sibling too few",
        (
            "evidence.c",
            "covered + record->acks > record->replica_count",
            "covered + record->acks >= record->replica_count",
        ),
        seed=54,
    ),
    Mutant(
        "a restarted replica counts as heard",
        ("evidence.c", "if (status->run_id != replica->run_id) return OBSTACLE_RESTARTED;", ""),
        seed=376,
    ),
    Mutant(
        "a restarted primary need not prove its position",
        (
            "evidence.c",
            "status->run_id == group->record.run_id || restarted_primary_lacks_nothing(group, "
            "&status->position)",
            "true",
        ),
        seed=34,
    ),
    Mutant(
        "the winner claims replicas that lag behind it",
        ("candidate.c", "fed && position_covers(&status->position, &record->position)", "fed"),
        seed=258,
    ),
    Mutant(
        "the voters change all at once",
        (
            "roster.c",
            "if (add_voter(group, &next->voters)) return true;",
            "if (!group->missing[0] && !id_set_equal(&next->voters, &group->wanted_voters)) { "
            "next->voters = group->wanted_voters; return true; }",
        ),
        seed=12726,
    ),
]
