"""A run's final scores on groups of its test scenarios, which a report resamples."""

import collections
import itertools
import math
import statistics
from typing import Any

from jaxatc.problem.metrics import mean_name
from jaxatc.problem.scoring import Scores

# Groups of independent scenarios are independent too, and keep a run's table small.
MOST_GROUPS = 50


def by_group(scores: Scores) -> list[dict[str, Any]]:
    """The mean of each of the summary's figures. Scenario n falls in group n mod `MOST_GROUPS`."""
    groups: dict[int, dict[str, list[float]]] = collections.defaultdict(dict)
    for group, scenario in zip(itertools.cycle(range(MOST_GROUPS)), scores.by_scenario):
        for name, figure in scenario.items():
            named = name if name in scores.summary else mean_name(name)
            if named in scores.summary and isinstance(figure, int | float):
                groups[group].setdefault(named, []).append(figure)
    names = dict.fromkeys(name for figures in groups.values() for name in figures)
    return [
        {"group": group} | {n: statistics.fmean(figures.get(n, [math.nan])) for n in names}
        for group, figures in groups.items()
    ]
