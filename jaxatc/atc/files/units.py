"""Where a column's name states no unit, the usual one must agree with how the aircraft move."""

import numpy as np
import pandas as pd

from jaxatc.atc.files.globe import course_and_distance
from jaxatc.atc.files.times import WRITE_TIMES
from jaxatc.atc.files.traffic import MAX_GAP_S
from jaxatc.atc.units import LEVEL_FT, METRES_PER_FT, SECONDS_PER_HOUR
from jaxatc.core.errors import InputError

STATE_ALTITUDE = "Rename it to altitude_ft or altitude_m to state its unit."
SAMPLE_ROWS, LEAST_EVIDENCE = 200_000, 10
BASELINE_ROWS = 5  # to see through the jitter of positions
FASTEST_KT = 2000.0
WRONG_UNIT_FACTOR = 1.5  # the nearest mistake, km/h for knots, is 1.85
JET_CRUISE_KT, LOWEST_JET_CRUISE_FT, HIGHEST_CRUISE_FT = 400.0, 14_000.0, 65_000.0
SLOW_CRUISE_KT = 330.0
BARE_SPEEDS = ("groundspeed", "velocity", "gs")
TRANSPONDER_STEP_FT = 25.0


def refuse_wrong_units(reports: pd.DataFrame, columns: dict[str, str], where: str) -> None:
    aircraft = ["icao24", "callsign"]
    rows = (
        reports.head(SAMPLE_ROWS).sort_values("time_s").drop_duplicates([*aircraft, "lat", "lon"])
    )
    last = rows.groupby(aircraft, dropna=False)[["time_s", "lat", "lon"]].shift(BASELINE_ROWS)
    ends = (column.to_numpy() for column in (last.lat, last.lon, rows.lat, rows.lon))
    elapsed_s = rows.time_s - last.time_s
    measured_kt = SECONDS_PER_HOUR * course_and_distance(*ends)[1] / elapsed_s
    measured_kt = measured_kt[elapsed_s.between(0, MAX_GAP_S, "right")]
    if len(measured_kt) >= LEAST_EVIDENCE and measured_kt.median() > FASTEST_KT:
        raise InputError(
            f"{where}: by {columns['time_s']!r}, all fly impossibly fast. {WRITE_TIMES}"
        )

    ratios = (rows.speed_kt / measured_kt).dropna()
    if columns.get("speed_kt") in BARE_SPEEDS and len(ratios) >= LEAST_EVIDENCE:
        low, high = ratios.quantile([0.25, 0.75])
        if low > WRONG_UNIT_FACTOR or high < 1 / WRONG_UNIT_FACTOR:
            raise InputError(
                f"{where}: {columns['speed_kt']!r} is {ratios.median():.2g} times the speed of "
                "the positions. Rename it to speed_kt, speed_ms or speed_kmh to state its unit."
            )
    name, advice = columns["alt_ft"], STATE_ALTITUDE
    if name == "baroaltitude" and reports.raw_alt_ft.quantile(0.75) > HIGHEST_CRUISE_FT:
        raise InputError(f"{where}: {name!r} is too high to be metres. {advice}")
    if name in ("altitude", "altbaro"):
        if _too_low(rows.alt_ft, measured_kt):
            raise InputError(f"{where}: {name!r} is too low to be feet at such speeds. {advice}")
        if _converted_to_metres(rows.alt_ft):
            raise InputError(f"{where}: {name!r} has the round values of feet in metres. {advice}")


def _too_low(altitude: pd.Series, measured_kt: pd.Series) -> bool:
    """A transponder's steps speak for feet, so it takes more speed to doubt them."""
    in_steps = (altitude.dropna() % TRANSPONDER_STEP_FT == 0).mean() > 0.25
    fast = measured_kt > (JET_CRUISE_KT if in_steps else SLOW_CRUISE_KT)
    cruise = altitude[measured_kt.index[fast]].dropna()
    enough = len(cruise) >= max(LEAST_EVIDENCE, len(measured_kt) / 5)
    return enough and np.quantile(cruise, 0.9) < LOWEST_JET_CRUISE_FT


def _converted_to_metres(altitude: pd.Series) -> bool:
    """Whether they are a transponder's steps, or flight levels, once taken as metres."""
    altitude = altitude[altitude > 0]

    def on_steps(values: pd.Series, step_ft: float) -> pd.Series:
        step_m = step_ft * METRES_PER_FT
        rounded = (values - step_m * (values / step_m).round()).abs() <= 0.51  # to a whole metre
        return rounded & (values % TRANSPONDER_STEP_FT != 0)

    # By chance, one value in 7 is on a step, and one in 150 on a level.
    distinct = altitude.drop_duplicates()
    stepped = len(distinct) >= 4 and on_steps(distinct, TRANSPONDER_STEP_FT).mean() > 0.8
    return stepped or on_steps(altitude, LEVEL_FT / 2).mean() > 0.3
