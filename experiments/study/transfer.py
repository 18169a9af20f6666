"""Fly the study's policies on traffic that they were not trained on.

python experiments/study/transfer.py runs/study RECORDING.csv experiments/results/transfer
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

import jaxatc

FIFTY = {"evaluation.scenarios": 100}
FIVE_HUNDRED = {"evaluation.scenarios": 3, "env.sectors": 10}
RECORDING = {"evaluation.scenarios": 1, "traffic.density": 2.0}


def fly(runs: dict[str, Path], test: dict) -> pd.DataFrame:
    """The baselines and every run that has a policy. Those that failed are recorded as such."""
    results = {name: json.loads((run / "result.json").read_text()) for name, run in runs.items()}
    trained = {name: run for name, run in runs.items() if results[name]["status"] == "done"}
    return jaxatc.evaluate("direct", "mvp", trained, **test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("runs", "recording", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    stage4, recording = {"env": "atc-stage4"}, {"traffic": args.recording}
    trials = [
        ("stage3", "50", stage4, FIFTY),
        ("stage3", "500", stage4, FIVE_HUNDRED),
        ("stage4", "500", stage4, FIVE_HUNDRED),
        ("stage4", "recording", recording, RECORDING),
    ]
    jobs = []
    for stage, traffic, source, settings in trials:
        found = sorted(args.runs.glob(f"{stage}/atc-{stage}/*/seed-*"), key=lambda run: run.name)
        runs = {f"{stage}-on-{traffic}/{run.parent.name}/{run.name}": run for run in found}
        jobs.append((runs, source | {"settings": settings}))
    with ThreadPoolExecutor() as pool:
        scores = list(pool.map(lambda job: fly(*job), jobs))
    (args.out / "setups.json").unlink(missing_ok=True)  # so that no earlier row is kept
    for (runs, test), table in zip(jobs, scores, strict=True):
        jaxatc.record_scores(args.out, table, runs, **test)


if __name__ == "__main__":
    main()
