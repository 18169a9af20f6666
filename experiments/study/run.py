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
FLOWN_ON_RECORDING = ("engineered", "raw", "engineered-all", "raw-all")
# These parts' policies are measured further at once, since the tables do not keep them.
MEASURED_FURTHER = (*FLOWN_ON_RECORDING, "merge", "shallow")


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


def train(
    recipe: Path, runs: Path, results: Path, cores: int, seconds: float | None = None
) -> bool:
    """Whether the part is finished."""
    if not (seeds := missing_seeds(recipe, runs, results)):
        return True
    if results.exists():  # a report joins these tables to the new runs
        shutil.copytree(results, runs, dirs_exist_ok=True)
    command = [*sweep_command(recipe, runs), "--workers", "1", "--seeds", *map(str, seeds)]
    # Sweeps share their runs, and train faster as one process on each core than as threads.
    alone = os.environ | {"PJRT_NPROC": "1"}
    sweeps = [subprocess.Popen(command, env=alone) for _ in range(cores)]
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
    return statuses <= {0, 1}  # 1 means that a run failed


def measure_further(runs: Path, results: Path, recording: Path | None) -> None:
    commands = [("attention.py", runs, results / "weights")]
    if runs.name in FLOWN_ON_RECORDING:
        if recording:
            commands.append(("recorded.py", runs, recording, results / "recorded"))
        else:
            print(f"Without --recording, {runs.name} is not flown on recorded traffic.")
    scripts = [subprocess.Popen([sys.executable, STUDY / name, *rest]) for name, *rest in commands]
    if statuses := {script.wait() for script in scripts} - {0}:
        sys.exit(statuses.pop())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=sorted(p.stem for p in STUDY.glob("*.toml")))
    parser.add_argument("--minutes", type=float, help="stop after this long")
    parser.add_argument("--cores", type=int, default=2, help="how many runs train at once")
    parser.add_argument("--recording", type=Path, help="the Swiss hour, for the transfer")
    parser.add_argument("--runs", type=Path, default=Path("runs/study"))
    parser.add_argument("--results", type=Path, default=STUDY.parent / "results")
    args, began = parser.parse_args(), time.monotonic()
    for part in args.parts:
        seconds = args.minutes and began + 60 * args.minutes - time.monotonic()
        recipe = STUDY / f"{part}.toml"
        finished = train(recipe, args.runs / part, args.results / part, args.cores, seconds)
        if part in MEASURED_FURTHER:
            measure_further(args.runs / part, args.results, args.recording)
        if not finished:
            sys.exit(f"{part} is not finished. The same command goes on with it.")


if __name__ == "__main__":
    main()
