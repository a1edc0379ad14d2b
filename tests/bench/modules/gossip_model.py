"""The real core in the simulator: its cost at scale, its rounds beside the epidemic model's, and phi."""

from bench import HEARSAY, comparison
from bench.sizing import simulate
from harness import in_parallel

MODES = ("push", "pull", "push-pull")


@comparison
def flat_cost(bench):
    """Idle bytes of an ordinary member, in a large cluster and in one of 30."""
    size = bench.pick(500, 2000)
    small, large = (simulate(members=n, trials=1, idle="64s")["idle"] for n in (30, size))
    row = bench.row(f"Simulated idle traffic at {size} members, over that at 30", "times")
    row.add(HEARSAY, [large["ordinary"]["bytesPerSecond"] / small["ordinary"]["bytesPerSecond"]])
    row.target(at_most=1.5)


@comparison
def rounds(bench):
    """Rounds until all members have the news, with no rumour to help."""
    for size, trials in bench.pick([(100, 40)], [(100, 100), (1000, 12)]):
        # A longer timeout spares some heartbeats, which carry no news.
        options = {"members": size, "trials": trials, "timeout": "3s", "idle": "1s"}
        reports = in_parallel(lambda mode, options=options: simulate(mode=mode, **options), MODES, limit=2)
        for mode, report in zip(MODES, reports, strict=True):
            simulated, predicted = (report["rounds"][key]["toAll"] for key in ("simulated", "predicted"))
            note = f"{simulated:.1f} rounds; the model takes {predicted:.1f}"
            row = bench.row(f"Rounds of {mode} at {size} members, off the model", "%", note=note)
            row.add(HEARSAY, [100 * abs(simulated / predicted - 1)])
            row.target(at_most=15)


@comparison
def phi(bench):
    """False alarms under drifting latency: phi, and a timeout that detects a freeze no sooner."""
    options = {"members": 12, "drift": "450ms", "idle": bench.pick("16m", "48m"), "trials": 120}
    accrual = simulate(detector="phi", **options)
    detection_ms = accrual["freeze"]["meanMs"]
    for timeout_ms in range(800, 5000, 50):
        fixed = simulate(timeout=f"{timeout_ms}ms", **options)
        if fixed["freeze"]["meanMs"] >= detection_ms:
            break
    assert fixed["falseAlarms"]["pfail"], "the drift is too mild to tell the detectors apart"
    note = f"phi detects in {detection_ms:.0f} ms, a timeout of {timeout_ms} ms in {fixed['freeze']['meanMs']:.0f}"
    row = bench.row("False PFAILs of phi when latency drifts", "alarms", note=note)
    row.add(HEARSAY, [accrual["falseAlarms"]["pfail"]])
    row.add("Fixed timeout", [fixed["falseAlarms"]["pfail"]])
    row.target(times_better=1, than="Fixed timeout")
