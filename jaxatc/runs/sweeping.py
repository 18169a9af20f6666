"""Carry out planned runs, and score the baselines on the same scenarios."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import filelock

from jaxatc.errors import InputError
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.policies import Player
from jaxatc.runs.training import Result, exam_of, train_run
from jaxatc.runs.workers import run_side_by_side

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
    stop = threading.Event()

    def train(index: int) -> Result:
        run = runs[index]
        run.directory.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(run.directory / ".lock", blocking=False):
                directory = RunDirectory(run.directory)
                directory.check(run.config)  # again: another sweep may have been here since
                result = train_run(run.config, directory, functools.partial(report, index), stop)
        except filelock.Timeout:
            raise InputError(f"Another sweep is training {run.directory}. Wait for it.") from None
        if result:
            report(index, run.config.ppo.total_steps)
        return describe(run, result)

    def score(run: PlannedRun, name: str) -> Result:
        evaluation = {"policy": name} | exam_of(run.config).score(Player(baseline=name))
        where = {"env": run.config.source.name, "varied": scenario_settings(run)}
        return where | {"evaluation": evaluation}

    # Seed by seed within an environment, so that workers compile different programs at first.
    env_rank = {run.config.source: index for index, run in enumerate(runs)}
    order = sorted(
        range(len(runs)), key=lambda i: (env_rank[runs[i].config.source], runs[i].config.seed)
    )
    jobs = [functools.partial(train, index) for index in order]
    if baselines:
        exams = {(run.config.source, str(scenario_settings(run))): run for run in runs}
        for run in exams.values():
            jobs += [
                functools.partial(score, run, name) for name in run.config.source.problem.baselines
            ]
    outcomes = run_side_by_side(jobs, workers, stop)
    trained = dict(zip(order, outcomes[: len(runs)], strict=True))
    return SweepResults([trained[index] for index in range(len(runs))], outcomes[len(runs) :])
