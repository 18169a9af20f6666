"""Which reports or entries lie in the time window, area, band and sector of the settings."""

import pandas as pd

from jaxatc.atc.files.config import TrafficConfig, moment_s
from jaxatc.atc.files.shapes import LEVEL_WANDER_FT, holds
from jaxatc.atc.files.traffic import Shape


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


def in_sector(points: pd.DataFrame, sector: Shape | None) -> pd.Series:
    if sector is None:
        return pd.Series(True, points.index)
    lat, lon, alt_ft = points[["lat", "lon", "alt_ft"]].to_numpy(float).T
    return pd.Series(holds(sector, lat, lon, alt_ft), points.index)
