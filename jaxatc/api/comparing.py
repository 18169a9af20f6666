"""A sweep and its report as one call, for scripts and notebooks."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, checked
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.reports.report import Report, report
from jaxatc.runs.experiment import Experiment
from jaxatc.runs.sweeping import check, sweep


@checked
def compare(
    env: str = "atc-stage2",
    archs: Sequence[str] = ("deepsets", "gat"),
    seeds: Sequence[int] = range(10),
    settings: Settings | None = None,
    directory: str | Path | None = None,
) -> Report:
    """Train as `jaxatc sweep` would, and report on all that `directory` then holds.

    The runs are resumed from there. By default it is a new temporary folder.
    """
    if not archs or not seeds:
        raise InputError("compare needs at least one architecture and one seed.")
    prefer_side_by_side()
    out = Path(directory or tempfile.mkdtemp(prefix="jaxatc-"))
    runs = Experiment([env], (), archs, seeds, out, settings or {}).plan()
    check(runs)
    sweep(runs, lambda *_: None)
    return report(out)
