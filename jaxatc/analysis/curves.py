"""The learning-curve picture of a comparison."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxatc.analysis.comparison import Comparison
from jaxatc.runs.directory import CURVE, METRICS
from jaxatc.runs.storage import write_whole

TRAINING_BINS = 40


def plot_learning_curves(comparison: Comparison, path: Path) -> None:
    """Both the sampled and the likeliest-action policy, since one can fail without the other."""
    reference = comparison.baselines[0]["evaluation"]
    is_atc = "flights" in reference
    figure = Figure(figsize=(13 if is_atc else 9, 4), layout="constrained")
    sampled, likeliest, *extra = figure.subplots(1, 3 if is_atc else 2, sharex=True)
    likeliest.sharey(sampled)
    for index, (name, runs) in enumerate(comparison.contenders.items()):
        folders, colour = [Path(run["dir"]) for run in runs], f"C{index}"
        training = [_binned_return(pd.read_csv(folder / METRICS)) for folder in folders]
        tests = [pd.read_csv(folder / CURVE, index_col="steps") for folder in folders]
        _draw(sampled, training, name, colour)
        _draw(likeliest, [test["mean_return"] for test in tests], name, colour)
        for losses in extra:
            _draw(losses, [100 * t["los_events"] / t["flights"] for t in tests], name, colour)

    style = {"color": "0.3", "linestyle": "--", "linewidth": 1, "label": reference["policy"]}
    sampled.axhline(reference["mean_return"], **style)
    likeliest.axhline(reference["mean_return"], **style)
    measure = "return a flight" if is_atc else "return (minus the makespan)"
    sampled.set(title="Training scenarios, sampled actions", ylabel=measure)
    likeliest.set(title=f"{comparison.scored_on}, likeliest action", ylabel=measure)
    for losses in extra:
        losses.axhline(100 * reference["los_events"] / reference["flights"], **style)
        losses.set(title=likeliest.get_title(), ylabel="LoS events per 100 flights")
        losses.set_yscale("symlog", linthresh=1)
        losses.yaxis.set_major_formatter("{x:g}")
        losses.set_ylim(0, 1.5 * max(losses.get_ylim()[1], 1))
    for axes in (sampled, likeliest, *extra):
        axes.set_xlabel("decisions (millions)")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    sampled.legend(title="median and single seeds")
    figure.suptitle("\n".join([comparison.title, *comparison.caveats()]), parse_math=False)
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
