"""The baselines' scores, kept beside a sweep's runs so that a report need not fly anything."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from jaxatc.core.settings import Settings
from jaxatc.runs.directory import record_of
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.policies import Player
from jaxatc.runs.problems import Problem
from jaxatc.runs.storage import write_json
from jaxatc.runs.training import Result, exam_of

FILE_PREFIX = "baseline-"
NOT_STORED = ("plans", "seconds_per_instance")


def scenario_settings(problem: Problem, values: Settings) -> dict[str, Any]:
    """Those of `values` that change what a baseline meets."""
    unseen = {"evaluation.points", *(f"env.{name}" for name in problem.observation_settings)}
    groups = ("env.", "traffic.", "evaluation.")
    return {k: v for k, v in values.items() if k.startswith(groups) and k not in unseen}


def short_digest(document: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:10]


def baseline_jobs(runs: Sequence[PlannedRun]) -> list[Callable[[], Result]]:
    """A job for each baseline, on each set of scenarios that the runs are tested on."""
    exams = {short_digest(_scenarios(run)): run for run in runs}.values()
    return [
        partial(_score, run, name) for run in exams for name in run.config.source.problem.baselines
    ]


def _scenarios(run: PlannedRun) -> dict[str, Any]:
    record = record_of(run.config)
    named = {key: record[key] for key in ("env", "env_version", "traffic_sha256")}
    return named | {"settings": scenario_settings(run.config.source.problem, record["settings"])}


def _score(run: PlannedRun, name: str) -> Result:
    exam, player, scenarios = exam_of(run.config), Player(baseline=name), _scenarios(run)
    evaluation = {"policy": name} | exam.score(player)
    stored = {key: value for key, value in evaluation.items() if key not in NOT_STORED}
    stored["curve_return"] = exam.score(player, brief=True)["mean_return"]
    run.env_folder.mkdir(parents=True, exist_ok=True)
    path = run.env_folder / f"{FILE_PREFIX}{name}-{short_digest(scenarios)}.json"
    write_json(path, scenarios | {"evaluation": stored})
    varied = scenario_settings(run.config.source.problem, run.varied)
    return {"env": run.config.source.name, "varied": varied, "evaluation": evaluation}
