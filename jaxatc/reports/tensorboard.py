"""The runs' tables as TensorBoard logs, through tensorboardX, which is an optional extra."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.core.writing import write_whole
from jaxatc.reports.records import OUTPUT
from jaxatc.reports.report import Report
from jaxatc.runs.directory import CURVE, METRICS


def import_writer() -> Any:
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        raise InputError(
            "--tensorboard needs tensorboardX. Install it: pip install tensorboardX."
        ) from None
    return SummaryWriter


def write_logs(report: Report) -> Path:
    """A run whose directory is gone has only its curve of returns."""
    root = report.path.parent
    logs = root / OUTPUT / "tensorboard"
    for run, curve in report.curves.groupby("run"):
        source, target = root / str(run), logs / str(run)
        stored = {"test": source / CURVE, "train": source / METRICS}
        found = {kind: pd.read_csv(path) for kind, path in stored.items() if path.is_file()}
        earlier = list(target.glob("events.out.tfevents.*"))
        with tempfile.TemporaryDirectory() as drafts:
            with import_writer()(drafts) as writer:
                for kind, table in (found or {"test": curve.drop(columns="run")}).items():
                    for name, values in table.astype({"steps": int}).set_index("steps").items():
                        for steps, value in values[np.isfinite(values)].items():
                            writer.add_scalar(f"{kind}/{name}", value, steps)
            (draft,) = Path(drafts).iterdir()
            target.mkdir(parents=True, exist_ok=True)
            write_whole(target / draft.name, draft.read_bytes())
        for old in set(earlier) - {target / draft.name}:
            old.unlink()
    return logs
