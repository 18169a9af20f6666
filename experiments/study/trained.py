"""The study's run directories that a further measurement has not yet covered."""

import json
from pathlib import Path

import pandas as pd

TEST_SEED = 2027


def unmeasured(part: Path, out: Path) -> dict[str, Path]:
    """Each ended run of a part, by a label such as raw/gat/seed-200, unless `out` has its row."""
    table = out / "runs.csv"
    measured = set(pd.read_csv(table)["run"]) if table.exists() else set()
    ended = sorted(result.parent for result in part.glob("*/*/seed-*/result.json"))
    runs = {f"{part.name}/{run.parent.name}/{run.name}": run for run in ended}
    return {label: run for label, run in runs.items() if label not in measured}


def has_policy(run: Path) -> bool:
    return json.loads((run / "result.json").read_text())["status"] == "done"
