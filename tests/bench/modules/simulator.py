"""The real core under random faults in the simulator."""

import os
import re

from bench import HEARSAY, comparison
from harness import in_parallel, run
from harness.mutants import FINDER


@comparison
def promises(bench):
    """Seeded runs, each checked against all the promises."""
    runs = int(bench.setting("simulated_runs", 2_000, 100_000))
    workers = os.cpu_count()
    share = -(-runs // workers)

    def explore(worker):
        options = ("--seed", 1 + worker * share, "--runs", share, "--stop-after", share)
        return run(FINDER, *options, status=None, timeout=7200).stdout.splitlines()

    outputs = in_parallel(explore, range(workers))
    for line in (line for output in outputs for line in output[:-1]):
        bench.progress(line)
    counts = [map(int, re.findall(r"\d+", output[-1])) for output in outputs]
    done, faults, changes, _, stopped, violations = map(sum, zip(*counts, strict=True))
    note = f"{faults:,} faults and {changes:,} changes of primary; {stopped:,} runs lost enough to need the operator."
    row = bench.row(f"Violations in {done:,} simulated runs", "runs", note=note)
    row.add(HEARSAY, [violations])
    row.target(at_most=0)
