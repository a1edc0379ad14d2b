"""Finding comparisons, and running one."""

import importlib
import json
import os
import platform
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from harness import ROOT, Unavailable, run

from .results import Row

REGISTERED = []


@dataclass
class Comparison:
    function: Callable
    idle: bool

    @property
    def module(self):
        return self.function.__module__.rpartition(".")[2]

    @property
    def name(self):
        return f"{self.module}.{self.function.__name__}"


def comparison(function=None, *, idle=False):
    """Registers function(bench). Each runs in a process of its own, with the machine to itself.

    The `idle` ones all run at the same time: they mostly wait, and a few milliseconds do not matter to them."""
    if function is None:
        return lambda function: comparison(function, idle=idle)
    REGISTERED.append(Comparison(function, idle))
    return function


def load(modules=()):
    """The comparisons of those modules, or of all."""
    for path in sorted((Path(__file__).parent / "modules").glob("*.py")):
        if not modules or path.stem in modules:
            importlib.import_module(f"bench.modules.{path.stem}")
    return REGISTERED


class Bench:
    """What a comparison is handed."""

    def __init__(self, name, full, settings):
        self.name = name
        self.full = full
        self.rows = []
        self.versions = {}
        self._settings = settings

    def pick(self, quick, full):
        return full if self.full else quick

    def setting(self, name, quick, full):
        """Like pick, for a number that `--set NAME=VALUE` overrides."""
        return json.loads(self._settings[name]) if name in self._settings else self.pick(quick, full)

    def row(self, title, unit, higher_is_better=False, note=""):
        """The Row of that title, made if need be."""
        if not (found := next((row for row in self.rows if row.title == title), None)):
            self.rows.append(found := Row(title, unit, higher_is_better, note))
        return found

    def version(self, program, version):
        self.versions[program] = version

    def progress(self, text):
        print(f"    {self.name}: {text}", file=sys.stderr, flush=True)


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )
    memory_gib = psutil.virtual_memory().total / 2**30
    return f"{model}, {len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB, Linux {platform.release()}"


def measure(chosen, full, settings):
    """What to store of one comparison. The rows taken before a failure are kept."""
    # A writer's thread must not wait the default 5 ms for the interpreter.
    sys.setswitchinterval(0.0005)
    bench = Bench(chosen.name, full, settings)
    commit = run("git", "describe", "--always", "--dirty", cwd=ROOT, status=None).stdout.strip()
    bench.version("Hearsay", commit or "unknown")
    started, problem = time.monotonic(), {}
    try:
        chosen.function(bench)
    except Unavailable as reason:
        problem = {"skipped": str(reason)}
    except Exception as error:
        for name, tail in getattr(error, "log_tails", []):
            print(f"---- {name}\n{tail}", file=sys.stderr)
        traceback.print_exc()
        problem = {"failed": traceback.format_exception_only(error)[0].splitlines()[0]}
    return {
        "name": chosen.name,
        "order": [chosen.module, chosen.function.__code__.co_firstlineno],
        "seconds": time.monotonic() - started,
        "hardware": hardware(),
        "versions": bench.versions,
        "rows": [asdict(row) for row in bench.rows],
        **problem,
    }
