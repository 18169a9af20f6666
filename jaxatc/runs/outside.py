"""A run of a user's own training loop, as a run directory that reports read."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxatc.core.errors import InputError, check_name
from jaxatc.core.settings import Settings, dotted
from jaxatc.core.writing import write_whole
from jaxatc.problem.metrics import RETURN
from jaxatc.problem.sources import Source
from jaxatc.runs.baselines import baseline_jobs, repeatable
from jaxatc.runs.config import resolve
from jaxatc.runs.directory import CURVE, OUTSIDE, TOTAL_STEPS, RunDirectory, source_record
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.provenance import provenance
from jaxatc.runs.storage import fingerprints, write_json


def record(
    out: Path, source: Source, name: str, seed: int, scores: pd.DataFrame, values: Settings
) -> Path:
    check_name(name, "name a learner")
    groups = tuple(f"{group}." for group in (*source.groups(), "evaluation"))
    if stray := [key for key in values if not key.startswith(groups)]:
        raise InputError(f"settings cannot hold {stray[0]}. Give only those that evaluate had.")
    config = resolve(source, source.default_architectures[0], seed, values)
    curve, run = _curve(scores), RunDirectory(out / source.name / name / f"seed-{seed}")
    if any(run.path.glob("*")):
        raise InputError(f"{run.path} holds a run already. Choose another name or seed.")
    baselines = baseline_jobs([PlannedRun(config, {}, run.path)])
    final = {str(name): figure for name, figure in curve.iloc[-1].dropna().items()}
    reference = baselines[0]()["evaluation"]
    count = source.problem.stored_figures[0]
    if final.get(count, reference[count]) != reference[count]:
        raise InputError(
            f"scores are of {final[count]:g} {count}, and settings of {reference[count]}. "
            "Give the settings that evaluate had."
        )
    for job in baselines[1:]:
        job()

    steps, train_s = int(final.pop("steps")), final.pop("train_s", None)
    settings = dotted(config.source.groups() | {"evaluation": config.evaluation})
    settings |= {TOTAL_STEPS: steps, OUTSIDE: True}
    made = source_record(config.source) | {"arch": name, "seed": config.seed, "settings": settings}
    run.path.mkdir(parents=True, exist_ok=True)
    write_whole(run.path / CURVE, curve.to_csv(index=False, lineterminator="\n").encode())
    write_json(run.config_file, made | provenance(config) | {"extended_from": []})
    result: dict[str, Any] = {"status": "done", "steps": steps, "train_s": train_s}
    result |= {"evaluation": repeatable(source.problem, final)}
    write_json(run.result_file, result | {"files": fingerprints(run.path, [CURVE])})
    return run.path


def _curve(scores: pd.DataFrame) -> pd.DataFrame:
    curve = scores.select_dtypes("number").astype(float)
    for column in ("steps", RETURN):
        if column not in curve or curve.empty or not np.isfinite(curve[column]).all():
            raise InputError(f"scores needs a column {column}, with a number in every row.")
    if curve["steps"].duplicated().any() or curve["steps"].min() < 0 or curve["steps"].max() < 1:
        raise InputError("scores should have one row for each count of steps, of one run.")
    return curve.sort_values("steps").assign(train_s=lambda rows: rows.get("train_s", np.nan))
