"""Write recording.csv: invented flights through a busy crossing, in the `traffic` library's form.

python examples/make_recording.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyproj

FLIGHTS, REPORTS, EVERY_S = 24, 31, 40
NOON_S = 1_717_243_200
METRES_PER_NM = 1852
SPHERE = pyproj.Geod(a=6_371_000, f=0)


def flight(number: int, draw: np.random.Generator) -> pd.DataFrame:
    """Halfway along its track it passes within a few miles of 47 N, 8 E."""
    speed_kt, elapsed_s = draw.integers(420, 481), EVERY_S * np.arange(REPORTS)
    along_m = METRES_PER_NM * speed_kt * (elapsed_s - elapsed_s.mean()) / 3600
    middle = (draw.normal(8, 0.08), draw.normal(47, 0.05), draw.uniform(0, 360))
    lon, lat, back_deg = SPHERE.fwd(*(np.full(REPORTS, value) for value in middle), along_m)
    columns = {
        "timestamp": NOON_S + 40 * number + elapsed_s,
        "icao24": f"f000{number:02x}",
        "callsign": f"DEMO{number + 1:02}",
        "latitude": lat.round(4),
        "longitude": lon.round(4),
        "altitude": draw.choice([34_000, 35_000, 36_000]),
        "groundspeed": speed_kt,
        "track": ((back_deg + 180) % 360).round(1),
    }
    return pd.DataFrame(columns)


if __name__ == "__main__":
    draw = np.random.default_rng(0)
    table = pd.concat(flight(number, draw) for number in range(FLIGHTS))
    path = Path(__file__).with_name("recording.csv")
    table.sort_values("timestamp", kind="stable").to_csv(path, index=False, lineterminator="\n")
