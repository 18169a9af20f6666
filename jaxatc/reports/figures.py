"""One figure for each section: learning curves, time to the threshold, and final scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxatc.reports.curves import draw_curves
from jaxatc.reports.drawing import colour, pictures_of, shortened
from jaxatc.reports.sections import Section


def draw(section: Section, scores: pd.DataFrame, colours: Mapping[str, int]) -> dict[str, bytes]:
    """`scores` holds the estimates of the section's table, and `colours` each label's index."""
    return pictures_of(lambda: _figure(section, scores, colours))


def _figure(section: Section, scores: pd.DataFrame, colours: Mapping[str, int]) -> Figure:
    contenders, threshold = section.finished, section.threshold
    has_curves = any(contender.curves for contender in contenders)
    shown = [name for name in section.compared if name in section.measured]
    shown = (shown or section.measured)[: 1 if threshold is not None else 2]
    panels = has_curves + (threshold is not None) + len(shown)
    height = max(4.6 if has_curves else 2.2, 1.2 + 0.28 * len(contenders))
    figure = Figure(figsize=(1.5 + 3.5 * panels, height), layout="constrained")
    widths = [1.6] * has_curves + [1.0] * (panels - has_curves)
    grid = figure.add_gridspec(1, panels, width_ratios=widths)
    if has_curves:
        draw_curves(figure, grid[0], section, colours)
    axes = [figure.add_subplot(grid[column]) for column in range(has_curves, panels)]
    axes[0].set_yticks(range(len(contenders)), [shortened(c.label, 60) for c in contenders])
    for panel in axes[1:]:
        panel.set_yticks(range(len(contenders)), [""] * len(contenders))
    trained = {
        metric: rows.set_index("policy").reindex([contender.label for contender in contenders])
        for metric, rows in scores[scores["seeds"].notna()].groupby("metric")
    }
    inks = [colour(colours[contender.label]) for contender in contenders]
    if threshold is not None:
        _times(axes.pop(0), section, threshold, trained["steps_to_threshold"], inks)
    for panel, metric in zip(axes, shown, strict=True):
        _dots(panel, [section.scores(c, metric) for c in contenders], trained[metric], inks)
        panel.set_xlabel(f"{section.metrics[metric].label}, after training")
    for panel in figure.axes:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    figure.suptitle(shortened(section.title, 150), fontweight="bold")
    return figure


def _times(
    axes: Axes, section: Section, threshold: float, estimates: pd.DataFrame, inks: Sequence[str]
) -> None:
    contenders = section.finished
    millions = estimates[["estimate", "low", "high"]] / 1e6
    arrivals = [c.arrivals(threshold) / 1e6 for c in contenders]
    _dots(axes, arrivals, millions, inks)
    for index, contender in enumerate(contenders):
        late = np.isinf(arrivals[index]).to_numpy()
        x = np.full(late.sum(), contender.budget / 1e6)
        axes.plot(x, index + _jitter(len(late))[late], ">", color=inks[index], ms=4, alpha=0.6)
    axes.set_xlim(left=0)
    label = "Million decisions to the threshold"
    if any(np.isinf(seeds).any() for seeds in arrivals):
        label += "\nAn arrowhead is a run that did not reach it"
    axes.set_xlabel(label)


def _dots(
    axes: Axes, values: Sequence[pd.Series], estimates: pd.DataFrame, inks: Sequence[str]
) -> None:
    """For each contender, a dot for each seed, and the estimate with its interval."""
    for index, (seeds, row) in enumerate(zip(values, estimates.to_dict("records"), strict=True)):
        axes.plot(
            seeds, index + _jitter(len(seeds)), "o", color=inks[index], ms=4, alpha=0.6, mew=0
        )
        axes.plot([row["low"], row["high"]], [index] * 2, color="black", linewidth=1.3)
        axes.plot(row["estimate"], index, "|", color="black", ms=11, mew=1.6)
    axes.set_ylim(len(values) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=6)
    axes.ticklabel_format(axis="x", useOffset=False)


def _jitter(count: int) -> np.ndarray:
    return np.linspace(-0.25, 0.25, count + 2)[1:-1]
