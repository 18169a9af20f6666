"""Find the first report of each flight that its neighbours bear out."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from jaxatc.atc.files.globe import Values, course_and_distance, signed_deg

Rows = Int[np.ndarray, "..."]

WINDOW = 9  # reports looked at, at the end of a flight
# The most that a quantity may change between reports: for noise, and then per second.
LIMITS = {
    "position": (1.0, 1200 / 3600),  # NM; 1,200 kt
    "alt_ft": (300.0, 100.0),  # 6,000 ft/min
    "speed_kt": (30.0, 3.0),
    "track_deg": (20.0, 4.0),
}


def possible(quantity: str, change: Values, elapsed_s: Values) -> Bool[np.ndarray, "..."]:
    noise, per_second = LIMITS[quantity]
    return np.abs(change) <= noise + per_second * np.abs(elapsed_s)


def first_sound(reports: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """One report for each `flight` that has the quantity. Reverse the rows to get the last.

    Impossible jumps cut a flight's first reports into runs. The longest run is believed, and
    so is an earlier report from which that run could have been reached.
    """
    if quantity != "position":
        reports = reports[reports[quantity].notna()]
    flight, time_s = reports.flight.to_numpy(), reports.time_s.to_numpy()
    change = _change(reports, quantity)

    def agree(a: Rows, b: Rows) -> Bool[np.ndarray, "..."]:
        return possible(quantity, change(a, b), time_s[a] - time_s[b])

    _, start, count = np.unique(flight, return_index=True, return_counts=True)
    inside = np.arange(WINDOW) < count[:, None]
    rows = start[:, None] + np.minimum(np.arange(WINDOW), count[:, None] - 1)
    previous = np.maximum(rows - 1, start[:, None])
    run = np.cumsum(~agree(previous, rows), axis=1)
    run_length = ((run[:, :, None] == run[:, None, :]) & inside[:, None, :]).sum(-1) * inside
    believed = start + run_length.argmax(1)
    first = start + agree(rows, believed[:, None]).argmax(1)
    return reports.iloc[first].set_index("flight")


def _change(reports: pd.DataFrame, quantity: str) -> Callable[[Rows, Rows], Values]:
    if quantity == "position":
        lat, lon = reports.lat.to_numpy(), reports.lon.to_numpy()
        return lambda a, b: course_and_distance(lat[a], lon[a], lat[b], lon[b])[1]
    values = reports[quantity].to_numpy()
    if quantity == "track_deg":
        return lambda a, b: signed_deg(values[a] - values[b])
    return lambda a, b: values[a] - values[b]
