"""What is measured of a run, which way is better, and the defaults fixed before any run."""

import math
from typing import NamedTuple

import pandas as pd

from jaxatc.atc.reward import AWARD

# Of the way from the weak baseline to the strong one, or to a flight with no cost.
THRESHOLD_SHARE = 0.9
HIGHEST_THRESHOLD = 485.0  # even a lone flight must pay for some instructions


class Metric(NamedTuple):
    label: str
    decimals: int
    higher_is_better: bool = True
    margin: float | None = None  # a difference below this is no difference
    bounds: tuple[float, float] = (0.0, math.inf)


RETURN, MAKESPAN = "mean_return", "mean_makespan"
DECISIONS, SECONDS = "decisions_to_threshold_speedup", "seconds_to_threshold_speedup"
SPEEDUPS = (DECISIONS, SECONDS)
PERCENT = (0.0, 100.0)
METRICS = {
    RETURN: Metric("Return", 1, margin=AWARD / 100, bounds=(-math.inf, AWARD)),
    "los_per_100_flights": Metric("LoS per 100 flights", 2, False, margin=1.0),
    "arrived_percent": Metric("Arrived, %", 1, margin=1.0, bounds=PERCENT),
    "instructions_per_flight": Metric("Instructions a flight", 1, False, margin=0.5),
    MAKESPAN: Metric("Makespan", 2, False),
    "threat_first_percent": Metric("Threat ranked first, %", 1, margin=5.0, bounds=PERCENT),
    "threat_weight_percent": Metric("Weight on the threat, %", 1, margin=5.0, bounds=PERCENT),
    DECISIONS: Metric("Speed-up in decisions", 2, margin=1.25),
    SECONDS: Metric("Speed-up in seconds", 2, margin=1.25),
}
MAKESPAN_MARGIN_SHARE = 0.02
COMPARED = (RETURN, "los_per_100_flights", MAKESPAN, DECISIONS, SECONDS)
STORED_METRICS = (
    *("scenarios", "flights", "los_events", "los_seconds", "flights_with_los", "arrived"),
    *("extra_distance", "instructions_per_flight", "entry_delay_s", "threats_outside_k"),
    *("instances", MAKESPAN, RETURN, "threat_first_percent", "threat_weight_percent"),
)


def with_rates(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(
        los_per_100_flights=100 * scores["los_events"] / scores["flights"],
        arrived_percent=100 * scores["arrived"] / scores["flights"],
    )


def measured(runs: pd.DataFrame) -> list[str]:
    """The final metrics that these runs have. A makespan makes their return redundant."""
    names = [name for name in METRICS if name in runs and runs[name].notna().any()]
    return [name for name in names if name != RETURN or MAKESPAN not in names]


def default_threshold(baselines: pd.DataFrame) -> float | None:
    """A return, from the baselines' on the scenarios of the curve."""
    returns = baselines.set_index("policy")["curve_return"].dropna()
    if "direct" in returns:
        weak = returns["direct"]
        return min(weak + THRESHOLD_SHARE * (AWARD - weak), HIGHEST_THRESHOLD)
    if {"random", "greedy"} <= set(returns.index):
        return returns["random"] + THRESHOLD_SHARE * (returns["greedy"] - returns["random"])
    return None
