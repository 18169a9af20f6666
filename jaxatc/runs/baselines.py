"""The baselines' scores, kept beside a sweep's runs so that a report need not fly anything."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from jaxatc.core.settings import Settings
from jaxatc.problem.problem import Problem
from jaxatc.problem.scoring import Candidate, Player
from jaxatc.problem.sources import Source
from jaxatc.runs.directory import source_record
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.storage import write_json
from jaxatc.runs.training import Result

FILE_PREFIX = "baseline-"


def scenario_settings(problem: Problem, values: Settings) -> dict[str, Any]:
    """Those of `values` that change what a baseline meets."""
    unseen = {"evaluation.points", *(f"env.{name}" for name in problem.observation_settings)}
    unseen.update(problem.training_settings)
    groups = tuple(f"{group}." for group in (*problem.scenario_groups, "evaluation"))
    return {k: v for k, v in values.items() if k.startswith(groups) and k not in unseen}


def short_digest(document: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:10]


def baseline_jobs(runs: Sequence[PlannedRun]) -> list[Callable[[], Result]]:
    """A job for each baseline, on each set of scenarios that the runs are tested on."""
    tests = {short_digest(_scenarios(run)): run for run in runs}.values()
    return [
        partial(_score, run, name, source)
        for run in tests
        for name, source in run.config.source.problem.sweep_baselines(run.config.source).items()
    ]


def repeatable(problem: Problem, figures: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in figures.items() if key not in problem.passing_figures}


def _scenarios(run: PlannedRun) -> dict[str, Any]:
    source = run.config.source
    settings = scenario_settings(source.problem, run.config.settings())
    return source_record(source) | {"settings": settings}


def _score(run: PlannedRun, name: str, source: Source) -> Result:
    problem, scenarios = source.problem, _scenarios(run)
    candidate = Candidate(name, source, run.config.evaluation, Player(source.baselines[name]))
    evaluation = {"policy": name} | problem.score(candidate).summary
    stored = repeatable(problem, evaluation)
    stored["curve_return"] = problem.score(candidate, brief=True).summary["mean_return"]
    run.env_folder.mkdir(parents=True, exist_ok=True)
    path = run.env_folder / f"{FILE_PREFIX}{name}-{short_digest(scenarios)}.json"
    write_json(path, scenarios | {"evaluation": stored})
    varied = scenario_settings(problem, run.varied)
    return {"env": source.name, "varied": varied, "evaluation": evaluation}
