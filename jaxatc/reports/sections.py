"""Runs as they are compared: the seeds of a contender, and the contenders of a section."""

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxatc.problem.metrics import Metric
from jaxatc.problem.problem import Problem
from jaxatc.reports.estimates import Groups, last_third_gain, time_to_threshold
from jaxatc.reports.metrics import MARGIN_SHARE, SPEEDUPS, metrics_of
from jaxatc.reports.plan import Claim, Criteria
from jaxatc.reports.records import Setup
from jaxatc.runs.directory import MAY_CHANGE

NO_PART_IN_RESULTS = (*MAY_CHANGE, "machine", "about")


@dataclasses.dataclass(frozen=True)
class Contender:
    """The seeds of one architecture with one setup."""

    label: str
    setup: Setup
    varied: dict[str, Any]
    runs: pd.DataFrame  # by seed
    curves: dict[Hashable, pd.DataFrame]  # by seed, of the runs that are done
    groups: dict[Hashable, pd.DataFrame]  # likewise, their scores on groups of test scenarios

    @property
    def arch(self) -> str:
        return self.runs["arch"].iloc[0]

    @cached_property
    def done(self) -> pd.DataFrame:
        return self.runs[self.runs["status"] == "done"]

    @cached_property
    def failed_seeds(self) -> pd.Index:
        return self.runs.index[self.runs["status"] == "failed"]

    @property
    def seeds(self) -> int:
        """Failed runs count, or leaving them out would flatter the rest."""
        return len(self.done) + len(self.failed_seeds)

    @property
    def budget(self) -> float:
        return float(self.setup["ppo.total_steps"])

    def with_failures(self, values: pd.Series, stand_in: float) -> pd.Series:
        return pd.concat([values, pd.Series(stand_in, self.failed_seeds, float)]).sort_index()

    @cached_property
    def _all_groups(self) -> pd.DataFrame:
        long = pd.concat(self.groups, names=["seed", "row"]).select_dtypes("number")
        return long.pivot_table(index="seed", columns="group", dropna=False)

    def by_group(self, metric: str, seeds: pd.Index) -> Groups | None:
        """None unless each finished run's score is a mean over the same groups of scenarios."""
        if len(self.groups) < max(len(self.done), 1):
            return None
        table = pd.DataFrame(self._all_groups[metric])
        if table.shape[1] < 2 or table.isna().any(axis=None):
            return None
        # Scenarios may weigh a little differently, but a figure such as a minimum is no mean.
        off = (table.mean(axis="columns") - self.done[metric]).abs()
        if not (off <= table.sem(axis="columns") + 1e-6 * self.done[metric].abs()).all():
            return None
        return table.reindex(seeds, fill_value=0.0).to_numpy()  # a failure is one on any scenarios

    def arrivals(self, threshold: float) -> pd.Series:
        """Decisions to the threshold, for each seed. Infinite if it failed or never got there."""
        found = {
            seed: time_to_threshold(c["steps"].to_numpy(), c["mean_return"].to_numpy(), threshold)
            for seed, c in self.curves.items()
        }
        return self.with_failures(pd.Series(found, dtype=float), np.inf)

    def late_gains(self) -> pd.Series:
        """How far each seed's curve still rose in the last third of training."""
        found = {
            seed: last_third_gain(c["steps"].to_numpy(), c["mean_return"].to_numpy())
            for seed, c in self.curves.items()
        }
        return pd.Series(found, dtype=float).dropna()

    def seconds(self, decisions: pd.Series) -> pd.Series:
        """At each seed's own pace."""
        pace = (self.done["train_s"] / self.done["steps"]).reindex(decisions.index)
        return decisions * (pace.fillna(pace.median()) if pace.notna().any() else pace)


@dataclasses.dataclass(frozen=True)
class Section:
    """Contenders that met the same scenarios."""

    name: str
    title: str
    text: str
    env: str
    problem: Problem
    varied: dict[str, Any]
    contenders: dict[str, Contender]
    pairs: list[tuple[str, str]]
    baselines: pd.DataFrame
    criteria: Criteria
    claims: Sequence[Claim] = ()
    planned: bool = False
    seeks_verdicts: bool = True  # or only shows its runs

    @cached_property
    def finished(self) -> list[Contender]:
        return [contender for contender in self.contenders.values() if len(contender.done)]

    @cached_property
    def _done(self) -> pd.DataFrame:
        return pd.concat(contender.done for contender in self.contenders.values())

    @property
    def setup(self) -> Setup:
        """Any contender's, since they agree on all that shapes the scenarios."""
        return next(iter(self.contenders.values())).setup

    @property
    def scenarios(self) -> int:
        """How many a run was scored on, or 0 if that is not known."""
        counts = self._done.get(self.problem.stored_figures[0], pd.Series()).dropna().unique()
        return int(counts[0]) if len(counts) == 1 else 0

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        setups = (contender.setup for contender in self.contenders.values())
        return {k: m for s in setups for k, m in metrics_of(self.problem, s).items()} | SPEEDUPS

    @cached_property
    def measured(self) -> list[str]:
        """The final metrics that these runs have."""
        scored = pd.concat([self._done, self.baselines])
        unasked = set(self.problem.occasional_metrics) - set(self._asked)
        found = [n for n in self.metrics if n in self._done and self._done[n].notna().any()]
        return [name for name in found if name not in unasked or scored[name].any()]

    @cached_property
    def _asked(self) -> list[str]:
        return self.criteria.metrics or [name for name, m in self.metrics.items() if m.compared]

    @cached_property
    def threshold(self) -> float | None:
        if not self.finished or not all(contender.curves for contender in self.finished):
            return None
        if self.criteria.threshold is None and set(self._asked) & set(SPEEDUPS):
            returns = self.baselines.set_index("policy")["curve_return"].dropna()
            return self.problem.default_threshold({str(k): v for k, v in returns.items()})
        return self.criteria.threshold

    @property
    def threshold_text(self) -> str:
        """As the curves show it, such as "a makespan of 21.1"."""
        assert self.threshold is not None
        level = self.problem.curve_sign * self.threshold
        return f"a {self.problem.curve_label.lower()} of {level:.4g}"

    @cached_property
    def compared(self) -> list[str]:
        possible = self.measured + ([] if self.threshold is None else list(SPEEDUPS))
        return [name for name in self._asked if name in possible]

    @property
    def tested_on_training_scenarios(self) -> bool:
        return any((c.setup.get("about") or {}).get("listed") for c in self.contenders.values())

    def margin(self, metric: str) -> float:
        usual = self.metrics[metric].margin
        if usual is None:
            usual = MARGIN_SHARE * abs(self._done[metric].median())
        return self.criteria.margins.get(metric, usual)

    def scores(self, contender: Contender, metric: str) -> pd.Series:
        """For each seed. A failed run scores as the worst run or baseline of the section."""
        everyone = np.concatenate([self._done[metric], self.baselines[metric]])
        worst = np.nanmin if self.metrics[metric].higher_is_better else np.nanmax
        return contender.with_failures(contender.done[metric].dropna(), worst(everyone))


def first_of(titles: Sequence[str]) -> str:
    """Names several sections in a few words."""
    first, *rest = titles
    return f"{first} (and {len(rest)} more)" if rest else first


def differing(setups: Iterable[Setup]) -> list[str]:
    """The settings on which they do not all agree."""
    setups = list(setups)
    keys = dict.fromkeys(key for setup in setups for key in setup)
    return [
        key
        for key in keys
        if not key.startswith(NO_PART_IN_RESULTS) and len({repr(s.get(key)) for s in setups}) > 1
    ]
