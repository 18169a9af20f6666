"""Each planned comparison: its estimate, its tests, and what they mean in plain words."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from jaxatc.problem.metrics import Metric
from jaxatc.reports import estimates
from jaxatc.reports.estimates import LEVEL, Estimate
from jaxatc.reports.metrics import DECISIONS, SECONDS, SPEEDUPS
from jaxatc.reports.plan import Claim, Plan
from jaxatc.reports.sections import Contender, Section

ENOUGH_SEEDS = 10
CENSORED_SHARE_IGNORED = 0.1  # above it, a ratio of restricted means is only a bound
DIFFERS, EQUAL, INCONCLUSIVE = "differs", "equal", "inconclusive"
FEW_SEEDS, FEW_ARRIVE = "too few seeds", "too few runs reach the threshold"
RUNS_FAILED, OTHER_CLOCKS = "runs failed", "the machines or placements differ"
TIMES = "\N{MULTIPLICATION SIGN}"
UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@dataclasses.dataclass(frozen=True)
class Comparison:
    """A metric is a's less b's. A speed-up is b's time over a's, and is tested as a logarithm."""

    a: Contender
    b: Contender
    metric: str
    described: Metric
    margin: float
    seeds: tuple[int, int]
    found: Estimate = UNKNOWN
    probability_of_improvement: float = math.nan
    untestable: str = ""  # why, if it is
    covers_scenarios: bool = False  # or only seeds were resampled
    censored: tuple[int, int] = (0, 0)
    single_seed_range: tuple[float, float] = (math.nan, math.nan)
    p_differs: float = 1.0  # these two after Holm's correction
    p_equal: float = 1.0
    among: int = 1  # how many were corrected together

    @property
    def is_speedup(self) -> bool:
        return self.metric in SPEEDUPS

    @property
    def tested_margin(self) -> float:
        """On the scale of `found`."""
        return math.log(self.margin) if self.is_speedup else self.margin

    @property
    def figures(self) -> tuple[float, float, float]:
        """The estimate and its interval."""
        values = [self.found.value, *self.found.interval()]
        value, low, high = np.exp(np.minimum(values, 100)) if self.is_speedup else values
        return value, low, high

    @property
    def _censored_shares(self) -> np.ndarray:
        return np.divide(self.censored, np.maximum(self.seeds, 1))

    @property
    def late(self) -> list[bool]:
        """For a and b, whether so many runs are censored that its time is only a bound."""
        return (self._censored_shares > CENSORED_SHARE_IGNORED).tolist()

    @property
    def _winner(self) -> int:
        return 0 if (self.found.value > 0) == self.described.higher_is_better else 1

    @property
    def ranked(self) -> tuple[Contender, Contender]:
        """The one that is ahead, and then the other."""
        return (self.b, self.a) if self._winner else (self.a, self.b)

    @property
    def obstacle(self) -> str:
        """Why the tests' outcome cannot stand as a verdict."""
        if self.untestable or min(self.seeds) < ENOUGH_SEEDS:
            return self.untestable or FEW_SEEDS
        shares, seems_equal = self._censored_shares, self.p_equal < LEVEL
        if seems_equal and (len(self.a.failed_seeds) or len(self.b.failed_seeds)):
            return RUNS_FAILED
        if shares[self._winner] > 0.5 or (seems_equal and shares.max() > CENSORED_SHARE_IGNORED):
            return FEW_ARRIVE
        return ""

    @property
    def verdict(self) -> str:
        if self.obstacle:
            return f"{INCONCLUSIVE}: {self.obstacle}"
        if self.outcome != DIFFERS:
            return self.outcome
        return f"{self.ranked[0].label} {'learns faster' if self.is_speedup else 'is better'}"

    @property
    def outcome(self) -> str:
        """The verdict without its winner or its reason."""
        if self.obstacle or min(self.p_equal, self.p_differs) >= LEVEL:
            return INCONCLUSIVE
        return EQUAL if self.p_equal < LEVEL else DIFFERS

    @property
    def margin_text(self) -> str:
        return f"a factor of {self.margin:g}" if self.is_speedup else f"{self.margin:.3g}"

    @property
    def estimate_text(self) -> str:
        decimals = self.described.decimals
        if not self.is_speedup:
            return with_interval(*self.figures, f"+.{decimals}f")
        text = with_interval(*self.figures, f".{decimals}f", unit=TIMES)
        a_is_late, b_is_late = self.late
        if text and a_is_late != b_is_late:
            return f"at {'least' if b_is_late else 'most'} {text}"
        return f"{text}, both censored" if text and a_is_late else text

    def sentence(self) -> str:
        a, b, label = self.a.label, self.b.label, self.described.label
        if math.isnan(self.found.value):
            parts = [f"{label}, {a} against {b}: no estimate."]
        elif self.is_speedup:
            unit = "decisions" if self.metric == DECISIONS else "seconds"
            parts = [f"To reach the threshold, {b} takes {self.estimate_text} the {unit} of {a}."]
        else:
            parts = [f"{label}: {a} differs from {b} by {self.estimate_text}."]
        for name, late, seeds in zip((a, b), self.censored, self.seeds, strict=True):
            if late:
                parts.append(f"{late} of the {seeds} runs of {name} did not get there.")
        margin = self.margin_text
        meanings = {
            EQUAL: f"They are equal, to within {margin}.",
            INCONCLUSIVE: f"Inconclusive: no difference is shown, nor equality within {margin}.",
        }
        usual = f"Inconclusive: {self.obstacle}." if self.obstacle else f"So {self.verdict}."
        return " ".join([*parts, meanings.get(self.verdict, usual)])

    def judge(self, claim: Claim) -> str:
        _, low, high = self.figures
        a_is_late, b_is_late = self.late
        low, high = -math.inf if a_is_late else low, math.inf if b_is_late else high
        if not self.obstacle and not isinstance(claim.says, str) and not low <= claim.says <= high:
            return "not reproduced"
        if self.verdict.startswith(INCONCLUSIVE):
            return INCONCLUSIVE
        if isinstance(claim.says, str):
            shown = EQUAL if self.verdict == EQUAL else ("better", "worse")[self._winner]
            return "confirmed" if shown == claim.says else "not reproduced"
        return INCONCLUSIVE if a_is_late or b_is_late else "consistent"


