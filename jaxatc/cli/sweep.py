"""`jaxatc sweep`."""

import argparse
import contextlib
import dataclasses
import functools
import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

import jax

from jaxatc.analysis.comparison import comparisons
from jaxatc.analysis.curves import plot_learning_curves
from jaxatc.analysis.tables import comparison_table
from jaxatc.cli.output import counted, print_json, print_table
from jaxatc.cli.progress import progress_bars
from jaxatc.core.errors import InputError
from jaxatc.core.settings import parse_assignments
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.runs import cluster, memory, placement, slurm, sweeping
from jaxatc.runs.experiment import Experiment, PlannedRun, parse_seeds, read_experiment

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    prefer_side_by_side()
    experiment = _experiment(args)
    if args.workers and args.slurm is not None:
        raise InputError("--workers does not go with --slurm, which gives each run its own job.")
    if args.coordinator or args.process:
        if args.slurm is not None or args.dry_run:
            raise InputError("--coordinator goes with neither --slurm nor --dry-run.")
        experiment = _across_processes(experiment, args)
    runs = experiment.plan()
    if args.coordinator and jax.process_index() > 0:
        cluster.follow([run.config for run in runs])
        return 0
    with cluster.leading() if args.coordinator else contextlib.nullcontext():
        sweeping.check(runs)
        if args.slurm is None:
            placement.fit([run.config for run in runs], 1)
            train = functools.partial(sweeping.sweep, workers=args.workers)
        else:
            options = parse_assignments(args.slurm, "--slurm")
            slurm.check(experiment, options)
            train = functools.partial(slurm.sweep_on_slurm, experiment, options)
        if args.plugin and (args.dry_run or args.slurm is not None):
            sweeping.trace_networks(runs)
        if args.dry_run:
            _show_plan(runs, args.json)
            return 0
        with progress_bars(runs) as report:
            results = train(runs, report)
    _show_results(results, experiment.out, args.json)
    failed = [entry for entry in results.runs if entry["status"] == "failed"]
    for entry in failed:
        log.error("%s failed: %s.", entry["dir"], entry["cause"])
    return 1 if failed else 0


def _experiment(args: argparse.Namespace) -> Experiment:
    if args.set and "=" in str(args.experiment) and not args.experiment.exists():
        raise InputError(f"Repeat --set before each setting: --set {args.experiment}.")
    experiment = read_experiment(args.experiment) if args.experiment else Experiment()
    if args.env or args.traffic:
        envs, recordings = _names(args.env), args.traffic or ()
        experiment = dataclasses.replace(experiment, envs=envs, recordings=recordings)
    return dataclasses.replace(
        experiment.with_settings(parse_assignments(args.set)),
        archs=_names(args.arch) or experiment.archs,
        seeds=parse_seeds(args.seeds) if args.seeds else experiment.seeds,
        out=args.out or experiment.out,
        plugins=[path.absolute() for path in args.plugin],
    )


def _names(words: Sequence[str] | None) -> list[str]:
    """Commas part names too, as they do seeds."""
    return [name for word in words or () for name in word.strip(",").split(",")]


def _across_processes(experiment: Experiment, args: argparse.Namespace) -> Experiment:
    experiment.plan()  # refuse a bad setting before waiting for the others
    cluster.join(args.coordinator, args.process)
    every_device = {"placement.devices": jax.device_count()}
    return dataclasses.replace(experiment, settings=every_device | dict(experiment.settings))


def _show_plan(runs: Sequence[PlannedRun], as_json: bool) -> None:
    entries = [
        sweeping.describe(run)
        | {"settings": run.config.settings(), "memory_mb": memory.estimate_bytes(run.config) / 1e6}
        for run in runs
    ]
    if as_json:
        print_json({"runs": entries})
        return
    rows = [
        (
            r.directory,
            f"{r.config.ppo.total_steps:,}",
            r.config.ppo.num_envs,
            f"{e['memory_mb']:,.0f}",
        )
        for r, e in zip(runs, entries, strict=True)
    ]
    headings = ["directory", "decisions", "scenarios at once", "MB a device"]
    print_table(f"{counted(len(runs), 'run')} planned", headings, rows)


def _show_results(results: sweeping.SweepResults, out: Path, as_json: bool) -> None:
    pictures = []
    for comparison in comparisons(results.runs, results.baselines):
        picture = out / f"{comparison.path_stem}-curves.png"
        plot_learning_curves(comparison, picture)
        pictures.append(str(picture.absolute()))
        if not as_json:
            title = f"{comparison.title}. {comparison.scored_on}: median (range) over seeds"
            print_table(title, *comparison_table(comparison.evaluations()))
            print("", *comparison.caveats(), f"Learning curves: {picture}", sep="\n")
    if as_json:
        print_json(results._asdict() | {"pictures": pictures})
    elif pictures:
        print(f"For intervals and verdicts: jaxatc report {shlex.quote(str(out))}")
