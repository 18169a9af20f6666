"""Traffic on the globe to a scenario on the plane."""

import jax
import numpy as np
from jaxtyping import Float

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.globe import Plane, course_and_distance
from jaxatc.atc.files.traffic import Flight, Traffic
from jaxatc.atc.scenario import Scenario, length_nm, nearest_level_ft
from jaxatc.atc.units import CLIMB_FT_PER_S, LEVEL_FT, SECONDS_PER_HOUR, WAYPOINT_REACH_NM
from jaxatc.core.errors import InputError

PerFlight = Float[np.ndarray, " flights"]

MAX_RADIUS_NM = 1500.0  # where the projection stretches distances by 3%
MAX_DAYS = 31  # float32 times are still good to a quarter of a second
MAX_ROUTE_POINTS = 2_000_000
CLIMB_MARGIN_S = 45.0


def plane_of(traffic: Traffic) -> Plane:
    return Plane(*_paths(traffic.flown()))


def to_scenario(traffic: Traffic, config: TrafficConfig) -> Scenario:
    if not (flights := traffic.flown()):
        raise InputError("none of its aircraft can be flown. `jaxatc inspect` says why.")
    time_s, altitude_ft, true_deg, speed_kt, exit_ft = np.array(
        [(f.time_s, f.alt_ft, f.hdg_deg, f.tas_kt, f.exit_alt_ft) for f in flights], float
    ).T
    if time_s[-1] > MAX_DAYS * 24 * SECONDS_PER_HOUR * config.density:
        raise InputError(
            f"{flights[-1].callsign} would enter over {MAX_DAYS} days after the start. "
            "Set traffic.end, or raise traffic.density."
        )
    lat, lon = _paths(flights)
    plane = Plane(lat, lon)
    _refuse_wide_extent(flights, course_and_distance(plane.lat, plane.lon, lat, lon)[1].max(1))
    path_nm = plane.position_nm(lat, lon)

    flying_s = SECONDS_PER_HOUR * (length_nm(path_nm) - WAYPOINT_REACH_NM) / speed_kt
    entry_level_ft = _level_ft(altitude_ft)
    exit_level_ft = _reachable_level_ft(altitude_ft, _level_ft(exit_ft), flying_s)
    levels_ft = np.concatenate([entry_level_ft, exit_level_ft])
    scenario = Scenario(
        entry_time_s=time_s / config.density,
        position_nm=path_nm[:, 0],
        altitude_ft=altitude_ft,
        heading_deg=plane.heading_deg(lat[:, 0], lon[:, 0], true_deg),
        speed_kt=speed_kt,
        waypoints_nm=path_nm[:, 1:],
        exit_level_ft=exit_level_ft,
        cleared_turn_deg=np.zeros(len(flights)),
        cleared_level_ft=entry_level_ft,
        floor_ft=np.maximum(levels_ft.min() - LEVEL_FT, 0),
        ceiling_ft=levels_ft.max() + LEVEL_FT,
    )
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), scenario)


def _paths(flights: list[Flight]) -> Float[np.ndarray, "2 flights points"]:
    """Latitudes and longitudes of each entry and route, padded by repeating the exit."""
    longest = max(len(flight.path) for flight in flights)
    if longest * len(flights) > MAX_ROUTE_POINTS:
        raise InputError(
            f"{len(flights):,} flights x {longest} waypoints is over {MAX_ROUTE_POINTS:,}. "
            "Cut the file with traffic.start and traffic.end."
        )
    paths = [[(f.lat, f.lon), *f.path, *f.path[-1:] * (longest - len(f.path))] for f in flights]
    return np.moveaxis(np.array(paths, float), -1, 0)


def _refuse_wide_extent(flights: list[Flight], radius_nm: PerFlight) -> None:
    if radius_nm.max() > MAX_RADIUS_NM:
        raise InputError(
            f"The traffic is too wide for a flat map: {flights[radius_nm.argmax()].callsign} is "
            f"{radius_nm.max():,.0f} NM from its middle, and the limit is {MAX_RADIUS_NM:,.0f}. "
            "Cut it to a smaller region with traffic.area."
        )


def _level_ft(altitude_ft: PerFlight) -> PerFlight:
    return np.maximum(nearest_level_ft(altitude_ft), 0)


def _reachable_level_ft(
    altitude_ft: PerFlight, wanted_ft: PerFlight, flying_s: PerFlight
) -> PerFlight:
    """The level nearest to the wanted one. The entry level is always within reach."""
    reach_ft = CLIMB_FT_PER_S * np.maximum(flying_s - CLIMB_MARGIN_S, 0)
    lowest_ft = LEVEL_FT * np.ceil((altitude_ft - reach_ft) / LEVEL_FT)
    highest_ft = LEVEL_FT * np.floor((altitude_ft + reach_ft) / LEVEL_FT)
    entry_ft = _level_ft(altitude_ft)
    return np.clip(wanted_ft, np.minimum(lowest_ft, entry_ft), np.maximum(highest_ft, entry_ft))