def with_interval(value: float, low: float, high: float, spec: str, unit: str = "") -> str:
    if math.isnan(value):
        return ""
    interval = "" if math.isnan(low) else f" ({low:{spec}} to {high:{spec}})"
    return f"{value:{spec}}{unit}{interval}"


def comparisons_of(section: Section) -> list[Comparison]:
    found = _uncorrected(section)
    return _corrected(found, len(found))


def comparisons_by_name(sections: Sequence[Section], plan: Plan) -> dict[str, list[Comparison]]:
    """Those of the confirmatory questions are one family, which counts any that have no runs."""
    family = {s.name: _uncorrected(s) for s in sections if s.name in plan.confirmatory}
    members = [comparison for each in family.values() for comparison in each]
    corrected = iter(_corrected(members, sum(plan.confirmatory.values())))
    others = {s.name: comparisons_of(s) for s in sections if s.name not in family}
    return others | {name: [next(corrected) for _ in each] for name, each in family.items()}


def _uncorrected(section: Section) -> list[Comparison]:
    pairs = [[section.contenders[label] for label in pair] for pair in section.pairs]
    return [
        (_speedup if metric in SPEEDUPS else _difference)(section, a, b, metric)
        for a, b in pairs
        for metric in section.compared
        if a.seeds and b.seeds
    ]


