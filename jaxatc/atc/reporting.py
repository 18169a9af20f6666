"""How the figures of air traffic are shown and compared."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from jaxatc.atc.metrics import ACCRUED
from jaxatc.atc.reward import AWARD
from jaxatc.problem.metrics import RETURN, Column, Metric, Result

if TYPE_CHECKING:
    import pandas as pd

PERCENT, COUNT = (0.0, 100.0), (0.0, math.inf)
ACCRUED_METRICS = {
    f"{name}_per_flight": Metric(label, 2, False, None, COUNT, compared=False)
    for name, label in {
        "area_seconds": "Seconds in areas a flight",
        "outside_seconds": "Seconds outside a flight",
        "fuel_kg": "Fuel a flight, kg",
    }.items()
}
METRICS = {
    RETURN: Metric("Return", 1, True, AWARD / 100, (-math.inf, AWARD)),
    "los_per_100_flights": Metric("LoS per 100 flights", 2, False, 1.0, COUNT),
    "arrived_percent": Metric("Arrived, %", 1, True, 1.0, PERCENT, compared=False),
    "instructions_per_flight": Metric(
        "Instructions a flight", 1, False, 0.5, COUNT, compared=False
    ),
    **ACCRUED_METRICS,
    "threat_first_percent": Metric("Threat ranked first, %", 1, True, 5.0, PERCENT, compared=False),
    "threat_weight_percent": Metric(
        "Weight on the threat, %", 1, True, 5.0, PERCENT, compared=False
    ),
}
STORED_FIGURES = (
    *("scenarios", "flights", "los_events", "los_seconds", "flights_with_los", "arrived"),
    *("extra_distance", "instructions_per_flight", "entry_delay_s", "threats_outside_k"),
    *(RETURN, "threat_first_percent", "threat_weight_percent", *ACCRUED),
)


def with_rates(figures: "pd.DataFrame") -> "pd.DataFrame":
    counts = figures.reindex(columns=["los_events", "arrived", "flights", *ACCRUED])
    return figures.assign(
        los_per_100_flights=100 * counts["los_events"] / counts["flights"],
        arrived_percent=100 * counts["arrived"] / counts["flights"],
        **{f"{name}_per_flight": counts[name] / counts["flights"] for name in ACCRUED},
    )


def _percent(part: int, whole: int) -> float | None:
    """Rounded down to a tenth, so that 100.0 means all."""
    return 1000 * part // whole / 10 if whole else None


def columns(baselines: Mapping[str, Result]) -> list[Column]:
    direct = baselines.get("direct", {}).get("los_events", 0)
    return [
        Column("LoS\nevents", ".0f", lambda r: r["los_events"]),
        Column("LoS\nremoved %", "z.1f", lambda r: _percent(direct - r["los_events"], direct)),
        Column("arrived\n%", ".1f", lambda r: _percent(r["arrived"], r["flights"])),
        Column("extra\ndistance %", "z.2f", lambda r: 100 * r["extra_distance"]),
        Column("instr.\na flight", ".1f", lambda r: r["instructions_per_flight"]),
        Column("entry\ndelay s", ".1f", lambda r: r["entry_delay_s"] or None),
        Column("in areas\ns", ".0f", lambda r: r.get("area_seconds") or None),
        Column("outside\ns", ".0f", lambda r: r.get("outside_seconds") or None),
        Column("fuel\nkg", ".0f", lambda r: r.get("fuel_kg") or None),
        Column("mean\nreturn", "z.1f", lambda r: r[RETURN]),
    ]
