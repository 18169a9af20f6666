"""Scores of trained runs on other scenarios than their own, as tables that reports read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, dotted
from jaxatc.problem.sources import Source
from jaxatc.reports.records import BASELINE_KEY, SETUPS, Records, read_records
from jaxatc.runs.baselines import scenario_settings
from jaxatc.runs.candidates import candidates
from jaxatc.runs.directory import RunDirectory, source_record


def record(
    out: Path,
    source: Source,
    scores: pd.DataFrame,
    runs: Mapping[str, str | Path],
    values: Settings,
) -> None:
    if not runs:
        raise InputError("runs is empty. Give the directory of each run, by its label in scores.")
    if not scores.index.is_unique or scores.index.nlevels > 1:
        raise InputError("scores should have one row for each label.")
    figures = scores.select_dtypes("number").to_dict("index")
    tested = _conditions(source, values)
    records = read_records(out) if (out / SETUPS).exists() else Records()
    for label, path in runs.items():
        run = RunDirectory(Path(path))
        if not run.result_file.is_file():
            raise InputError(f"runs[{label!r}] is {path}, which holds no finished run.")
        trained, result = run.record(), run.result()
        made = trained | source_record(source)
        if any(made[key] != trained[key] for key in ("env", "traffic_sha256")):
            made["about"]["listed"] = None  # a report takes it for the list that it trained on
        made["settings"] |= tested | {**values}
        if result["status"] == "done" and label not in figures:
            raise InputError(f"scores has no row {label!r}.")
        row = {key: result.get(key) for key in ("status", "cause", "params_sha256")}
        records.add("runs", made, figures.pop(label, {}) | row | {"run": label})
    for name, scored in figures.items():
        if name not in source.baselines:
            raise InputError(f"{name!r} in scores is no baseline. Give its directory in runs.")
        records.add("baselines", made, scored | {"policy": name})
    for table, keys in {"runs": ("run",), "baselines": BASELINE_KEY}.items():
        newest = {tuple(row[key] for key in keys): row for row in records.rows[table]}
        records.rows[table] = list(newest.values())
    records.rows["groups"] = [row for row in records.rows["groups"] if row["run"] not in runs]
    records.write(out)


def _conditions(source: Source, values: Settings) -> dict[str, Any]:
    """What `evaluate` met. A run keeps its own way of observing, unless the user chose one."""
    (played,) = candidates([("random", "random")], source, values, {})
    met = dotted(played.source.groups() | {"evaluation": played.evaluation})
    view = {f"env.{name}": value for name, value in source.unusual_view().items()}
    return scenario_settings(source.problem, met) | view
