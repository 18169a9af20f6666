"""Each planned comparison: its estimate, its tests, and what they mean in plain words."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from jaxatc.reporting import estimates
from jaxatc.reporting.estimates import LEVEL, Estimate
from jaxatc.reporting.metrics import CLOCKS, DECISIONS, METRICS
from jaxatc.reporting.plan import Claim
from jaxatc.reporting.sections import Contender, Section, differing

ENOUGH_SEEDS = 10
PARAMETERS_AGREE_WITHIN = 1.1
EQUAL, INCONCLUSIVE = "equal", "inconclusive"


@dataclasses.dataclass(frozen=True)
class Comparison:
    """A metric is a's less b's. A speed-up is b's time over a's, and is tested as a logarithm."""

    a: Contender
    b: Contender
    metric: str
    margin: float
    found: Estimate
    probability_of_improvement: float
    obstacle: str = ""  # why no verdict can be given
    censored: tuple[int, int] = (0, 0)
    single_seed_range: tuple[float, float] | None = None
    p_differs: float = 1.0  # these two after Holm's correction
    p_equal: float = 1.0

    @property
    def is_speedup(self) -> bool:
        return self.metric in CLOCKS

    @property
    def figures(self) -> tuple[float, float, float]:
        """The estimate and its interval."""
        values = [self.found.value, *self.found.interval()]
        value, low, high = np.exp(np.minimum(values, 100)) if self.is_speedup else values
        return value, low, high

    @property
    def verdict(self) -> str:
        if self.obstacle:
            return f"{INCONCLUSIVE}: {self.obstacle}"
        if self.p_equal < LEVEL:
            return EQUAL
        if self.p_differs >= LEVEL:
            return INCONCLUSIVE
        winner = (
            self.a if (self.found.value > 0) == METRICS[self.metric].higher_is_better else self.b
        )
        return f"{winner.label} {'learns faster' if self.is_speedup else 'is better'}"

    @property
    def estimate_text(self) -> str:
        decimals = METRICS[self.metric].decimals
        spec = f".{decimals}f" if self.is_speedup else f"+z.{decimals}f"
        return with_interval(*self.figures, spec, unit="\N{MULTIPLICATION SIGN}" * self.is_speedup)

    def sentence(self) -> str:
        a, b, label = self.a.label, self.b.label, METRICS[self.metric].label
        if self.is_speedup:
            unit = "decisions" if self.metric == DECISIONS else "seconds"
            text = f"To reach the threshold, {b} takes {self.estimate_text} the {unit} of {a}."
        else:
            text = f"{label}: {a} differs from {b} by {self.estimate_text}."
        if math.isnan(self.found.value):
            text = f"{label} of {a} over {b} cannot be estimated."
        if any(self.censored):
            text += (
                f" {self.censored[1]} and {self.censored[0]} of their runs did not get there in "
                "time, and count as taking the whole budget."
            )
        margin = f"a factor of {self.margin:g}" if self.is_speedup else f"{self.margin:.3g}"
        meaning = {
            EQUAL: f"They are equal, to within {margin}.",
            INCONCLUSIVE: f"Inconclusive: no difference is shown, nor equality within {margin}.",
        }
        return f"{text} {meaning.get(self.verdict, f'Verdict: {self.verdict}.')}"

    def judge(self, claim: Claim) -> str:
        _, low, high = self.figures
        if self.obstacle or (claim.value is None and self.verdict == INCONCLUSIVE):
            return INCONCLUSIVE
        if claim.value is None:
            return "confirmed" if self.verdict == EQUAL else "not reproduced"
        return "consistent" if low <= claim.value <= high else "not reproduced"


def with_interval(value: float, low: float, high: float, spec: str, unit: str = "") -> str:
    if math.isnan(value):
        return ""
    return f"{value:{spec}}{unit}" + f" ({low:{spec}} to {high:{spec}})" * (not math.isnan(low))


def compare(section: Section) -> list[Comparison]:
    pairs = [[section.contenders[label] for label in pair] for pair in section.pairs]
    found = [
        (_speedup if metric in CLOCKS else _difference)(section, a, b, metric)
        for a, b in pairs
        for metric in section.compared
        if len(a.done) and len(b.done)
    ]
    margins = [math.log(c.margin) if c.is_speedup else c.margin for c in found]
    differs = estimates.holm(np.array([c.found.p_differs() for c in found]))
    equal = estimates.holm(
        np.array(list(map(Estimate.p_within, (c.found for c in found), margins)))
    )
    return [
        dataclasses.replace(comparison, p_differs=p, p_equal=q)
        for comparison, p, q in zip(found, differs, equal, strict=True)
    ]


def _contrast(statistic: estimates.Statistic, a: pd.Series, b: pd.Series) -> Estimate:
    paired = a.index.equals(b.index)
    return estimates.difference(statistic, a.to_numpy(), b.to_numpy(), paired=paired)


def _too_few(a: Contender, b: Contender) -> str:
    return "too few seeds" * (min(len(a.ended), len(b.ended)) < ENOUGH_SEEDS)


def _difference(section: Section, a: Contender, b: Contender, metric: str) -> Comparison:
    ours, theirs = section.scores(a, metric), section.scores(b, metric)
    sign = 1 if METRICS[metric].higher_is_better else -1
    improvement = estimates.probability_above(sign * ours.to_numpy(), sign * theirs.to_numpy())
    found = _contrast(estimates.interquartile_mean, ours, theirs)
    return Comparison(a, b, metric, section.margin(metric), found, improvement, _too_few(a, b))


def _speedup(section: Section, a: Contender, b: Contender, metric: str) -> Comparison:
    """The ratio of restricted means: a run that is not there by the budget counts as the budget."""
    clock, threshold = CLOCKS[metric], section.threshold
    assert threshold is not None
    budget = min(a.budget(clock), b.budget(clock))
    times = [contender.times(clock, threshold) for contender in (a, b)]
    ours, theirs = (each.clip(upper=budget) for each in times)
    improvement = estimates.probability_above(theirs.to_numpy(), ours.to_numpy())
    late = int((times[0] > budget).sum()), int((times[1] > budget).sum())
    common: dict[str, Any] = {"a": a, "b": b, "metric": metric, "margin": section.margin(metric)}
    common |= {"probability_of_improvement": improvement, "censored": late}
    if min(ours.min(), theirs.min()) <= 0:
        unknown = Estimate(math.nan, math.nan, math.nan)
        return Comparison(**common, found=unknown, obstacle="the threshold is met from the start")
    # Censoring pulls the ratio towards 1, so with most runs censored it cannot show equality.
    mostly_late = [2 * count > len(each) for count, each in zip(late, times, strict=True)]
    found = _contrast(estimates.log_mean, theirs, ours)
    unclear = any(mostly_late) and found.p_within(math.log(common["margin"])) < LEVEL
    return Comparison(
        **common,
        found=found,
        obstacle=_too_few(a, b) or "too few runs reach the threshold" * unclear,
        single_seed_range=(theirs.min() / ours.max(), theirs.max() / ours.min()),
    )


def caveats(section: Section) -> Iterator[str]:
    """Whatever a reader should know before trusting the section."""
    for label, contender in section.contenders.items():
        yield from (f"{label}: {text}" for text in _of_contender(contender))
    few = [f"{c.label} has {len(c.ended)}" for c in section.finished if len(c.ended) < ENOUGH_SEEDS]
    if few and (section.pairs or not section.text):
        yield f"Too few seeds: a verdict needs {ENOUGH_SEEDS}, and {', '.join(few)}."
    if section.baselines.empty and any(contender.curves for contender in section.finished):
        yield "No baseline is stored for these scenarios. Repeat the sweep's command to add them."
    yield from _of_pairs(section)


def _of_contender(contender: Contender) -> Iterator[str]:
    fates = {
        "failed": "failed. They count as the worst result, and as never reaching the threshold",
        "unfinished": "are unfinished, and are left out",
        "damaged": "are damaged, and are left out",
    }
    for status, runs in contender.runs[contender.runs["status"] != "done"].groupby("status"):
        fate = fates.get(str(status), f"are {status}, and are left out")
        causes = [f" The first: {cause}" for cause in runs["cause"].dropna() if cause]
        yield f"{len(runs)} of {len(contender.runs)} runs {fate}.{''.join(causes[:1])}"
    if contender.arch == "flatten":
        yield "not a fair comparison, as it sees only five neighbours, and their order."
    if contender.setup["extended_from"]:
        yield f"extended from a budget of {contender.setup['extended_from'][0]:,} decisions."


def _of_pairs(section: Section) -> Iterator[str]:
    paired = {label: section.contenders[label] for pair in section.pairs for label in pair}
    swept = {key for contender in paired.values() for key in contender.varied}
    for key in differing(contender.setup for contender in paired.values()):
        if key not in swept:
            values = ", ".join(f"{c.setup.get(key)} for {label}" for label, c in paired.items())
            yield f"Settings differ: {key} is {values}."
    sizes = pd.Series({label: c.done["parameters"].max() for label, c in paired.items()}).dropna()
    if len(sizes) and sizes.max() > PARAMETERS_AGREE_WITHIN * sizes.min():
        yield (
            f"Sizes differ by more than 10%: {sizes.idxmax()} has {sizes.max():,.0f} parameters, "
            f"and {sizes.idxmin()} has {sizes.min():,.0f}."
        )
