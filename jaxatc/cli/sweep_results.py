"""The tables and pictures that end a sweep. Its runs are grouped as a report groups them."""

import dataclasses
import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.cli.output import print_json, print_table
from jaxatc.cli.policy_table import policy_table
from jaxatc.problem.sources import Source
from jaxatc.reports.caveats import of_runs
from jaxatc.reports.plan import Plan
from jaxatc.reports.records import Records, add_baselines, add_run
from jaxatc.reports.sections import Section
from jaxatc.reports.sorting import Sorter
from jaxatc.reports.sweep_picture import plot_learning_curves
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import PlannedRun, label_of
from jaxatc.runs.sweeping import SweepResults


def show_results(
    runs: Sequence[PlannedRun], results: SweepResults, out: Path, as_json: bool
) -> None:
    pictures = []
    for source, section in _sections(runs):
        caveats = list(of_runs(section))
        picture = out / f"{label_of(section.env, section.varied, '-')}-curves.png"
        plot_learning_curves(section, "\n".join([section.title, *caveats]), picture)
        pictures.append(str(picture.absolute()))
        if not as_json:
            policies = [(row["policy"], [row]) for row in _rows(section.baselines)]
            policies += [(c.label, _rows(c.done)) for c in section.finished]
            title = f"{section.title}. Test scenarios: median (range) over seeds"
            print_table(title, *policy_table(source, policies))
            print("", *caveats, f"Learning curves: {picture}", sep="\n")
    if as_json:
        print_json(results._asdict() | {"pictures": pictures})
    elif pictures:
        print(f"For intervals and verdicts: jaxatc report {shlex.quote(str(out))}")


def _sections(runs: Sequence[PlannedRun]) -> list[tuple[Source, Section]]:
    """In the order of the sweep's environments, each with only its present baselines."""
    records, sources = Records(), {run.config.source.name: run.config.source for run in runs}
    for directory in (RunDirectory(run.directory) for run in runs):
        if directory.config_file.exists():
            add_run(records, directory, str(directory.path))
    for folder in dict.fromkeys(run.env_folder for run in runs):
        add_baselines(records, folder)
    sections = Sorter(records).sections(Plan()) if records.rows["runs"] else []
    return [
        (source, dataclasses.replace(section, baselines=_in_order(section, source)))
        for source in sources.values()
        for section in sections
        if section.env == source.name and section.finished
    ]


def _in_order(section: Section, source: Source) -> pd.DataFrame:
    scored = section.baselines.set_index("policy")
    return scored.loc[[name for name in source.baselines if name in scored.index]].reset_index()


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    rows = table.assign(steps_per_s=table.get("steps", math.nan) / table.get("train_s", math.nan))
    return [{str(k): v for k, v in row.items() if pd.notna(v)} for row in rows.to_dict("records")]
