"""A plan's confirmatory comparisons side by side, in one table and one figure."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxatc.reports.drawing import colour, pictures_of, shortened
from jaxatc.reports.sections import Section
from jaxatc.reports.tables import ReportTable, comparison_row, comparison_text, levels_text
from jaxatc.reports.verdicts import DIFFERS, EQUAL, INCONCLUSIVE, Comparison

NAME = "confirmatory.all"  # no question can be named so
COLOURS = {DIFFERS: colour(0), EQUAL: colour(2), INCONCLUSIVE: "0.4"}

Rows = Sequence[tuple[Section, Comparison]]


class Overview(NamedTuple):
    table: ReportTable
    pictures: dict[str, bytes]

    @classmethod
    def of(cls, rows: Rows) -> Self:
        text = [
            {"Question": section.title, "Scores": levels_text(section, c)} | comparison_text(c)
            for section, c in rows
        ]
        order = ["Question", "A against B", "Measure", "Scores", "Estimate", "Holm p", "Verdict"]
        table = ReportTable(
            NAME,
            pd.DataFrame(comparison_row(*row) for row in rows),
            pd.DataFrame(text, columns=order),
            [c.outcome for _, c in rows],
        )
        return cls(table, pictures_of(partial(_figure, rows)) if rows else {})


def lead_in_margins(comparison: Comparison) -> np.ndarray:
    """The estimate and its interval, so scaled that every metric shares one axis."""
    sign = 1 if comparison.described.higher_is_better else -1
    lead = sign * np.array([comparison.found.value, *comparison.found.interval()])
    return lead / comparison.tested_margin


def _figure(rows: Rows) -> Figure:
    figure = Figure(figsize=(10, 1.1 + 0.5 * len(rows)), layout="constrained")
    axes, names, findings = figure.add_subplot(), [], []
    axes.axvspan(-1, 1, color="0.9", linewidth=0)
    axes.axvline(0, color="0.4", linewidth=0.8)
    for place, (section, c) in enumerate(rows):
        lead, *interval = lead_in_margins(c)
        axes.plot(interval, [place] * 2, color=COLOURS[c.outcome], linewidth=2)
        axes.plot(lead, place, "o", color=COLOURS[c.outcome])
        pair = f"{shortened(c.a.label, 30)} against {shortened(c.b.label, 30)}"
        names.append(f"{shortened(section.title, 60)}\n{pair}")
        measure = shortened(c.described.label, 30)
        findings.append(f"{measure} {c.estimate_text}\n{shortened(c.verdict, 50)}")
    axes.set_yticks(range(len(rows)), names)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Lead of the first over the second, in margins")
    axes.secondary_yaxis("right").set_ticks(range(len(rows)), findings)
    return figure
