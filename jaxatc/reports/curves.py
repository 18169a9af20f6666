"""Learning curves: a close-up of where they differ, over their whole range."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D

from jaxatc.reports.drawing import COLOURS, colour, shortened
from jaxatc.reports.estimates import estimate, interquartile_mean
from jaxatc.reports.sections import Contender, Section
from jaxatc.tables.cells import printable

DASHES = ("-", "--", ":", "-.")
MOST_POINTS, MOST_THIN_LINES = 120, 30  # on a curve, and for a contender
EARLY_SHARE = 0.25  # of training, whose steep rise would flatten all that follows
LEAST_ENLARGEMENT = 2  # below it, a close-up is not worth a second panel
NAME_PLACES = (0.9, 0.7, 0.5, 0.3, 0.1)  # across a panel; one for each level, as they may coincide
CHARACTERS_PER_INCH = 11  # of the legend


class Curve(NamedTuple):
    """A contender's interquartile mean with its 95% band, and its single seeds."""

    label: str
    style: dict[str, Any]
    millions: np.ndarray
    mean: np.ndarray
    band: np.ndarray
    seeds: list[tuple[np.ndarray, np.ndarray]]


def draw_curves(
    figure: Figure, place: SubplotSpec, section: Section, colours: Mapping[str, int]
) -> None:
    sign = section.problem.curve_sign
    curves = [_curve(c, colours[c.label], sign) for c in section.finished if c.curves]
    returns = section.baselines.set_index("policy")["curve_return"].drop("random", errors="ignore")
    levels = [(str(name), sign * level, ":") for name, level in returns.dropna().items()]
    threshold = None if section.threshold is None else sign * section.threshold
    if threshold is not None:
        levels.append(("threshold", threshold, "--"))

    if window := _close_up(curves, threshold, [level for _, level, _ in levels]):
        rows = place.subgridspec(2, 1, height_ratios=[2.6, 1])
        main = figure.add_subplot(rows[0])
        whole = figure.add_subplot(rows[1], sharex=main)
        reach = 0.46 * np.ptp(window)  # a name at the very edge would lie on the axis
        inside = [line for line in levels if abs(line[1] - np.mean(window)) < reach]
        _panel(main, curves, inside)
        main.set_ylim(window)
        main.tick_params(labelbottom=False)
        main.set_title("Close-up: the vertical axis is cut", loc="left", fontsize=9)
        _panel(whole, curves, [line for line in levels if line not in inside])
        whole.axhspan(*window, color="0.88", zorder=0)
        whole.set_title("Whole range, with the close-up in grey", loc="left", fontsize=9)
    else:
        main = whole = figure.add_subplot(place)
        _panel(main, curves, levels)
    for axes in (main, whole):
        axes.set_ylabel(section.problem.curve_label)
    whole.set_xlim(left=0)
    whole.set_xlabel("Million decisions")
    if len(curves) <= len(COLOURS):  # with more, the next panel's names are the key
        _legend(figure, curves)


def _legend(figure: Figure, curves: Sequence[Curve]) -> None:
    """Equal networks give equal curves, and the later hides the earlier."""
    keys, labels = [Line2D([], [], **curve.style, lw=1.6) for curve in curves], []
    for index, curve in enumerate(curves):
        over = [c.label for c in curves[index + 1 :] if np.array_equal(c.mean, curve.mean)]
        labels.append(f"{curve.label} (hidden by {over[-1]})" if over else curve.label)
    columns = CHARACTERS_PER_INCH * figure.get_figwidth() // (6 + max(map(len, labels)))
    figure.legend(keys, labels, loc="outside lower left", ncols=max(1, int(columns)), frameon=False)


def _curve(contender: Contender, index: int, sign: int) -> Curve:
    seeds = [
        (c["steps"].to_numpy() / 1e6, sign * c["mean_return"].to_numpy())
        for c in contender.curves.values()
    ]
    millions = seeds[0][0]
    kept = np.linspace(0, len(millions) - 1, MOST_POINTS).round().astype(int)
    millions = millions[np.unique(kept)]
    points = np.transpose([np.interp(millions, *seed) for seed in seeds])
    found = [estimate(interquartile_mean, each) for each in points]
    return Curve(
        label=shortened(contender.label, 40),
        style={"color": colour(index), "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]},
        millions=millions,
        mean=np.array([each.value for each in found]),
        band=np.clip(np.transpose([each.interval() for each in found]), points.min(), points.max()),
        seeds=seeds[:MOST_THIN_LINES],
    )


def _close_up(
    curves: Sequence[Curve], threshold: float | None, levels: Sequence[float]
) -> tuple[float, float] | None:
    """Holds every mean after its early rise, and the threshold if they cross it."""
    late: list[float] = []
    for curve in curves:
        start = EARLY_SHARE * curve.millions[-1]
        late += list(np.interp(curve.millions.clip(min=start), curve.millions, curve.mean))
        if threshold is not None and curve.mean.min() <= threshold <= curve.mean.max():
            late.append(threshold)
    whole = np.ptp(np.concatenate([levels, *(y for curve in curves for _, y in curve.seeds)]))
    room = max(0.12 * np.ptp(late), 0.005 * whole)
    low, high = min(late) - room, max(late) + room
    return (low, high) if LEAST_ENLARGEMENT * (high - low) < whole else None


def _panel(axes: Axes, curves: Sequence[Curve], levels: Sequence[tuple[str, float, str]]) -> None:
    for curve in curves:
        thin = [np.column_stack(seed) for seed in curve.seeds]
        axes.add_collection(LineCollection(thin, **curve.style, alpha=0.15, lw=0.5))
        axes.fill_between(curve.millions, *curve.band, color=curve.style["color"], alpha=0.15, lw=0)
        axes.plot(curve.millions, curve.mean, **curve.style, lw=1.6, zorder=3)
    free: list[float] = []
    for name, level, dashes in reversed(levels):
        free = free or list(NAME_PLACES)
        free.remove(place := _clearest(free, level, curves))
        axes.axhline(level, color="0.25", linestyle=dashes, linewidth=0.9)
        axes.text(
            place,
            level,
            printable(name),
            transform=axes.get_yaxis_transform(),
            ha="center",
            va="center",
            fontsize=8,
            color="0.25",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 1, "alpha": 0.85},
            zorder=2.5,
        )
    axes.ticklabel_format(axis="y", useOffset=False)


def _clearest(places: Sequence[float], level: float, curves: Sequence[Curve]) -> float:
    """The place on a level that is farthest from every mean."""
    spans = np.add.outer(places, np.linspace(-0.1, 0.1, 9)) * max(c.millions[-1] for c in curves)
    gaps = np.abs([np.interp(spans, c.millions, c.mean) - level for c in curves])
    return places[gaps.min(axis=(0, 2)).argmax()]
