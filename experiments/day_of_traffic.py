"""Repeat an hour's recording into a day of 1,500 flights and a million rows, to time its reading.

python experiments/day_of_traffic.py switzerland_busy.csv day.csv
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

FLIGHTS, REPORTS_A_FLIGHT, DAY_MS = 1_500, 670, 24 * 3_600_000
MEASURED = ("latitude", "longitude", "altitude", "groundspeed", "track", "vertical_rate")


def repeated(flight: pd.DataFrame, number: int, midnight_ms: int) -> pd.DataFrame:
    """The flight under a new name, at its own time of day, with reports filled in."""
    elapsed_ms = flight["timestamp"] - flight["timestamp"].min()
    times_ms = np.linspace(0, elapsed_ms.max(), REPORTS_A_FLIGHT).round().astype(np.int64)
    flight = flight.assign(track=np.unwrap(flight["track"], period=360))
    columns = {name: np.interp(times_ms, elapsed_ms, flight[name]) for name in MEASURED}
    names = {"icao24": f"{0xA00000 + number:x}", "callsign": f"DAY{number}"}
    timestamp = midnight_ms + number * DAY_MS // FLIGHTS + times_ms
    return pd.DataFrame(
        {"timestamp": timestamp, **names, **columns, "track": columns["track"] % 360}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hour", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    hour = pd.read_csv(arguments.hour, dtype={"icao24": str}).dropna(subset=list(MEASURED))
    flights = [flight for _, flight in hour.groupby("icao24") if len(flight) >= 60]
    midnight_ms = hour["timestamp"].min() // DAY_MS * DAY_MS
    day = pd.concat(repeated(flights[n % len(flights)], n, midnight_ms) for n in range(FLIGHTS))
    day.sort_values("timestamp").to_csv(arguments.out, index=False)


if __name__ == "__main__":
    main()
