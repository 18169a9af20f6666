"""Train a run again from its stored config, and see whether the same bits come out."""

import csv
import dataclasses
import itertools
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jaxatc.core.errors import InputError
from jaxatc.core.workers import one_blas_thread, run_side_by_side
from jaxatc.problem import registry
from jaxatc.runs import checkpoints, placement
from jaxatc.runs.baselines import repeatable
from jaxatc.runs.config import RunConfig, resolve
from jaxatc.runs.directory import METRICS, OUTSIDE, TOTAL_STEPS, RunDirectory
from jaxatc.runs.policies import starting_policy
from jaxatc.runs.provenance import differences, provenance
from jaxatc.runs.sweeping import check_start
from jaxatc.runs.training import Trainee, train_together

DETERMINISTIC = "--xla_gpu_deterministic_ops"

Verdict = dict[str, Any]


def stored_config(path: Path, **files: Path | None) -> RunConfig:
    """Of a finished run, once every file of it is found intact."""
    run = RunDirectory(path)
    if not run.config_file.is_file():
        raise run.not_finished()
    record = run.record()
    if not run.result_file.is_file():
        raise run.not_finished()
    run.result()
    for checkpoint in checkpoints.newest_first(run.checkpoints):
        checkpoints.intact_notes(checkpoint)
    if record["settings"].get(OUTSIDE):
        raise InputError(f"{path} was trained by another program, so jaxatc cannot repeat it.")
    kind = registry.stored_problem(record["env"], record.get("about")).data_kind
    if given := next(filter(None, files.values()), None):
        source = registry.open_source(None, **files)
    elif record["env"].startswith(f"{kind}-") and record["env"] not in registry.names():
        raise InputError(f"{path} was trained on a file. Give that file as --{kind}.")
    elif record["env"] in registry.names():
        source = registry.named(record["env"])
    else:
        raise InputError(
            f"{path} was trained on {record['env']}, which is not registered. "
            "Name the file that registers it with --plugin."
        )
    source = dataclasses.replace(source, name=record["env"])
    config = resolve(source, record["arch"], record["seed"], record["settings"])
    if given and config.source.sha256 != record["traffic_sha256"]:
        raise InputError(f"{given} does not hold the scenarios that {path} was trained on.")
    run.check_same(config, unless=("env_version",))
    if config.curriculum.start_from:
        starting_policy(config)
        check_start(run, config)
    return config


def verify(path: Path, config: RunConfig, report: Callable[[int], None]) -> Verdict:
    """Stops at the first update whose metrics differ. Writes nothing in `path`."""
    placement.fit([config], 1)
    run, stop = RunDirectory(path), threading.Event()
    record, stored = run.record(), run.result()
    departures: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory(prefix="jaxatc-") as folder:
        again = RunDirectory(Path(folder))
        comparison = _departures(path / METRICS, again.path / METRICS)

        def compare(steps: int) -> None:
            report(steps)
            departures.extend(itertools.islice(itertools.takewhile(bool, comparison), 1))
            if departures:
                stop.set()

        def train() -> dict[str, Any]:
            for budget in [*record["extended_from"], config.ppo.total_steps]:
                settings = config.settings() | {TOTAL_STEPS: budget}
                stage = resolve(config.source, config.arch.name, config.seed, settings)
                (result,) = train_together([Trainee(stage, again, compare)], stop)
            return result or {}

        with one_blas_thread():
            (result,) = run_side_by_side([train], 1, stop)
    then, now = _figures(config, stored), _figures(config, result)
    for name in (name for name in then if then[name] != now.get(name)):
        where = {"update": None, "steps": stored["steps"], "metric": name}
        departures.append(where | {"stored": then[name], "retrained": now.get(name)})
    return {
        "run": str(path.absolute()),
        "identical": not departures,
        "params_sha256": stored.get("params_sha256"),
        "first_departure": departures[0] if departures else None,
        "differences": _differences(record, config),
    }


def _figures(config: RunConfig, result: dict[str, Any]) -> dict[str, Any]:
    """What a run reports, timings apart."""
    outcome = {name: result.get(name) for name in ("status", "steps", "params_sha256")}
    return outcome | repeatable(config.source.problem, result.get("evaluation", {}))


def _departures(stored: Path, growing: Path) -> Iterator[dict[str, Any]]:
    """The rows that differ, and an empty one whenever it has caught up with the growing table."""
    with stored.open() as old, growing.open() as new:
        rows = csv.DictReader(old)
        while not (header := new.readline()):
            yield {}
        while True:
            if not (line := new.readline()):
                yield {}
                continue
            was, now = next(rows, {}), next(csv.DictReader([header, line]))
            for name in (name for name in rows.fieldnames or () if was.get(name) != now.get(name)):
                where = {"update": int(now["iteration"]), "steps": int(now["steps"])}
                yield where | {"metric": name, "stored": was.get(name), "retrained": now.get(name)}


def _differences(record: dict[str, Any], config: RunConfig) -> list[str]:
    now = provenance(config)
    found = differences(record, now)
    for later in record["resumed_with"]:
        found += (f"after resuming, {difference}" for difference in differences(later, now))
    if (version := config.source.version) != record["env_version"]:
        found.append(f"the environment's version was {record['env_version']} and is {version}")
    found += (f"it took fresh episodes at {n:,} decisions" for n in record["fresh_episodes_at"])
    if config.curriculum.start_from and not record["start_from_sha256"]:
        found.append(f"it started from {config.curriculum.start_from}, which may have changed")
    if now["device"]["platform"] == "gpu" and DETERMINISTIC not in now["environment"]["XLA_FLAGS"]:
        found.append(f"a GPU repeats itself only with XLA_FLAGS={DETERMINISTIC}=true")
    return found
