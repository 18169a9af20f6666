"""Policies side by side, with the spread over seeds."""

import statistics
from collections.abc import Sequence

from jaxatc.problem.metrics import Column, Metric, Result
from jaxatc.problem.sources import Source

TRAINING_COLUMNS = [
    Column("million\nsteps", ".1f", lambda r: r.get("steps", 0) / 1e6 or None),
    Column("thousand\nsteps/s", ".0f", lambda r: r.get("steps_per_s", 0) / 1000 or None),
]


def policy_table(
    source: Source, policies: Sequence[tuple[str, Sequence[Result]]]
) -> tuple[list[str], list[list[str]]]:
    """Headings and rows for policies that met the same scenarios. Empty columns are left out."""
    columns = source.problem.columns({name: results[0] for name, results in policies})
    own = source.own_metrics().items()
    columns += [_column(name, metric) for name, metric in own if name not in source.problem.metrics]
    table = {"policy": [_name(name, len(results)) for name, results in policies]}
    for column in (*columns, *TRAINING_COLUMNS):
        cells = [
            _spread([column.value(r) for r in results], column.spec) for _, results in policies
        ]
        if any(cells):
            table[column.heading] = cells
    return list(table), [list(row) for row in zip(*table.values(), strict=True)]


def _column(name: str, metric: Metric) -> Column:
    return Column(metric.label, f"z.{metric.decimals}f", lambda result: result[name])


def _name(name: str, seeds: int) -> str:
    return name if seeds == 1 else f"{name}\n({seeds} seeds)"


def _spread(values: Sequence[float | None], spec: str) -> str:
    if all(value is None for value in values):
        return ""
    known = [value or 0.0 for value in values]
    median = format(statistics.median(known), spec)
    low, high = format(min(known), spec), format(max(known), spec)
    return median if low == high else f"{median}\n({low}{' to ' if '-' in low else '-'}{high})"
