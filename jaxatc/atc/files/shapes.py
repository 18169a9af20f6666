"""Shapes on the globe. Their edges are straight in latitude and longitude, as in GeoJSON."""

import dataclasses

import numpy as np
import shapely
from jaxtyping import Bool, Float

from jaxatc.atc.files.globe import Values, signed_deg
from jaxatc.atc.files.traffic import Shape

LEVEL_WANDER_FT = 100.0  # a flight on the floor or ceiling reads a little either side of it


def lon_lat(shape: Shape) -> Float[np.ndarray, "corners 2"]:
    """The closed ring, with no jump at the 180th meridian."""
    lat, lon = np.array([*shape.ring, shape.ring[0]], float).T
    return np.column_stack([np.unwrap(lon, period=360), lat])


def flaw_of(shape: Shape) -> str | None:
    """Why it cannot be laid on a flat map."""
    if len(set(shape.ring)) < 3:
        return "it has fewer than three corners"
    ring = lon_lat(shape)
    if abs(ring[-1, 0] - ring[0, 0]) > 180:
        return "it goes round a pole"
    return "it encloses no area" if polygon_of(shape).is_empty else None


def polygon_of(shape: Shape, near_lon: float | None = None) -> shapely.Geometry:
    """Valid, in longitude and latitude, and within half a turn of `near_lon`."""
    ring = lon_lat(shape)
    if near_lon is not None:
        ring[:, 0] += 360 * np.round((near_lon - ring[0, 0]) / 360)
    return shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)


def holds(
    shape: Shape, lat: Values, lon: Values, alt_ft: Values, margin_deg: float = 0.0
) -> Bool[np.ndarray, "..."]:
    polygon = polygon_of(shape).buffer(margin_deg) if margin_deg else polygon_of(shape)
    west, _, east, _ = polygon.bounds
    lon = lon + 360 * np.round(((west + east) / 2 - lon) / 360)
    held = shapely.intersects_xy(polygon, lon, lat)
    if shape.floor_ft > 0:  # near the ground, a pressure altitude may be negative
        held &= alt_ft >= shape.floor_ft - LEVEL_WANDER_FT
    if shape.ceiling_ft is not None:
        held &= alt_ft <= shape.ceiling_ft + LEVEL_WANDER_FT
    return held


def swapped(shape: Shape) -> Shape | None:
    """What was meant if its file has latitude first, where that could be."""
    ring = tuple((signed_deg(lon), lat) for lat, lon in shape.ring)
    possible = all(abs(lat) <= 90 for lat, _ in ring)
    return dataclasses.replace(shape, ring=ring) if possible else None
