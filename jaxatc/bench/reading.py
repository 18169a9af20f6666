"""Time the reading of a day of traffic as Parquet and as gzipped JSON.

python -m jaxatc.bench.reading [RECORDS.json.gz]
"""

import argparse
import concurrent.futures
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from jaxatc.atc.files.recording import Recording

FLIGHTS, EVERY_S, SPEED_KT, REPEATS = 1_250, 10, 450.0, 3


def generated_day(reports_a_flight: int) -> pd.DataFrame:
    """Straight flights through one airspace, in the `traffic` library's columns."""
    draw = np.random.default_rng(0)
    flight, report = np.divmod(np.arange(FLIGHTS * reports_a_flight), reports_a_flight)
    track = draw.uniform(0, 2 * np.pi, FLIGHTS)[flight]
    along_deg = (report - reports_a_flight / 2) * EVERY_S * SPEED_KT / 3600 / 60
    time_s = 1_533_081_600 + draw.integers(0, 80_000, FLIGHTS)[flight] + EVERY_S * report
    columns = {
        "timestamp": 1000 * time_s,
        "icao24": np.char.mod("a%05x", flight),
        "callsign": np.char.mod("DAY%d", flight),
        "latitude": draw.uniform(46, 48, FLIGHTS)[flight] + along_deg * np.cos(track),
        "longitude": draw.uniform(6, 10, FLIGHTS)[flight] + 1.47 * along_deg * np.sin(track),
        "altitude": 1000.0 * draw.integers(30, 41, FLIGHTS)[flight],
        "groundspeed": SPEED_KT + draw.normal(size=len(flight)),
        "track": np.degrees(track),
        "vertical_rate": 0.0,
    }
    return pd.DataFrame(columns)


def _save(source: Path | None, reports_a_flight: int, folder: Path) -> list[Path]:
    day = pd.read_json(source, dtype=False) if source else generated_day(reports_a_flight)
    paths = [folder / name for name in ("day.parquet", "records.json.gz", "columns.json.gz")]
    day.to_parquet(paths[0])
    day.to_json(paths[1], orient="records")
    day.to_json(paths[2])
    return paths


def _read(path: Path) -> tuple[int, float, float]:
    """Flights, the least seconds of the processor, and the process's most memory in GB."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        flights = len(Recording(path).traffic().flights)
        seconds.append(time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return flights, min(seconds), peak / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, help="default: a generated day")
    parser.add_argument("--reports", type=int, default=112, help="of each generated flight")
    args = parser.parse_args()
    # A fresh process for each step, so that its memory is its own.
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        concurrent.futures.ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        paths = pool.submit(_save, args.source, args.reports, Path(folder)).result()
        results = list(pool.map(_read, paths))
    for path, (flights, seconds, peak_gb) in zip(paths, results, strict=True):
        ratio = seconds / results[0][1]
        print(f"{path.name:16} {flights} flights {seconds:6.2f} s {ratio:5.2f}x {peak_gb:5.2f} GB")


if __name__ == "__main__":
    main()
