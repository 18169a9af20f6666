"""The picture that ends a sweep. Unlike the report's, it also shows the returns of training."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxatc.core.writing import write_whole
from jaxatc.reports.sections import Section
from jaxatc.runs.directory import CURVE, METRICS

TRAINING_BINS = 40


def plot_learning_curves(section: Section, title: str, path: Path) -> None:
    """Both the sampled and the likeliest-action policy, since one can fail without the other."""
    problem, metrics = section.problem, section.metrics
    others = [name for name in section.compared if name in section.measured][1:2]
    figure = Figure(figsize=(9 + 4 * len(others), 4), layout="constrained")
    sampled, *tested = figure.subplots(1, 2 + len(others), sharex=True)
    tested[0].sharey(sampled)
    signs = {"mean_return": problem.curve_sign} | dict.fromkeys(others, 1)
    for index, contender in enumerate(section.finished):
        folders, style = (
            [Path(run) for run in contender.done["run"]],
            (contender.label, f"C{index}"),
        )
        training = [_binned_return(pd.read_csv(folder / METRICS)) for folder in folders]
        _draw(sampled, [problem.curve_sign * seed for seed in training], *style)
        tests = [problem.with_rates(pd.read_csv(f / CURVE, index_col="steps")) for f in folders]
        for axes, (name, sign) in zip(tested, signs.items(), strict=True):
            _draw(axes, [sign * test[name] for test in tests], *style)

    for reference in section.baselines.to_dict("records")[:1]:
        line = {"color": "0.3", "linestyle": "--", "linewidth": 1, "label": reference["policy"]}
        for axes, name in zip([sampled, *tested], ["mean_return", *signs], strict=True):
            axes.axhline(signs[name] * reference[name], **line)
    sampled.set(title="Training scenarios, sampled actions", ylabel=problem.curve_label)
    tested[0].set(title="Test scenarios, likeliest action", ylabel=problem.curve_label)
    for axes, name in zip(tested[1:], others, strict=True):
        axes.set(title=tested[0].get_title())
        axes.set_ylabel(metrics[name].label, parse_math=False)
        if not metrics[name].higher_is_better and metrics[name].bounds[0] == 0:
            axes.set_yscale("symlog", linthresh=1)  # a count that falls towards nothing
            axes.yaxis.set_major_formatter("{x:g}")
            axes.set_ylim(0, 1.5 * max(axes.get_ylim()[1], 1))
    for axes in (sampled, *tested):
        axes.set_xlabel("decisions (millions)")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    sampled.legend(title="median and single seeds")
    figure.suptitle(title, parse_math=False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=110)
    write_whole(path, picture.getvalue())


def _binned_return(metrics: pd.DataFrame) -> pd.Series:
    """The mean over the actors that finished in each stretch of training."""
    ended = metrics[metrics["finished"] > 0]
    stretch = ended["steps"] * TRAINING_BINS // (metrics["steps"].max() + 1)
    earned = (ended["mean_return"] * ended["finished"]).groupby(stretch).sum()
    mean_return = earned / ended["finished"].groupby(stretch).sum()
    return mean_return.set_axis(ended["steps"].groupby(stretch).max())


def _draw(axes: Axes, seeds: list[pd.Series], name: str, colour: str) -> None:
    seeds = [series for series in seeds if len(series)]
    if not seeds:
        return
    for series in seeds:
        axes.plot(series.index / 1e6, series, color=colour, alpha=0.3, linewidth=0.8)
    steps = seeds[0].index.to_numpy()
    median = np.median([np.interp(steps, series.index, series) for series in seeds], axis=0)
    axes.plot(steps / 1e6, median, color=colour, label=name, marker=".", markersize=4)
