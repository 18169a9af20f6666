"""Shapes on the globe to a scenario's sector and areas on the plane."""

import itertools
import logging
from collections.abc import Sequence

import numpy as np
import shapely
from jaxtyping import Float

from jaxatc.atc.files.geojson import LON_FIRST
from jaxatc.atc.files.globe import Plane
from jaxatc.atc.files.shapes import lon_lat, swapped
from jaxatc.atc.files.traffic import Shape, listed
from jaxatc.atc.polygons import Area, areas_of, sector_of
from jaxatc.atc.scenario import Areas
from jaxatc.atc.units import SECONDS_PER_HOUR, WAYPOINT_REACH_NM
from jaxatc.core.errors import InputError

log = logging.getLogger(__name__)

Ring = Float[np.ndarray, "corners 2"]
Paths = Float[np.ndarray, "flights points 2"]

EDGE_ERROR_NM, MOST_HALVINGS = 0.1, 8
NEAR_NM = 100.0
# The plane tears at the antipode, where a small ring would seem to surround everything.
FAR_SIDE_NM = 9000.0


def placed_sector(shape: Shape, plane: Plane, path_nm: Paths) -> Ring:
    if _on_far_side(shape, plane):
        raise InputError(f"the sector {shape.name} is too far from the traffic for a flat map.")
    ring_nm = _ring_nm(shape, plane)
    ends = shapely.points(path_nm[:, [0, -1]])
    within = shapely.dwithin(shapely.Polygon(ring_nm), ends, WAYPOINT_REACH_NM).all(axis=1)
    if not within.all():
        log.warning(
            "%d of %d flights start or end outside the sector %s, and that time counts as outside.",
            *((~within).sum(), len(within), shape.name),
        )
    return np.asarray(sector_of(ring_nm, f"The sector {shape.name}", projected=True))


def placed_areas(
    shapes: Sequence[Shape], plane: Plane, path_nm: Paths, duration_s: float
) -> Areas | None:
    """Those that can come near a route within the duration."""
    if not shapes:
        return None
    routes = shapely.STRtree(shapely.linestrings(path_nm))

    def near(shape: Shape | None) -> Area | None:
        if shape is None or _on_far_side(shape, plane):
            return None
        ring_nm, velocity_kt = _ring_nm(shape, plane), _velocity_kt(shape, plane)
        swept = shapely.Polygon(ring_nm)
        if any(velocity_kt):
            last_nm = ring_nm + np.array(velocity_kt) * duration_s / SECONDS_PER_HOUR
            swept = shapely.multipoints(np.concatenate([ring_nm, last_nm])).convex_hull
        if not routes.query(swept, "dwithin", NEAR_NM).size:
            return None
        return Area(ring_nm, shape.floor_ft, shape.ceiling_ft, velocity_kt, shape.name)

    areas: list[Area] = []
    for file, group in itertools.groupby(shapes, lambda shape: shape.file):
        placed = [(shape, near(shape)) for shape in group]
        areas += (area for _, area in placed if area is not None)
        far = [shape for shape, area in placed if area is None]
        if len(far) == len(placed):
            hint = f" With latitude and longitude swapped, one does. {LON_FIRST}"
            log.warning(
                "%s: no area comes within %g NM of a route, so all are left out.%s",
                *(file, NEAR_NM, hint * any(near(swapped(s)) is not None for s in far)),
            )
        elif far:
            names = listed([shape.name for shape in far])
            log.info("%s: left out, as over %g NM from every route: %s.", file, NEAR_NM, names)
    return areas_of(areas, projected=True)


def _on_far_side(shape: Shape, plane: Plane) -> bool:
    return bool(np.linalg.norm(_project(lon_lat(shape), plane), axis=-1).max() > FAR_SIDE_NM)


def _project(ring_deg: Ring, plane: Plane) -> Ring:
    return plane.position_nm(ring_deg[:, 1], ring_deg[:, 0])


def _ring_nm(shape: Shape, plane: Plane) -> Ring:
    """An edge that bends on the plane is halved until it is straight enough."""
    ring_deg = lon_lat(shape)
    for _ in range(MOST_HALVINGS):
        ring_nm = _project(ring_deg, plane)
        chords = shapely.linestrings(np.stack([ring_nm[:-1], ring_nm[1:]], axis=1))
        # An edge across the equator bends both ways, and may be true at its middle.
        probes_deg = [
            ring_deg[:-1] + part * np.diff(ring_deg, axis=0) for part in (0.25, 0.5, 0.75)
        ]
        probes = shapely.points([_project(probe, plane) for probe in probes_deg])
        bent = np.flatnonzero(shapely.distance(chords, probes).max(axis=0) > EDGE_ERROR_NM)
        if not bent.size:
            break
        ring_deg = np.insert(ring_deg, bent + 1, probes_deg[1][bent], axis=0)
    return _project(ring_deg[:-1], plane)


def _velocity_kt(shape: Shape, plane: Plane) -> tuple[float, float]:
    """Turned as north is at the middle of the shape."""
    ring_deg, (east_kt, north_kt) = lon_lat(shape), shape.velocity_kt
    lon, lat = (ring_deg.min(axis=0) + ring_deg.max(axis=0)) / 2
    angle = np.radians(plane.heading_deg(lat, lon, np.degrees(np.arctan2(east_kt, north_kt))))
    speed_kt = np.hypot(east_kt, north_kt)
    return float(speed_kt * np.sin(angle)), float(speed_kt * np.cos(angle))
