"""Why a verdict is not what its interval seems to say."""

import math

from jaxatc.reports.estimates import LEVEL
from jaxatc.reports.verdicts import (
    ENOUGH_SEEDS,
    EQUAL,
    FEW_ARRIVE,
    FEW_SEEDS,
    INCONCLUSIVE,
    OTHER_CLOCKS,
    RUNS_FAILED,
    Comparison,
)

OBSTACLES = {
    FEW_SEEDS: f"a verdict needs {ENOUGH_SEEDS} seeds a side, and with fewer it may be luck",
    FEW_ARRIVE: "too many runs never reached the threshold, so it reflects the budget",
    RUNS_FAILED: "failed runs have stand-in scores, which cannot show equality",
    OTHER_CLOCKS: "the seconds come from different machines or placements",
}


def explanation(c: Comparison) -> str:
    """Empty if they agree."""
    _, low, high = c.figures
    if math.isnan(low):
        return ""
    none, least = (1, 1 / c.margin) if c.is_speedup else (0, -c.margin)
    excludes, within = not low <= none <= high, least < low and high < c.margin
    leaves_out = f"The interval leaves out {none}"
    lies_within = f"lies within the margin ({c.margin_text})"
    if c.outcome == EQUAL and excludes:
        return f"{leaves_out}, but all of it {lies_within}, so the gap is too small to count."
    if c.outcome != INCONCLUSIVE or not (excludes or within):
        return ""
    seems = leaves_out if excludes else f"The interval {lies_within}"
    if c.obstacle:
        return f"{seems}, but {OBSTACLES.get(c.obstacle, c.obstacle)}."
    what, p = ("a difference", c.p_differs) if excludes else ("equality", c.p_equal)
    return (
        f"{seems}, but among {c.among} comparisons one may do so by luck. "
        f"Corrected for that, p for {what} is {p:.3f}, and a verdict needs less than {LEVEL}."
    )
