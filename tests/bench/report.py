"""The table and the chart, from stored results."""

import collections
import json
import math

from .results import Row, figure

VERDICTS = {True: "met", False: "**missed**", None: "not measured"}
HEADER = ["Measure", "System", "Median", "Range", "Samples", "Hearsay's gain", "Target"]


def read(paths):
    results = sorted((json.loads(path.read_text()) for path in paths), key=lambda result: result["order"])
    for result in results:
        result["rows"] = [Row(**row) for row in result["rows"]]
    return results


def rows_of(results):
    return [row for result in results for row in result["rows"]]


def lines_of(row):
    title = f"{row.title} ({row.note})" if row.note else row.title
    for system in row.ours + row.peers:
        samples = row.samples[system]
        targets = [target for target in row.targets if target["of"] == system]
        yield [
            title,
            system,
            f"{figure(row.median(system))} {row.unit}".strip(),
            f"{figure(min(samples))} to {figure(max(samples))}" if len(samples) > 1 else "",
            str(len(samples)),
            f"{figure(row.gain(system))}×" if row.ours and system in row.peers else "",
            "; ".join(f"{row.describe(target)}: {VERDICTS[row.verdict(target)]}" for target in targets),
        ]
        title = ""


def table(results):
    lines = [HEADER, ["---", "---", "--:", "--:", "--:", "--:", "---"]]
    lines += [line for row in rows_of(results) for line in lines_of(row)]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def footer(results):
    verdicts = collections.Counter(row.verdict(target) for row in rows_of(results) for target in row.targets)
    versions = sorted(
        {f"{name} {version}" for result in results for name, version in result["versions"].items()}
    )
    lines = [
        f"Targets: {verdicts[True]} met, {verdicts[False]} missed, {verdicts[None]} not measured.",
        f"Versions: {', '.join(versions)}.",
        f"Hardware: {'; '.join(sorted({result['hardware'] for result in results}))}.",
    ]
    for kind in ("skipped", "failed"):
        lines += [f"{result['name']} {kind}: {result[kind]}" for result in results if kind in result]
    return "\n".join(f"- {line}" for line in lines)


def markdown(results):
    return f"{table(results)}\n\n{footer(results)}\n"


def gains(results):
    """Each measure's gain over its best peer, least first. A count of zero has no ratio to draw."""
    best = [(row, min(row.peers, key=row.gain)) for row in rows_of(results) if row.ours and row.peers]
    drawable = [(row, peer) for row, peer in best if row.median(peer) and 0 < row.gain(peer) < math.inf]
    return sorted((row.gain(peer), row.title, peer) for row, peer in drawable)


def chart(results, paths):
    from matplotlib.figure import Figure

    if not (bars := gains(results)):
        return
    picture = Figure(figsize=(11, 1 + 0.27 * len(bars)), layout="constrained")
    axes = picture.subplots()
    values = [gain for gain, _, _ in bars]
    colours = ["#2a7f62" if gain >= 2 else "#c98a1b" if gain >= 1 else "#b5443c" for gain in values]
    axes.barh(range(len(bars)), [gain - 1 for gain in values], left=1, color=colours)
    for place, (gain, _, peer) in enumerate(bars):
        axes.annotate(f" {figure(gain)}× {peer}", (max(gain, 1), place), va="center", fontsize=8)
    axes.set_yticks(range(len(bars)), [title for _, title, _ in bars], fontsize=9)
    axes.set(xscale="log", xlim=(min(1, *values) / 1.5, max(1, *values) * 12), ylim=(-0.7, len(bars) - 0.3))
    axes.set_xlabel("Times better than the best peer (ratio of medians)")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    for path in paths:
        picture.savefig(path, dpi=110)
