"""A sweep's finished runs, grouped with the baselines that met the same scenarios."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jaxatc.atc.network import FLATTEN
from jaxatc.runs.experiment import label_of
from jaxatc.runs.problems import RECORDING_PREFIX

Entry = Mapping[str, Any]  # a run or a baseline, as in the sweep's JSON
COSTS = ("steps", "steps_per_s")


@dataclasses.dataclass(frozen=True)
class Comparison:
    env: str
    varied: Mapping[str, Any]  # the settings that set these scenarios apart
    baselines: list[Entry]
    contenders: dict[str, list[Entry]]  # the seeds of each architecture and variant
    failures: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    @property
    def title(self) -> str:
        return label_of(self.env, self.varied)

    @property
    def scored_on(self) -> str:
        return (
            "The training recording"
            if self.env.startswith(RECORDING_PREFIX)
            else "Held-out scenarios"
        )

    @property
    def path_stem(self) -> str:
        return label_of(self.env, self.varied, "-")

    def caveats(self) -> list[str]:
        """Leaving out the seeds that failed flatters the rest, so that is always said."""
        return [
            f"{' '.join(name.split())}: {count} of {count + len(self.contenders.get(name, []))} "
            "runs failed and are left out."
            for name, count in self.failures.items()
        ]

    def evaluations(self) -> list[tuple[str, list[Entry]]]:
        """Each policy's name and its results, baselines first."""
        baselines = [(b["evaluation"]["policy"], [b["evaluation"]]) for b in self.baselines]
        trained = [
            (name, [run["evaluation"] | {key: run[key] for key in COSTS} for run in runs])
            for name, runs in self.contenders.items()
        ]
        return baselines + trained


def comparisons(runs: Sequence[Entry], baselines: Sequence[Entry]) -> list[Comparison]:
    groups: dict[str, Comparison] = {}
    for baseline in baselines:
        group = Comparison(baseline["env"], baseline["varied"], [], {})
        groups.setdefault(group.title, group).baselines.append(baseline)
    for group in groups.values():
        for run in runs:
            same_scenarios = (
                run["env"] == group.env and group.varied.items() <= run["varied"].items()
            )
            rest = {k: v for k, v in run["varied"].items() if k not in group.varied}
            if same_scenarios and run["status"] == "failed":
                group.failures[_contender(run, rest)] += 1
            elif same_scenarios and run["status"] == "done":
                group.contenders.setdefault(_contender(run, rest), []).append(run)
    return [group for group in groups.values() if group.contenders]


def _contender(run: Entry, varied: Mapping[str, Any]) -> str:
    """Runs are pooled by this name, so it says whatever sets one apart."""
    lines = [label_of(run["arch"], varied)]
    if run["extended_from"]:
        lines.append(f"(extended from {run['extended_from'][0]:,})")
    if run["arch"] == FLATTEN:
        lines.append("(not a fair comparison)")
    return "\n".join(lines)
