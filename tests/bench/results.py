"""Measurements, and whether they meet their targets."""

import math
import statistics
from dataclasses import dataclass, field

HEARSAY = "Hearsay"


def figure(value):
    """Three significant digits, and no exponent."""
    if not math.isfinite(value):
        return "∞"
    if value == int(value) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.{2 - math.floor(math.log10(abs(value)))}f}"


@dataclass
class Row:
    """One measure, taken of one or more systems. Those whose names start with "Hearsay" are ours."""

    title: str
    unit: str
    higher_is_better: bool = False
    note: str = ""
    samples: dict = field(default_factory=dict)
    targets: list = field(default_factory=list)

    def add(self, system, samples):
        """Takes one number or several."""
        self.samples.setdefault(system, []).extend([samples] if isinstance(samples, int | float) else samples)
        return self

    def target(self, *, times_better=None, than=None, at_most=None, at_least=None, worst=False, of=HEARSAY):
        """Judges the median of `of`, or its worst sample, against a peer's median or against a bound."""
        bounds = {"times_better": times_better, "at_most": at_most, "at_least": at_least}
        ((kind, bound),) = [(kind, bound) for kind, bound in bounds.items() if bound is not None]
        self.targets.append({"kind": kind, "bound": bound, "than": than, "worst": worst, "of": of})
        return self

    @property
    def ours(self):
        return [system for system in self.samples if system.startswith(HEARSAY) and self.samples[system]]

    @property
    def peers(self):
        return [system for system in self.samples if system not in self.ours and self.samples[system]]

    def median(self, system):
        return statistics.median(self.samples[system])

    def advantage(self, ours, theirs):
        """How many times better the first value is."""
        over, under = (ours, theirs) if self.higher_is_better else (theirs, ours)
        return over / under if under else math.inf if over else 1

    def gain(self, peer):
        return self.advantage(self.median(self.ours[0]), self.median(peer))

    def verdict(self, target):
        """True if it is met, False if it is missed, None if something was not measured."""
        if not all(self.samples.get(system) for system in (target["of"], target["than"]) if system):
            return None
        worst = min if self.higher_is_better else max
        value = (worst if target["worst"] else statistics.median)(self.samples[target["of"]])
        if target["kind"] == "times_better":
            return self.advantage(value, self.median(target["than"])) >= target["bound"]
        return value <= target["bound"] if target["kind"] == "at_most" else value >= target["bound"]

    def describe(self, target):
        bound = figure(target["bound"])
        if target["kind"] == "times_better":
            text = f"{bound}× {target['than']}"
        else:
            text = f"{'≤' if target['kind'] == 'at_most' else '≥'} {bound} {self.unit}".strip()
        return f"worst {text}" if target["worst"] else text
