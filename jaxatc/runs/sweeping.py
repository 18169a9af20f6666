"""Carry out planned runs, and score the baselines on the same scenarios."""

import contextlib
import dataclasses
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import filelock

from jaxatc.core.errors import InputError
from jaxatc.core.workers import one_blas_thread, run_side_by_side
from jaxatc.problem.networks import check_network
from jaxatc.runs import checkpoints, placement
from jaxatc.runs.baselines import baseline_jobs
from jaxatc.runs.config import RunConfig
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.policies import starting_policy
from jaxatc.runs.training import Result, Trainee, train_together

log = logging.getLogger(__name__)

LOCK_POLL_S = 0.5

# Told the index of a run and the decisions that it has made.
Report = Callable[[int, int], None]

UNKNOWN_UNTIL_DONE = ("parameters", "steps_per_s", "params_sha256", "evaluation")


class SweepResults(NamedTuple):
    runs: list[Result]
    baselines: list[Result]


def check(runs: Sequence[PlannedRun]) -> None:
    """Refuse the whole sweep, before anything is written, if one run cannot go where planned."""
    for run in runs:
        directory = RunDirectory(run.directory)
        directory.check(run.config)
        if run.config.curriculum.start_from:
            check_start(directory, run.config)
    configs = {dataclasses.replace(run.config, seed=0) for run in runs}
    for config in (c for c in configs if c.arch.sha256 or vars(c.arch.settings)):
        # Now, and not in a job that is queued.
        check_network(config.arch.name, config.make_network(), None, config.source.training_env)


def check_start(directory: RunDirectory, config: RunConfig) -> None:
    """A run that has a checkpoint can do without the policy that it started from."""
    try:
        now = starting_policy(config).params_sha256
    except InputError:
        if checkpoints.newest_first(directory.checkpoints):
            return
        raise
    if directory.config_file.exists() and directory.record()["start_from_sha256"] not in (
        None,
        now,
    ):
        raise InputError(
            f"{directory.path} started from another policy than {config.curriculum.start_from} "
            "holds now. Put that one back, or choose another --out."
        )


def describe(run: PlannedRun, result: Result | None = None) -> Result:
    """A run as it appears in the sweep's output."""
    config, directory = run.config, str(run.directory.absolute())
    entry = {
        "env": config.source.name,
        "arch": config.arch.name,
        "seed": config.seed,
        "varied": run.varied,
        "dir": directory,
        "status": "planned",
        "steps": 0,
        "resumed_from_step": 0,
        "extended_from": RunDirectory(run.directory).earlier_budgets(config),
        **dict.fromkeys(UNKNOWN_UNTIL_DONE),
        **(result or {}),
    }
    if entry["evaluation"]:
        entry["evaluation"] = {"policy": directory} | entry["evaluation"]
    return entry


@one_blas_thread()
def sweep(
    runs: Sequence[PlannedRun],
    report: Report,
    *,
    workers: int | None = None,
    baselines: bool = True,
) -> SweepResults:
    """Train the runs, which `check` has passed."""
    stop, configs = threading.Event(), [run.config for run in runs]
    workers, groups = placement.fit(configs, workers), placement.seed_groups(configs)

    results: dict[int, Result | None] = {}

    def train(group: list[int], wait: bool) -> None:
        with _held([runs[index] for index in group], stop if wait else None) as directories:
            trainees = [
                Trainee(configs[index], directory, partial(report, index))
                for index, directory in zip(group, directories, strict=False)
            ]
            results.update(zip(group, train_together(trainees, stop), strict=False))
        for index in filter(results.get, group):
            report(index, configs[index].ppo.total_steps)

    jobs: list[Callable[[], Any]] = [partial(train, group, wait=False) for group in groups]
    outcomes = run_side_by_side(jobs + baseline_jobs(runs) * baselines, workers, stop)
    if elsewhere := [group for group in groups if group[0] not in results]:
        log.warning("Waiting for another sweep, which holds %s.", runs[elsewhere[0][0]].directory)
        run_side_by_side([partial(train, group, wait=True) for group in elsewhere], workers, stop)
    entries = [describe(run, results[index]) for index, run in enumerate(runs)]
    return SweepResults(entries, outcomes[len(groups) :])


@contextlib.contextmanager
def _held(runs: Sequence[PlannedRun], stop: threading.Event | None) -> Iterator[list[RunDirectory]]:
    """All of the runs' directories, or none if another sweep has one. With `stop`, wait for it."""
    try:
        while (locks := _lock_all(runs)) is None and stop and not stop.wait(LOCK_POLL_S):
            pass
        with locks or contextlib.nullcontext():
            for run in runs:  # again: another sweep may have been here since
                RunDirectory(run.directory).check(run.config)
            yield [RunDirectory(run.directory) for run in runs] if locks else []
    except OSError as error:
        raise InputError(
            f"Cannot go on in {runs[0].directory}: {error.strerror or error}. Its last checkpoint "
            "is kept. Once that is mended, the same command goes on from there."
        ) from None


def _lock_all(runs: Sequence[PlannedRun]) -> contextlib.ExitStack | None:
    """The operating system lets go of these locks when a process dies."""
    with contextlib.suppress(filelock.Timeout), contextlib.ExitStack() as locks:
        for run in runs:
            run.directory.mkdir(parents=True, exist_ok=True)
            locks.enter_context(filelock.FileLock(run.directory / ".lock", blocking=False))
        return locks.pop_all()
    return None