def _corrected(found: Sequence[Comparison], among: int) -> list[Comparison]:
    within = [c.found.p_within(c.tested_margin) for c in found]
    differs, equal = (
        estimates.holm(np.pad(p, (0, among - len(found)), constant_values=1))[: len(found)]
        for p in ([c.found.p_differs() for c in found], within)
    )
    return [
        dataclasses.replace(comparison, p_differs=p, p_equal=q, among=among)
        for comparison, p, q in zip(found, differs, equal, strict=True)
    ]


def judged_claims(
    section: Section, comparisons: Sequence[Comparison]
) -> Iterator[tuple[Claim, Comparison]]:
    """Each claim that has a comparison, with it."""
    by_subject = {((c.a.label, c.b.label), c.metric): c for c in comparisons}
    for claim in section.claims:
        if comparison := by_subject.get((claim.compare, claim.metric)):
            yield claim, comparison


def _contrast(statistic: estimates.Statistic, a: pd.Series, b: pd.Series) -> Estimate:
    paired = a.index.equals(b.index)
    return estimates.difference(statistic, a.to_numpy(), b.to_numpy(), paired=paired)


def _blank(
    section: Section, a: Contender, b: Contender, metric: str, seeds: tuple[int, int]
) -> Comparison:
    return Comparison(a, b, metric, section.metrics[metric], section.margin(metric), seeds)


def _difference(section: Section, a: Contender, b: Contender, metric: str) -> Comparison:
    ours, theirs = section.scores(a, metric), section.scores(b, metric)
    blank = _blank(section, a, b, metric, (len(ours), len(theirs)))
    if ours.empty or theirs.empty:
        return dataclasses.replace(blank, untestable="it was not measured")
    sign = 1 if section.metrics[metric].higher_is_better else -1
    found = _contrast(estimates.interquartile_mean, ours, theirs)
    wider = _over_scenarios(found, metric, (a, ours), (b, theirs))
    return dataclasses.replace(
        blank,
        found=wider or found,
        covers_scenarios=wider is not None,
        probability_of_improvement=estimates.probability_above(
            sign * ours.to_numpy(), sign * theirs.to_numpy()
        ),
    )


def _over_scenarios(
    found: Estimate, metric: str, *scored: tuple[Contender, pd.Series]
) -> Estimate | None:
    (a, ours), (b, theirs) = scored
    first, second = a.by_group(metric, ours.index), b.by_group(metric, theirs.index)
    if first is None or second is None or first.shape[1] != second.shape[1]:
        return None
    return estimates.with_scenarios(
        found,
        lambda x, y: estimates.interquartile_mean(x) - estimates.interquartile_mean(y),
        [(ours.to_numpy(), first), (theirs.to_numpy(), second)],
        paired=ours.index.equals(theirs.index),
    )


def _speedup(section: Section, a: Contender, b: Contender, metric: str) -> Comparison:
    """The ratio of restricted means: a run that is not there by the budget counts as the budget."""
    assert section.threshold is not None
    budget = min(a.budget, b.budget)
    ours, theirs = a.arrivals(section.threshold), b.arrivals(section.threshold)
    blank = _blank(section, a, b, metric, (len(ours), len(theirs)))
    if min(ours.median(), theirs.median()) <= 0:
        return dataclasses.replace(blank, untestable="the threshold is met from the start")
    censored = int((ours > budget).sum()), int((theirs > budget).sum())
    ours, theirs = ours.clip(1, budget), theirs.clip(1, budget)
    if metric == SECONDS:
        ours, theirs = a.seconds(ours), b.seconds(theirs)
        if ours.hasnans or theirs.hasnans:
            return dataclasses.replace(blank, untestable="it was not measured")
    one_clock = len({*a.done["clock"], *b.done["clock"]}) == 1
    return dataclasses.replace(
        blank,
        found=_contrast(estimates.log_mean, theirs, ours),
        probability_of_improvement=estimates.probability_above(theirs.to_numpy(), ours.to_numpy()),
        untestable="" if one_clock or metric == DECISIONS else OTHER_CLOCKS,
        censored=censored,
        single_seed_range=(theirs.min() / ours.max(), theirs.max() / ours.min()),
    )
