"""Runs Hearsay beside its peers, and writes one table and a chart."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from harness.programs import BUILD

from . import report, session


def parse_options():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="MODULE[.COMPARISON]", help="run only these")
    add("--full", action="store_true", help="all samples and sizes; the default is a quick form")
    add("--list", action="store_true", help="list the comparisons")
    add("--report", action="store_true", help="run nothing; merge the results stored so far")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="such as saturation_seconds=600")
    add("--output", type=Path, metavar="DIRECTORY", help="default: build/bench/quick or build/bench/full")
    add("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.output = options.output or BUILD / "bench" / ("full" if options.full else "quick")
    if not all("=" in setting for setting in options.set):
        parser.error("--set takes NAME=VALUE")
    return options


def select(names):
    known = session.load({name.partition(".")[0] for name in names})
    if unknown := set(names) - {name for each in known for name in (each.name, each.module)}:
        sys.exit(f"no such comparison: {', '.join(sorted(unknown))} (see --list)")
    return [each for each in known if not names or {each.name, each.module} & set(names)]


def result_path(options, comparison):
    return options.output / f"{comparison.name}.json"


def run_together(group, options):
    for each in group:
        result_path(options, each).unlink(missing_ok=True)
    command = [sys.executable, "-m", "bench", *sys.argv[1:], "--child"]
    for child in [subprocess.Popen([*command, each.name]) for each in group]:
        child.wait()


def run_all(chosen, options):
    """Whether each ran to its end or was skipped."""
    options.output.mkdir(parents=True, exist_ok=True)
    idle = [each for each in chosen if each.idle]
    groups = [[each] for each in chosen if not each.idle] + ([idle] if idle else [])
    started = time.monotonic()
    for number, group in enumerate(groups, 1):
        names = ", ".join(each.name for each in group)
        print(
            f"[{number}/{len(groups)}, {time.monotonic() - started:.0f} s] {names}",
            file=sys.stderr,
            flush=True,
        )
        run_together(group, options)
    paths = [result_path(options, each) for each in chosen]
    results = report.read(path for path in paths if path.exists())
    print(f"\n{report.markdown(results)}- Took {time.monotonic() - started:.0f} s.")
    return len(results) == len(chosen) and not any("failed" in result for result in results)


def write_report(directory):
    if not (results := report.read(directory.glob("*.json"))):
        sys.exit(f"{directory} holds no results")
    (directory / "table.md").write_text(report.markdown(results))
    report.chart(results, [directory / "chart.svg", directory / "chart.png"])
    print(f"\nAll results so far, merged: {directory}/table.md, chart.svg and chart.png")


def main():
    options = parse_options()
    if options.child:
        (chosen,) = select([options.child])
        result = session.measure(chosen, options.full, dict(each.split("=", 1) for each in options.set))
        result_path(options, chosen).write_text(json.dumps(result))
    elif options.list:
        for each in select(options.names):
            print(f"{each.name:32} {(each.function.__doc__ or '').partition(chr(10))[0]}")
    else:
        complete = options.report or run_all(select(options.names), options)
        write_report(options.output)
        sys.exit(0 if complete else 1)


main()
