"""The ground under a replay, on its plane: coasts, borders and a grid."""

import functools
from importlib import resources

import numpy as np
import shapely
from jaxtyping import Float, Int
from matplotlib.ticker import MaxNLocator

from jaxatc.atc.files.globe import Plane, course_and_distance, signed_deg

EARTH_FILE = resources.files(__package__) / "earth" / "lines.npz"
KINDS = ("coasts", "borders")
UNITS_PER_DEG = 100
LONGEST_EDGE_DEG = 0.5
MOST_RADIUS_NM = 4000.0  # further out, the plane is no map
DETAIL = 1 / 4000  # of the radius: finer bends are left out
GRID_LINES, GRID_POINTS = 16, 60

Line = Float[np.ndarray, "points 2"]


@functools.cache
def _earth_deg(kind: str) -> tuple[Line, Int[np.ndarray, " points"]]:
    """Longitudes and latitudes, and the line that each point is part of."""
    with EARTH_FILE.open("rb") as file, np.load(file) as stored:
        steps, counts = stored[f"{kind}_steps"], stored[f"{kind}_counts"]
    owners = np.repeat(np.arange(len(counts)), counts)
    lon, lat = steps.cumsum(axis=1) / UNITS_PER_DEG
    # An edge across the 180th meridian would otherwise go the long way round the world.
    lines = shapely.linestrings(np.unwrap(lon, period=360), lat, indices=owners)
    # A border along a parallel has no corner for hundreds of miles, and bends on the plane.
    lines = shapely.segmentize(lines[shapely.length(lines) > 0], LONGEST_EDGE_DEG)
    return shapely.get_coordinates(lines, return_index=True)


def outlines_nm(kind: str, plane: Plane, radius_nm: float) -> list[Line]:
    """The "coasts" or "borders" within a radius of the middle of the plane."""
    radius_nm = min(radius_nm, MOST_RADIUS_NM)
    points_deg, owners = _earth_deg(kind)
    lon, lat = signed_deg(points_deg[:, 0]), points_deg[:, 1]
    near = np.flatnonzero(course_and_distance(plane.lat, plane.lon, lat, lon)[1] < radius_nm)
    breaks = np.flatnonzero((np.diff(near) > 1) | (np.diff(owners[near]) != 0)) + 1
    runs_nm = np.split(plane.position_nm(lat[near], lon[near]), breaks)
    lines = (shapely.linestrings(run) for run in runs_nm if len(run) > 1)
    return [shapely.get_coordinates(line.simplify(DETAIL * radius_nm)) for line in lines]


def graticule_nm(plane: Plane, radius_nm: float) -> list[tuple[str, Line]]:
    """Parallels and meridians, each with its name."""
    across_nm = min(radius_nm, MOST_RADIUS_NM) * np.linspace(-1, 1, GRID_POINTS)
    lat, lon = plane.lat_lon(np.stack(np.meshgrid(across_nm, across_nm), axis=-1))
    lon = plane.lon + signed_deg(lon - plane.lon)  # without a seam at the 180th meridian
    lats, lons = (np.linspace(each.min(), each.max(), GRID_POINTS) for each in (lat, lon))
    parallels = [
        (f"{abs(deg):g}°{'NS'[int(deg < 0)]}", plane.position_nm(np.array(deg), lons))
        for deg in _round_values(lats[0], lats[-1])
    ]
    meridians = [
        (f"{abs(deg):g}°{'EW'[int(deg < 0)]}", plane.position_nm(lats, np.array(deg)))
        for deg in signed_deg(_round_values(lons[0], lons[-1]))
    ]
    return parallels + meridians


def square_grid_nm(radius_nm: float) -> list[tuple[str, Line]]:
    """For traffic that lies nowhere on the globe."""
    lines = [
        (f"{at_nm:g} NM", np.array([[at_nm, -radius_nm], [at_nm, radius_nm]]))
        for at_nm in _round_values(-radius_nm, radius_nm)
    ]
    return lines + [(name, line[:, ::-1]) for name, line in lines]


def _round_values(low: float, high: float) -> Float[np.ndarray, " values"]:
    values = np.asarray(MaxNLocator(GRID_LINES, steps=[1, 2, 5, 10]).tick_values(low, high))
    return values[(values >= low) & (values <= high)]
