"""`jaxatc sweep`."""

import argparse
import contextlib
import dataclasses
import functools
import logging
from collections.abc import Sequence

import jax

from jaxatc.cli.output import print_json, print_table
from jaxatc.cli.progress import progress_bars
from jaxatc.cli.sweep_results import show_results
from jaxatc.core.errors import InputError
from jaxatc.core.settings import parse_assignments
from jaxatc.core.workers import device_kind, prefer_side_by_side
from jaxatc.problem.metrics import counted
from jaxatc.runs import cluster, memory, placement, slurm, sweeping
from jaxatc.runs.accelerators import Accelerators
from jaxatc.runs.experiment import DATA_KEYS, Experiment, PlannedRun, parse_seeds, read_experiment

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
    if args.slurm is None:
        runs = _fitted_to_this_machine(experiment, runs)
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
        if args.dry_run:
            _show_plan(runs, args.json)
            return 0
        with progress_bars(runs) as report:
            results = train(runs, report)
    show_results(runs, results, experiment.out, args.json)
    failed = [entry for entry in results.runs if entry["status"] == "failed"]
    for entry in failed:
        log.error("%s failed: %s.", entry["dir"], entry["cause"])
    return 1 if failed else 0


def _fitted_to_this_machine(experiment: Experiment, runs: list[PlannedRun]) -> list[PlannedRun]:
    placement.ask_for_devices([run.config for run in runs])
    if found := Accelerators.found():
        runs = dataclasses.replace(experiment, accelerators=found).plan()
        for name, fitted in {run.config.source.name: run.config.fitted for run in runs}.items():
            if chosen := ", ".join(f"{key}={value}" for key, value in fitted.items()):
                log.warning("On this %s, %s takes %s.", device_kind(), name, chosen)
    return runs


def _experiment(args: argparse.Namespace) -> Experiment:
    if args.set and "=" in str(args.experiment) and not args.experiment.exists():
        raise InputError(f"Repeat --set before each setting: --set {args.experiment}.")
    experiment = read_experiment(args.experiment) if args.experiment else Experiment()
    files = [(kind, path) for kind in DATA_KEYS.values() for path in getattr(args, kind) or ()]
    if args.env or files:
        experiment = dataclasses.replace(experiment, envs=_names(args.env), files=files)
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
