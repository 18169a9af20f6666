"""Great circles, and the flat plane that a scenario is flown on."""

import numpy as np
import pyproj
from jaxtyping import Float

from jaxatc.envs.atc.units import METRES_PER_NM

Values = Float[np.ndarray, "..."]

EARTH_RADIUS_M = 6_371_000.0
SPHERE = pyproj.Geod(a=EARTH_RADIUS_M, f=0)


def course_and_distance(
    lat: Values, lon: Values, to_lat: Values, to_lon: Values
) -> tuple[Values, Values]:
    """The great circle's first course in degrees, and its length in NM."""
    lat, lon, to_lat, to_lon = np.broadcast_arrays(lat, lon, to_lat, to_lon)
    course_deg, _, distance_m = SPHERE.inv(lon, lat, to_lon, to_lat)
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
        return np.stack(self._project(lon, lat), axis=-1) / METRES_PER_NM

    def heading_deg(self, lat: Values, lon: Values, true_deg: Values) -> Values:
        """A heading from the y axis, which points to true north only at the middle."""
        ahead_lon, ahead_lat, _ = SPHERE.fwd(lon, lat, true_deg, np.full_like(lat, METRES_PER_NM))
        ahead_nm = self.position_nm(ahead_lat, ahead_lon) - self.position_nm(lat, lon)
        return np.degrees(np.arctan2(ahead_nm[..., 0], ahead_nm[..., 1])) % 360
