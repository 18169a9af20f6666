"""Speeds by altitude, for flights that climb out or descend."""

import dataclasses

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxatc.atc.files import airspeed
from jaxatc.atc.files.glitches import possible
from jaxatc.atc.files.globe import course_and_distance
from jaxatc.atc.files.traffic import MIN_FLYING_KT, Flight
from jaxatc.atc.scenario import SCHEDULE_FT
from jaxatc.atc.units import LEVEL_FT, SECONDS_PER_HOUR

PerReport = Float[np.ndarray, " reports"]

LEAST_SPAN_FT = 10_000.0  # within this, one speed will do
WELL_ABOVE_FT, SUSTAINED_S = 2_000.0, 120.0
TAKE_OFF_KT, SPEEDING_UP = 250.0, 1.25
CRUISE_MACH = 0.78
BASELINE_S = 30.0  # to measure a speed through the jitter of positions
SMOOTHED_REPORTS = 5


def with_held_airspeed(flight: Flight, stated_ft: list[float]) -> Flight:
    """It keeps its calibrated airspeed, up to the usual Mach number or its own if that is more."""
    ends_ft = (flight.alt_ft, flight.exit_alt_ft)
    if not flight.path or np.ptp([*ends_ft, *stated_ft]) <= LEAST_SPAN_FT:
        return flight
    calibrated_kt = airspeed.calibrated_kt(flight.tas_kt, flight.alt_ft)
    mach = max(flight.tas_kt / airspeed.speed_of_sound_kt(flight.alt_ft), CRUISE_MACH)
    speeds_kt = [
        min(airspeed.true_kt(calibrated_kt, at_ft), mach * airspeed.speed_of_sound_kt(at_ft))
        for at_ft in SCHEDULE_FT
    ]
    return _scheduled(flight, np.array(speeds_kt), max([*ends_ft, *stated_ft]))


def with_recorded_speeds(flight: Flight, reports: pd.DataFrame) -> Flight:
    """From its own reports, in time order. Medians see through the wrong ones."""
    reports = reports[reports.alt_ft.notna()]
    time_s, alt_ft = reports.time_s.to_numpy(), _smoothed(reports.alt_ft.to_numpy())
    alt_ft[[0, -1]] = flight.alt_ft, flight.exit_alt_ft
    if len(time_s) < 2:
        return flight
    speed_kt = reports.speed_kt.to_numpy()
    if not (speed_kt >= MIN_FLYING_KT).all():
        speed_kt = np.where(speed_kt >= MIN_FLYING_KT, speed_kt, _measured_kt(reports))
    if not (known := speed_kt >= MIN_FLYING_KT).any():
        return flight
    seen = np.column_stack([alt_ft[known], _smoothed(speed_kt[known])])
    band = np.round(seen[:, 0] / SCHEDULE_FT[1])
    medians = np.array([np.median(seen[band == each], axis=0) for each in np.unique(band)])
    top_ft = _sustained_ft(time_s, alt_ft)
    scheduled = _scheduled(flight, np.interp(SCHEDULE_FT, *medians.T), top_ft)
    off_top_ft = np.abs(seen[:, 0] - top_ft)
    cruise_kt = float(np.median(seen[off_top_ft <= off_top_ft.min() + LEVEL_FT / 2, 1]))
    if flight.tas_kt <= TAKE_OFF_KT and (
        scheduled.cruise_alt_ft or cruise_kt >= SPEEDING_UP * flight.tas_kt
    ):
        return dataclasses.replace(scheduled, cruise_kt=cruise_kt)
    return scheduled if np.ptp(alt_ft) > LEAST_SPAN_FT else flight


def _scheduled(flight: Flight, speeds_kt: Float[np.ndarray, " altitudes"], top_ft: float) -> Flight:
    cruises = top_ft >= max(flight.alt_ft, flight.exit_alt_ft) + WELL_ABOVE_FT
    return dataclasses.replace(
        flight,
        schedule_kt=tuple(np.maximum(speeds_kt, MIN_FLYING_KT).tolist()),
        cruise_alt_ft=float(top_ft) if cruises else None,
    )


def _smoothed(values: PerReport) -> PerReport:
    """A running median. Its window shrinks towards the ends, so that a steady climb is kept."""
    smooth = values.astype(float)
    for half in range(1, min(SMOOTHED_REPORTS + 1, len(values) + 1) // 2):
        windows = np.lib.stride_tricks.sliding_window_view(values, 2 * half + 1)
        smooth[half:-half] = np.median(windows, axis=1)
    return smooth


def _measured_kt(reports: pd.DataFrame) -> PerReport:
    """NaN where the positions cannot be believed."""
    time_s, lat, lon = (reports[name].to_numpy() for name in ("time_s", "lat", "lon"))
    before = np.maximum(np.searchsorted(time_s, time_s - BASELINE_S / 2, "right") - 1, 0)
    after = np.minimum(np.searchsorted(time_s, time_s + BASELINE_S / 2), len(time_s) - 1)
    distance_nm = course_and_distance(lat[before], lon[before], lat[after], lon[after])[1]
    elapsed_s = time_s[after] - time_s[before]
    sound = (elapsed_s > 0) & possible("position", distance_nm, elapsed_s)
    return SECONDS_PER_HOUR * distance_nm / np.where(sound, elapsed_s, np.nan)


def _sustained_ft(time_s: PerReport, alt_ft: PerReport) -> float:
    """The highest altitude at or above which it spent `SUSTAINED_S`."""
    highest_first = np.argsort(-alt_ft)
    spent_s = np.cumsum(np.gradient(time_s)[highest_first])
    return float(alt_ft[highest_first[np.searchsorted(spent_s[:-1], SUSTAINED_S)]])
