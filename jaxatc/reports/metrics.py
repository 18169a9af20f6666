"""What is measured of a run: its problem's metrics, the user's own, and the speed of learning."""

from collections.abc import Mapping
from typing import Any

from jaxatc.problem.metrics import Metric
from jaxatc.problem.problem import Problem

DECISIONS, SECONDS = "decisions_to_threshold_speedup", "seconds_to_threshold_speedup"
SPEEDUPS = {
    DECISIONS: Metric("Speed-up in decisions", margin=1.25),
    SECONDS: Metric("Speed-up in seconds", margin=1.25),
}
LEARNING = {DECISIONS: "Learning, in decisions", SECONDS: "Learning, in seconds"}  # in findings
MARGIN_SHARE = 0.02  # of the median, for a metric that states no margin


def metrics_of(problem: Problem, setup: Mapping[str, Any]) -> dict[str, Metric]:
    stored = (setup.get("about") or {}).get("metrics", {})
    own = {k: Metric(**m | {"bounds": tuple(map(float, m["bounds"]))}) for k, m in stored.items()}
    return {**problem.metrics, **own}
