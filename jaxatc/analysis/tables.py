"""Policies side by side, with the spread over seeds."""

import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxatc.analysis.comparison import Entry

UNFAIR = "flatten"


class Column(NamedTuple):
    heading: str
    spec: str
    value: Callable[[Entry], float | None]


SPEED = Column("thousand\nsteps/s", ".0f", lambda r: r.get("steps_per_s", 0) / 1000 or None)
ALLOCATION_COLUMNS = [
    Column("mean\nmakespan", ".3f", lambda r: r["mean_makespan"]),
    Column(
        "proved\noptimal", ".0f", lambda r: sum(p["proved_optimal"] for p in r["plans"]) or None
    ),
    Column("seconds\nan instance", ".3f", lambda r: r["seconds_per_instance"]),
]


def _columns(policies: Sequence[tuple[str, Sequence[Entry]]]) -> list[Column]:
    if "mean_makespan" in policies[0][1][0]:
        return ALLOCATION_COLUMNS
    direct_events = next(
        (found[0]["los_events"] for name, found in policies if name == "direct"), 0
    )

    def removed(result: Entry) -> float | None:
        return 100 * (1 - result["los_events"] / direct_events) if direct_events else None

    return [
        Column("LoS\nevents", ".0f", lambda r: r["los_events"]),
        Column("LoS\nremoved %", "z.1f", removed),
        Column("arrived\n%", ".1f", lambda r: 100 * r["arrived"] / r["flights"]),
        Column("extra\ndistance %", "z.2f", lambda r: 100 * r["extra_distance"]),
        Column("instr.\na flight", ".1f", lambda r: r["instructions_per_flight"]),
        Column("entry\ndelay s", ".1f", lambda r: r["entry_delay_s"] or None),
        Column("threats\nunseen %", ".1f", lambda r: 100 * r["threats_outside_k"] or None),
        Column("mean\nreturn", "z.1f", lambda r: r["mean_return"]),
    ]


def comparison_table(
    policies: Sequence[tuple[str, Sequence[Entry]]],
) -> tuple[list[str], list[list[str]]]:
    """Headings and rows for policies that met the same scenarios. Empty columns are left out."""
    table = {"policy": [_name(name, len(results)) for name, results in policies]}
    for column in (*_columns(policies), SPEED):
        cells = [
            _spread([column.value(r) for r in results], column.spec) for _, results in policies
        ]
        if any(cells):
            table[column.heading] = cells
    return list(table), [list(row) for row in zip(*table.values(), strict=True)]


def _name(name: str, seeds: int) -> str:
    notes = [f"{seeds} seeds"] * (seeds > 1) + ["not a fair comparison"] * (name == UNFAIR)
    return "\n".join([name, *(f"({note})" for note in notes)])


def _spread(values: Sequence[float | None], spec: str) -> str:
    if all(value is None for value in values):
        return ""
    known = [value or 0.0 for value in values]
    median = format(statistics.median(known), spec)
    return median if len(known) == 1 else f"{median}\n({min(known):{spec}}-{max(known):{spec}})"
