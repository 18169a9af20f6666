"""Fly the study's policies on traffic that they were not trained on.

python experiments/study/transfer.py runs/study RECORDING.csv experiments/results/transfer
"""

import argparse
import threading
from functools import partial
from pathlib import Path

from jaxatc.runs.scoring import evaluate_policies
from jaxatc.runs.sources import Source

from jaxatc.core.workers import prefer_side_by_side, run_side_by_side
from jaxatc.reports.records import Records
from jaxatc.runs.directory import RunDirectory

FIFTY = {"evaluation.scenarios": 100}
FIVE_HUNDRED = {"evaluation.scenarios": 3, "env.sectors": 10}
RECORDING = {"evaluation.scenarios": 1, "traffic.density": 2.0}


def fly(run: Path, folder: str, source: Source, values: dict, baseline: str = "") -> tuple:
    """A row for the trained policy or for a baseline, with the record of what it met."""
    record = RunDirectory(run).record()
    record |= {"env": source.name, "traffic_sha256": source.sha256}
    record["settings"] |= values
    if baseline:
        return "baselines", record, *evaluate_policies([baseline], source, values)
    result = RunDirectory(run).result()
    row = {key: result.get(key) for key in ("status", "cause", "params_sha256")}
    if row["status"] == "done":
        row |= evaluate_policies([str(run)], source, values)[0]
    return "runs", record, row | {"run": f"{folder}/{record['arch']}/{run.name}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("runs", "recording", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    prefer_side_by_side()
    stage4, recording = Source.named("atc-stage4"), Source.recorded(args.recording)
    trials = [
        ("stage3", "50", stage4, FIFTY),
        ("stage3", "500", stage4, FIVE_HUNDRED),
        ("stage4", "500", stage4, FIVE_HUNDRED),
        ("stage4", "recording", recording, RECORDING),
    ]
    jobs = []
    for stage, traffic, source, values in trials:
        runs = sorted(args.runs.glob(f"{stage}/atc-{stage}/*/seed-*"), key=lambda run: run.name)
        trial = partial(fly, folder=f"{stage}-on-{traffic}", source=source, values=values)
        jobs += [partial(trial, run) for run in runs]
        jobs += [partial(trial, runs[0], baseline=name) for name in ("direct", "mvp")]
    records = Records()
    for outcome in run_side_by_side(jobs, None, threading.Event()):
        records.add(*outcome)
    records.write(args.out)


if __name__ == "__main__":
    main()
