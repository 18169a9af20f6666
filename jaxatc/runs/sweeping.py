"""Carry out planned runs, and score the baselines on the same scenarios."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import filelock

from jaxatc.errors import InputError
from jaxatc.runs import placement
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.policies import Player
from jaxatc.runs.training import Result, Trainee, exam_of, train_together
from jaxatc.workers import run_side_by_side

# Told the index of a run and the decisions that it has made.
Report = Callable[[int, int], None]

UNKNOWN_UNTIL_DONE = ("parameters", "steps_per_s", "params_sha256", "evaluation")


class SweepResults(NamedTuple):
    runs: list[Result]
    baselines: list[Result]


def check(runs: Sequence[PlannedRun]) -> None:
    """Refuse the whole sweep, before anything is written, if one run cannot go where planned."""
    for run in runs:
        RunDirectory(run.directory).check(run.config)


def describe(run: PlannedRun, result: Result | None = None) -> Result:
    """A run as it appears in the sweep's output."""
    config, directory = run.config, str(run.directory.absolute())
    entry = {
        "env": config.source.name,
        "arch": config.arch,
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


def stored(run: PlannedRun) -> Result:
    """A run that was finished before."""
    return describe(run, RunDirectory(run.directory).stored_result())


def scenario_settings(run: PlannedRun) -> dict[str, Any]:
    """The varied settings that change what a baseline meets."""
    unseen = {f"env.{name}" for name in run.config.source.problem.observation_settings}
    groups = ("env.", "traffic.", "evaluation.")
    return {k: v for k, v in run.varied.items() if k.startswith(groups) and k not in unseen}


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

    def train(group: list[int]) -> dict[int, Result]:
        with contextlib.ExitStack() as locks:
            trainees = [
                Trainee(configs[i], locks.enter_context(_held(runs[i])), partial(report, i))
                for i in group
            ]
            results = dict(zip(group, train_together(trainees, stop), strict=True))
        for index in filter(results.get, group):
            report(index, configs[index].ppo.total_steps)
        return {index: describe(runs[index], result) for index, result in results.items()}

    jobs = [*(partial(train, group) for group in groups), *(baseline_jobs(runs) * baselines)]
    outcomes: list[Any] = run_side_by_side(jobs, workers, stop)
    trained = {index: run for group in outcomes[: len(groups)] for index, run in group.items()}
    return SweepResults([trained[index] for index in range(len(runs))], outcomes[len(groups) :])


def baseline_jobs(runs: Sequence[PlannedRun]) -> list[Callable[[], Any]]:
    """A job for each baseline, on each set of scenarios that the runs are tested on."""

    def score(run: PlannedRun, name: str) -> Result:
        evaluation = {"policy": name} | exam_of(run.config).score(Player(baseline=name))
        where = {"env": run.config.source.name, "varied": scenario_settings(run)}
        return where | {"evaluation": evaluation}

    exams = {(run.config.source, str(scenario_settings(run))): run for run in runs}.values()
    return [
        partial(score, run, name) for run in exams for name in run.config.source.problem.baselines
    ]


@contextlib.contextmanager
def _held(run: PlannedRun) -> Iterator[RunDirectory]:
    run.directory.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(run.directory / ".lock", blocking=False):
            directory = RunDirectory(run.directory)
            directory.check(run.config)  # again: another sweep may have been here since
            yield directory
    except filelock.Timeout:
        raise InputError(f"Another sweep is training {run.directory}. Wait for it.") from None
