"""One figure for each section: learning curves, time to the threshold, and final scores."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxatc.reports.estimates import estimate, interquartile_mean
from jaxatc.reports.sections import Section
from jaxatc.tables.cells import printable

# Okabe and Ito's, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#333333", "#56B4E9", "#E69F00", "#882255")
DASHES = ("-", "--", ":", "-.")
STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}
MOST_POINTS, MOST_THIN_LINES = 120, 30  # on a curve, and for a contender


def draw(section: Section, scores: pd.DataFrame) -> dict[str, bytes]:
    """The picture in each format. `scores` holds the estimates of the section's table."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names come in any script
        figure = _figure(section, scores)
        files = {}
        for suffix, metadata in {"png": {"Software": None}, "pdf": {"CreationDate": None}}.items():
            figure.savefig(content := io.BytesIO(), format=suffix, dpi=110, metadata=metadata)
            files[suffix] = content.getvalue()
            figure.set_layout_engine("none")  # the first format's layout serves the next
        return files


def _figure(section: Section, scores: pd.DataFrame) -> Figure:
    contenders, threshold = section.finished, section.threshold
    has_curves = any(contender.curves for contender in contenders)
    shown = [name for name in section.compared if name in section.measured]
    shown = (shown or section.measured)[: 1 if threshold is not None else 2]
    panels = has_curves + (threshold is not None) + len(shown)
    height = max(3.6 if has_curves else 2.2, 1.2 + 0.28 * len(contenders))
    figure = Figure(figsize=(1.5 + 3.5 * panels, height), layout="constrained")
    widths = [1.6] * has_curves + [1.0] * (panels - has_curves)
    axes = list(figure.subplots(1, panels, squeeze=False, width_ratios=widths)[0])
    if has_curves:
        _curves(axes.pop(0), section)
    axes[0].set_yticks(range(len(contenders)), [shortened(c.label, 60) for c in contenders])
    for panel in axes[1:]:
        panel.set_yticks(range(len(contenders)), [""] * len(contenders))
    trained = {
        metric: rows.set_index("policy").reindex([contender.label for contender in contenders])
        for metric, rows in scores[scores["seeds"].notna()].groupby("metric")
    }
    if threshold is not None:
        _times(axes.pop(0), section, threshold, trained["steps_to_threshold"])
    for panel, metric in zip(axes, shown, strict=True):
        _dots(panel, [section.scores(c, metric) for c in contenders], trained[metric])
        panel.set_xlabel(f"{section.metrics[metric].label}, after training")
    for panel in figure.axes:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    figure.suptitle(shortened(section.title, 150), fontweight="bold")
    return figure


def shortened(text: str, most: int) -> str:
    """Cuts the middle: a label ends in a setting's value, which a cut would make another."""
    text, head = printable(text), most // 2
    if len(text) <= most:
        return text
    return text[:head] + "\N{HORIZONTAL ELLIPSIS}" + text[head + 1 - most :]


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _curves(axes: Axes, section: Section) -> None:
    """The interquartile mean with its 95% band, over single seeds."""
    sign, means = section.problem.curve_sign, []
    for index, contender in enumerate(section.finished):
        curves = list(contender.curves.values())
        if not curves:
            continue
        style: dict[str, Any] = {
            "color": _colour(index),
            "linestyle": DASHES[index // len(COLOURS) % len(DASHES)],
        }
        for curve in curves[:MOST_THIN_LINES]:
            axes.plot(
                curve["steps"] / 1e6, sign * curve["mean_return"], **style, alpha=0.15, lw=0.5
            )
        steps = curves[0]["steps"].to_numpy()
        steps = steps[np.unique(np.linspace(0, len(steps) - 1, MOST_POINTS).round().astype(int))]
        points = sign * np.array([np.interp(steps, c["steps"], c["mean_return"]) for c in curves]).T
        found = [estimate(interquartile_mean, seeds) for seeds in points]
        low, high = np.transpose([each.interval() for each in found])
        band = np.clip([low, high], points.min(), points.max())
        axes.fill_between(steps / 1e6, *band, color=_colour(index), alpha=0.18, linewidth=0)
        style |= {"lw": 1.6, "zorder": 3, "label": shortened(contender.label, 40)}
        means += axes.plot(steps / 1e6, [each.value for each in found], **style)
    if len(means) <= len(COLOURS):  # with more, the next panel's names are the key
        where: Literal["upper right", "lower right"] = "upper right" if sign < 0 else "lower right"
        axes.legend(handles=means, loc=where, fontsize=8, borderaxespad=2, framealpha=1)
    _levels(axes, section, sign)
    axes.set_xlim(left=0)
    axes.set(xlabel="Million decisions", ylabel=section.problem.curve_label)


def _levels(axes: Axes, section: Section, sign: int) -> None:
    """The baselines and the threshold. Each name has its own column, as levels may coincide."""
    levels = section.baselines.set_index("policy")["curve_return"].drop("random", errors="ignore")
    lines = [(str(name), level, ":") for name, level in levels.dropna().items()]
    if section.threshold is not None:
        lines.append(("threshold", section.threshold, "--"))
    for column, (name, level, dashes) in enumerate(lines):
        axes.axhline(sign * level, color="0.25", linestyle=dashes, linewidth=0.9)
        axes.annotate(
            printable(name),
            (0.35 + 0.12 * column, sign * level),
            xycoords=axes.get_yaxis_transform(),
            xytext=(0, -2),
            textcoords="offset points",
            va="top",
            fontsize=8,
            color="0.25",
        )


def _times(axes: Axes, section: Section, threshold: float, estimates: pd.DataFrame) -> None:
    """A run that never got there is an arrowhead at its budget."""
    contenders = section.finished
    millions = estimates[["estimate", "low", "high"]] / 1e6
    _dots(axes, [c.arrivals(threshold) / 1e6 for c in contenders], millions)
    for index, contender in enumerate(contenders):
        late = np.isinf(contender.arrivals(threshold)).to_numpy()
        x = np.full(late.sum(), contender.budget / 1e6)
        axes.plot(x, index + _jitter(len(late))[late], ">", color=_colour(index), ms=4, alpha=0.6)
    axes.set_xlim(left=0)
    axes.set_xlabel("Million decisions to the threshold")


def _dots(axes: Axes, values: Sequence[pd.Series], estimates: pd.DataFrame) -> None:
    """For each contender, a dot for each seed, and the estimate with its interval."""
    for index, (seeds, row) in enumerate(zip(values, estimates.to_dict("records"), strict=True)):
        axes.plot(
            seeds, index + _jitter(len(seeds)), "o", color=_colour(index), ms=4, alpha=0.6, mew=0
        )
        axes.plot([row["low"], row["high"]], [index] * 2, color="black", linewidth=1.3)
        axes.plot(row["estimate"], index, "|", color="black", ms=11, mew=1.6)
    axes.set_ylim(len(values) - 0.5, -0.5)
    axes.ticklabel_format(axis="x", useOffset=False)


def _jitter(count: int) -> np.ndarray:
    return np.linspace(-0.25, 0.25, count + 2)[1:-1]
