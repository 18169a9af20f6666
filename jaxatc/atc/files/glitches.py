"""Find the reports of each flight that its others bear out."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from jaxatc.atc.files.globe import Values, course_and_distance, signed_deg

Rows = Int[np.ndarray, "..."]

WINDOW = 9  # reports looked at, at the end of a flight
LASTING = WINDOW // 2 + 1  # as many wrong reports would outvote the right ones there
LEAST_SLACK_S, SLACK_SHARE = 10.0, 0.1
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


def jumps(reports: pd.DataFrame, quantity: str) -> pd.Series:
    """Whether each report is out of reach of the one before it in its `flight`."""
    rows, time_s = np.arange(len(reports)), reports.time_s.to_numpy()
    before = np.maximum(rows - 1, 0)
    sound = possible(quantity, _change(reports, quantity)(before, rows), time_s - time_s[before])
    return (reports.flight.diff() == 0) & ~sound


def lasting_glitches(reports: pd.DataFrame, quantity: str) -> pd.Series:
    """The wrong reports that are too many in a row for `first_sound` to see through.

    Jumps cut a flight into runs. The longest is believed, and from it outwards each run that is
    within reach. The longer a run lasts, the larger the jump that it is forgiven.
    """
    rows = reports if quantity == "position" else reports[reports[quantity].notna()]
    jumped = jumps(rows, quantity)
    starts = (jumped | (rows.flight.diff() != 0))[jumped.groupby(rows.flight).transform("any")]
    rows, first = rows.loc[starts.index], np.flatnonzero(starts)
    last = np.append(first, len(rows))[1:] - 1
    time_s, change = rows.time_s.to_numpy(), _change(rows, quantity)
    slack_s = np.maximum(SLACK_SHARE * (time_s[last] - time_s[first]), LEAST_SLACK_S)
    wrong = np.zeros(len(rows), bool)
    for runs in pd.Series(first).groupby(rows.flight.to_numpy()[first]).indices.values():
        longest = (last[runs] - first[runs]).argmax()
        for outwards, near, far in (
            (runs[longest::-1], last, first),
            (runs[longest:], first, last),
        ):
            believed = far[outwards[0]]
            for run in outwards[1:]:
                apart_s = abs(time_s[near[run]] - time_s[believed]) + slack_s[run]
                if possible(quantity, change(near[run], believed), apart_s):
                    believed = far[run]
                else:
                    wrong[first[run] : last[run] + 1] = True
    found = pd.Series(wrong, rows.index)
    in_a_row = found.groupby([rows.flight, (~found).cumsum()]).transform("sum")
    return (found & (in_a_row >= LASTING)).reindex(reports.index, fill_value=False)


def _change(reports: pd.DataFrame, quantity: str) -> Callable[[Rows, Rows], Values]:
    if quantity == "position":
        lat, lon = reports.lat.to_numpy(), reports.lon.to_numpy()
        return lambda a, b: course_and_distance(lat[a], lon[a], lat[b], lon[b])[1]
    values = reports[quantity].to_numpy()
    if quantity == "track_deg":
        return lambda a, b: signed_deg(values[a] - values[b])
    return lambda a, b: values[a] - values[b]
