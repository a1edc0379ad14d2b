"""Benchmarks of Hearsay beside its peers. A file in modules/ registers comparisons:

@comparison
def crash(bench):
    row = bench.row("Write outage after kill -9", "ms")
    row.add(HEARSAY, [outage() for _ in range(bench.pick(quick=3, full=20))])
    row.add("Valkey Cluster", ...)
    row.target(times_better=50, than="Valkey Cluster")
"""

from .results import HEARSAY, Row
from .session import Bench, comparison

__all__ = ["HEARSAY", "Bench", "Row", "comparison"]
