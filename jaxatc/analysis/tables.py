"""Policies side by side, with the spread over seeds."""

import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxatc.analysis.comparison import Entry


class Column(NamedTuple):
    heading: str
    spec: str
    value: Callable[[Entry], float | None]


TRAINING_COLUMNS = [
    Column("million\nsteps", ".1f", lambda r: r.get("steps", 0) / 1e6 or None),
    Column("thousand\nsteps/s", ".0f", lambda r: r.get("steps_per_s", 0) / 1000 or None),
]
ALLOCATION_COLUMNS = [
    Column("mean\nmakespan", ".3f", lambda r: r["mean_makespan"]),
    Column(
        "proved\noptimal", ".0f", lambda r: sum(p["proved_optimal"] for p in r["plans"]) or None
    ),
    Column("seconds\nan instance", ".3f", lambda r: r["seconds_per_instance"]),
]


def _percent(part: int, whole: int) -> float | None:
    """Rounded down to a tenth, so that 100.0 means all."""
    return 1000 * part // whole / 10 if whole else None


def _columns(policies: Sequence[tuple[str, Sequence[Entry]]]) -> list[Column]:
    if "mean_makespan" in policies[0][1][0]:
        return ALLOCATION_COLUMNS
    direct_events = next(
        (found[0]["los_events"] for name, found in policies if name == "direct"), 0
    )

    def removed(result: Entry) -> float | None:
        return _percent(direct_events - result["los_events"], direct_events)

    return [
        Column("LoS\nevents", ".0f", lambda r: r["los_events"]),
        Column("LoS\nremoved %", "z.1f", removed),
        Column("arrived\n%", ".1f", lambda r: _percent(r["arrived"], r["flights"])),
        Column("extra\ndistance %", "z.2f", lambda r: 100 * r["extra_distance"]),
        Column("instr.\na flight", ".1f", lambda r: r["instructions_per_flight"]),
        Column("entry\ndelay s", ".1f", lambda r: r["entry_delay_s"] or None),
        Column("mean\nreturn", "z.1f", lambda r: r["mean_return"]),
    ]


def comparison_table(
    policies: Sequence[tuple[str, Sequence[Entry]]],
) -> tuple[list[str], list[list[str]]]:
    """Headings and rows for policies that met the same scenarios. Empty columns are left out."""
    table = {"policy": [_name(name, len(results)) for name, results in policies]}
    for column in (*_columns(policies), *TRAINING_COLUMNS):
        cells = [
            _spread([column.value(r) for r in results], column.spec) for _, results in policies
        ]
        if any(cells):
            table[column.heading] = cells
    return list(table), [list(row) for row in zip(*table.values(), strict=True)]


def _name(name: str, seeds: int) -> str:
    return name if seeds == 1 else f"{name}\n({seeds} seeds)"


def _spread(values: Sequence[float | None], spec: str) -> str:
    if all(value is None for value in values):
        return ""
    known = [value or 0.0 for value in values]
    median = format(statistics.median(known), spec)
    low, high = format(min(known), spec), format(max(known), spec)
    return median if low == high else f"{median}\n({low}{' to ' if '-' in low else '-'}{high})"
