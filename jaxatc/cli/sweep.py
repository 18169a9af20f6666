"""`jaxatc sweep`."""

import argparse
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from jaxatc.analysis.comparison import comparisons
from jaxatc.analysis.curves import plot_learning_curves
from jaxatc.analysis.tables import comparison_table
from jaxatc.cli.output import print_json, print_table
from jaxatc.cli.progress import progress_bars
from jaxatc.runs import sweeping
from jaxatc.runs.experiment import (
    Experiment,
    PlannedRun,
    parse_assignments,
    parse_seeds,
    read_experiment,
)
from jaxatc.runs.workers import prefer_side_by_side

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    prefer_side_by_side()
    experiment = _experiment(args)
    runs = experiment.plan()
    sweeping.check(runs)
    if args.dry_run:
        _show_plan(runs, args.json)
        return 0

    with progress_bars(runs) as report:
        results = sweeping.sweep(runs, report, workers=args.workers)
    _show_results(results, experiment.out, args.json)
    failed = [entry for entry in results.runs if entry["status"] == "failed"]
    for entry in failed:
        log.error("%s failed: %s.", entry["dir"], entry["cause"])
    return 1 if failed else 0


def _experiment(args: argparse.Namespace) -> Experiment:
    experiment = read_experiment(args.experiment) if args.experiment else Experiment()
    if args.env or args.traffic:
        envs, recordings = args.env or (), args.traffic or ()
        experiment = dataclasses.replace(experiment, envs=envs, recordings=recordings)
    return dataclasses.replace(
        experiment,
        archs=args.arch or experiment.archs,
        seeds=parse_seeds(args.seeds) if args.seeds else experiment.seeds,
        out=args.out or experiment.out,
        settings={**experiment.settings, **parse_assignments(args.set)},
    )


def _show_plan(runs: Sequence[PlannedRun], as_json: bool) -> None:
    if as_json:
        print_json(
            {"runs": [sweeping.describe(r) | {"settings": r.config.settings()} for r in runs]}
        )
        return
    rows = [(r.directory, f"{r.config.ppo.total_steps:,}", r.config.ppo.num_envs) for r in runs]
    print_table(f"{len(runs)} runs planned", ["directory", "decisions", "scenarios at once"], rows)


def _show_results(results: sweeping.SweepResults, out: Path, as_json: bool) -> None:
    pictures = []
    for comparison in comparisons(results.runs, results.baselines):
        picture = out / f"{comparison.path_stem}-curves.png"
        plot_learning_curves(comparison, picture)
        pictures.append(str(picture.absolute()))
        if not as_json:
            title = f"{comparison.title}. {comparison.scored_on}: median (range) over seeds"
            print_table(title, *comparison_table(comparison.evaluations()))
            print(f"\nLearning curves: {picture}")
    if as_json:
        print_json(results._asdict() | {"pictures": pictures})
