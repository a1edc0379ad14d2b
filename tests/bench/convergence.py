"""Draws docs/convergence.svg. Run: PYTHONPATH=tests /usr/bin/python3 -m bench.convergence"""

from pathlib import Path

from bench.sizing import simulate
from harness import in_parallel

PICTURE = Path(__file__).parents[2] / "docs" / "convergence.svg"
COLOURS = {"push-pull": "#0072b2", "pull": "#009e73", "push": "#d55e00", "sample": "#999999"}
SIZES = {100: 20, 400: 5}
ROUNDS_SHOWN = 30


def draw(axes, members, trials):
    options = {"members": members, "trials": trials, "timeout": "3s", "idle": "1s"}
    reports = in_parallel(lambda mode: simulate(mode=mode, **options), COLOURS, limit=2)
    for (mode, colour), report in zip(COLOURS.items(), reports, strict=True):
        for key, style in (("simulated", {"label": mode}), ("predicted", {"linestyle": ":"})):
            curve = [100 / members, *(100 * share for share in report["rounds"][key]["curve"])]
            axes.plot(curve[: ROUNDS_SHOWN + 1], color=colour, **style)
    axes.set(title=f"{members:,} members", xlabel="Round", xlim=(0, ROUNDS_SHOWN))
    axes.spines[["top", "right"]].set_visible(False)


def main():
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "hearsay"}
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(SIZES), sharey=True)
    for axes, (members, trials) in zip(panels, SIZES.items(), strict=True):
        draw(axes, members, trials)
    panels[0].set_ylabel("Members that have the news, %")
    panels[0].plot([], linestyle=":", color="black", label="epidemic model")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(PICTURE, metadata={"Date": None})


if __name__ == "__main__":
    main()
