"""Great circles, and the flat plane that a scenario is flown on."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyproj
from jaxtyping import Float

from jaxatc.atc.units import METRES_PER_NM

Values = Float[np.ndarray, "..."]

EARTH_RADIUS_M = 6_371_000.0
SPHERE = pyproj.Geod(a=EARTH_RADIUS_M, f=0)


def _elementwise(function: Callable[..., tuple], *arrays: Any, **options: Any) -> list[Values]:
    """pyproj would take an array of one element for a number, and return numbers."""
    arrays = np.broadcast_arrays(*arrays)
    given = [array.item() if array.size == 1 else array for array in arrays]
    return [np.reshape(result, arrays[0].shape) for result in function(*given, **options)]


def signed_deg(angle_deg: Any) -> Any:
    """The same angle, from -180 up to 180."""
    return (angle_deg + 180) % 360 - 180


def course_and_distance(
    lat: Values, lon: Values, to_lat: Values, to_lon: Values
) -> tuple[Values, Values]:
    """The great circle's first course in degrees, and its length in NM."""
    course_deg, _, distance_m = _elementwise(SPHERE.inv, lon, lat, to_lon, to_lat)
    return course_deg % 360, distance_m / METRES_PER_NM


class Plane:
    """The azimuthal equidistant projection about the middle of some points."""

    def __init__(self, lat: Values, lon: Values) -> None:
        # The mean unit vector has no seam at the 180th meridian or at a pole.
        lat_rad, lon_rad = np.radians(lat), np.radians(lon)
        x = np.mean(np.cos(lat_rad) * np.cos(lon_rad))
        y = np.mean(np.cos(lat_rad) * np.sin(lon_rad))
        z = np.mean(np.sin(lat_rad))
        self.lat = np.degrees(np.arctan2(z, np.hypot(x, y)))
        self.lon = np.degrees(np.arctan2(y, x))
        self._project = pyproj.Proj(proj="aeqd", lat_0=self.lat, lon_0=self.lon, R=EARTH_RADIUS_M)

    def position_nm(self, lat: Values, lon: Values) -> Float[np.ndarray, "... 2"]:
        return np.stack(_elementwise(self._project, lon, lat), axis=-1) / METRES_PER_NM

    def lat_lon(self, position_nm: Float[np.ndarray, "... 2"]) -> tuple[Values, Values]:
        east_m, north_m = np.moveaxis(METRES_PER_NM * np.asarray(position_nm, float), -1, 0)
        lon, lat = _elementwise(self._project, east_m, north_m, inverse=True)
        return lat, lon

    def true_deg(self, position_nm: Float[np.ndarray, "... 2"], heading_deg: Values) -> Values:
        """The inverse of `heading_deg`."""
        angle = np.radians(np.asarray(heading_deg, float))
        ahead_nm = position_nm + np.stack([np.sin(angle), np.cos(angle)], axis=-1)
        return course_and_distance(*self.lat_lon(position_nm), *self.lat_lon(ahead_nm))[0]

    def heading_deg(self, lat: Values, lon: Values, true_deg: Values) -> Values:
        """A heading from the y axis, which points to true north only at the middle."""
        ahead_lon, ahead_lat, _ = _elementwise(SPHERE.fwd, lon, lat, true_deg, METRES_PER_NM)
        ahead_nm = self.position_nm(ahead_lat, ahead_lon) - self.position_nm(lat, lon)
        return np.degrees(np.arctan2(ahead_nm[..., 0], ahead_nm[..., 1])) % 360
