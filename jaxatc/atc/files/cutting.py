"""Which reports or entries lie in the time window, area and band that the settings ask for."""

import pandas as pd

from jaxatc.atc.files.config import TrafficConfig, moment_s

LEVEL_WANDER_FT = 100.0  # a flight on the floor or ceiling reads a little either side of it


def inside(points: pd.DataFrame, config: TrafficConfig, first_s: float) -> pd.Series:
    """`points` has `time_s`, `lat`, `lon` and `alt_ft`."""
    kept = pd.Series(True, points.index)
    if config.start is not None:
        kept &= points.time_s >= moment_s(config.start, first_s)
    if config.end is not None:
        kept &= points.time_s < moment_s(config.end, first_s)
    if config.area:
        south, west, north, east = config.area
        width_deg = east - west + 360 * (east < west)  # it may span the 180th meridian
        kept &= points.lat.between(south, north) & ((points.lon - west) % 360 <= width_deg)
    if (config.floor_ft, config.ceiling_ft) != (None, None):
        floor_ft, ceiling_ft = config.band_ft
        kept &= points.alt_ft.between(floor_ft - LEVEL_WANDER_FT, ceiling_ft + LEVEL_WANDER_FT)
    return kept
