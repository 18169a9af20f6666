"""Train the seeds that parts of the study still lack, and add their tables to the results.

    python experiments/study/run.py stage1 stage2 --minutes 60

Whatever has finished is kept when it stops, so any machine can go on from the committed tables.
To repeat a part, first delete its folders in the results and in the runs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

import jaxatc

STUDY = Path(__file__).parent


def sweep_command(recipe: Path, runs: Path) -> list[str]:
    plugin = recipe.with_suffix(".py")
    words = [sys.executable, "-m", "jaxatc", "sweep", recipe, "--out", runs]
    return list(map(str, words + ["--plugin", plugin] * plugin.exists()))


def missing_seeds(recipe: Path, runs: Path, results: Path) -> list[int]:
    """A failed run is a result too, and is not tried again."""
    planned = subprocess.check_output([*sweep_command(recipe, runs), "--dry-run", "--json"])
    ended = set()
    if results.exists():
        table = pd.read_csv(results / "runs.csv")
        ended = {runs / name for name in table["run"][table["status"].isin(["done", "failed"])]}
    return sorted({r["seed"] for r in json.loads(planned)["runs"] if Path(r["dir"]) not in ended})


def train(recipe: Path, runs: Path, results: Path, seconds: float | None = None) -> None:
    if not (seeds := missing_seeds(recipe, runs, results)):
        return
    if results.exists():  # a report joins these tables to the new runs
        shutil.copytree(results, runs, dirs_exist_ok=True)
    command = [*sweep_command(recipe, runs), "--workers", "1", "--seeds", *map(str, seeds)]
    # Sweeps share their runs, and train faster as one process on each core than as threads.
    alone = os.environ | {"PJRT_NPROC": "1"}
    sweeps = [subprocess.Popen(command, env=alone) for _ in range(os.cpu_count() or 1)]
    try:
        sweeps[0].wait(seconds)  # each waits for the runs that the others hold
    except subprocess.TimeoutExpired:
        for sweep in sweeps:
            sweep.terminate()  # it saves first
    except KeyboardInterrupt:
        pass  # the sweeps have had it too
    statuses = {sweep.wait() for sweep in sweeps}
    jaxatc.report(runs)
    shutil.copytree(runs / "report/data", results, dirs_exist_ok=True)
    if statuses - {0, 1}:  # 1 means that a run failed
        sys.exit(f"{recipe.stem} is not finished. The same command goes on with it.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=sorted(p.stem for p in STUDY.glob("*.toml")))
    parser.add_argument("--minutes", type=float, help="stop after this long")
    parser.add_argument("--runs", type=Path, default=Path("runs/study"))
    parser.add_argument("--results", type=Path, default=STUDY.parent / "results")
    args, began = parser.parse_args(), time.monotonic()
    for part in args.parts:
        seconds = args.minutes and began + 60 * args.minutes - time.monotonic()
        train(STUDY / f"{part}.toml", args.runs / part, args.results / part, seconds)


if __name__ == "__main__":
    main()
