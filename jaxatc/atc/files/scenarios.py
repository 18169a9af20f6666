"""Traffic on the globe to a scenario on the plane."""

import contextlib
import functools
import logging
from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxatc.atc import aircraft_types
from jaxatc.atc.files import levels
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.globe import Plane, course_and_distance
from jaxatc.atc.files.levels import LOWEST_LEVEL_FT, Abilities, PerFlight
from jaxatc.atc.files.placing import placed_areas, placed_sector
from jaxatc.atc.files.traffic import Flight, Traffic
from jaxatc.atc.rules.performance import Performance
from jaxatc.atc.scenario import SCHEDULE_FT, Profile, Scenario, length_nm
from jaxatc.atc.units import LEVEL_FT, SECONDS_PER_HOUR, WAYPOINT_REACH_NM
from jaxatc.core.errors import InputError

log = logging.getLogger(__name__)

MAX_RADIUS_NM = 1500.0  # where the projection stretches distances by 3%
MAX_DAYS = 31  # float32 times are still good to a quarter of a second
MAX_ROUTE_POINTS = 2_000_000
SPARE_S = 600.0  # a flight may last twice as long as planned, and this


def plane_of(traffic: Traffic) -> Plane:
    return Plane(*_paths(traffic.flown()))


def to_scenario(traffic: Traffic, config: TrafficConfig) -> Scenario:
    if not (flights := traffic.flown()):
        raise InputError(f"none of its aircraft can be flown ({traffic.cause}).")
    time_s, altitude_ft, true_deg, speed_kt = np.array(
        [(f.time_s, f.alt_ft, f.hdg_deg, f.tas_kt) for f in flights], float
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
    route_nm, entry_time_s = length_nm(path_nm), time_s / config.density

    performance, type_index = _types(flights) if config.types else (None, None)
    schedules = [f.schedule_kt if config.schedules else () for f in flights]
    schedule_kt = np.repeat(speed_kt[:, None], len(SCHEDULE_FT), axis=1)
    for index in np.flatnonzero(list(map(bool, schedules))):
        schedule_kt[index] = schedules[index]
    abilities = Abilities(schedule_kt, performance, type_index)
    entry_level_ft = levels.level_ft(altitude_ft)
    exit_level_ft = levels.exit_levels_ft(flights, abilities, route_nm - WAYPOINT_REACH_NM)
    profile, levels_ft = None, np.array([entry_level_ft, exit_level_ft])
    if any(schedules):
        profile = Profile(schedule_kt, levels.cruise_levels_ft(flights, abilities, exit_level_ft))
        levels_ft = np.append(levels_ft, profile.cruise_level_ft)

    layout = traffic.layout
    duration_s = (entry_time_s + 2 * SECONDS_PER_HOUR * route_nm / speed_kt).max() + SPARE_S
    with _offering_no_shapes(drawn=not config.sector):
        sector_nm = placed_sector(layout.sector, plane, path_nm) if layout.sector else None
    with _offering_no_shapes(drawn=any(area.file not in config.avoid for area in layout.areas)):
        areas = placed_areas(layout.areas, plane, path_nm, duration_s)
    uncontrolled = np.array([f.callsign.upper() in config.uncontrolled for f in flights])
    scenario = Scenario(
        entry_time_s=entry_time_s,
        position_nm=path_nm[:, 0],
        altitude_ft=altitude_ft,
        heading_deg=plane.heading_deg(lat[:, 0], lon[:, 0], true_deg),
        speed_kt=speed_kt,
        waypoints_nm=path_nm[:, 1:],
        exit_level_ft=exit_level_ft,
        cleared_turn_deg=np.zeros(len(flights)),
        cleared_level_ft=entry_level_ft,
        floor_ft=np.maximum(levels_ft.min() - LEVEL_FT, LOWEST_LEVEL_FT),
        ceiling_ft=levels_ft.max() + LEVEL_FT,
        sector_nm=sector_nm,
        areas=areas,
        profile=profile,
    )
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), scenario)._replace(
        uncontrolled=uncontrolled if uncontrolled.any() else None,
        performance=performance,
        type_index=type_index,
    )


@contextlib.contextmanager
def _offering_no_shapes(drawn: bool) -> Iterator[None]:
    """What a .scn draws may be only for show, and its aircraft can be flown without it."""
    try:
        yield
    except InputError as error:
        advice = " Or set traffic.shapes=false to leave out what the file draws."
        raise InputError(f"{error}{advice * drawn}") from None


def _types(flights: list[Flight]) -> tuple[Performance | None, Int[np.ndarray, " flights"] | None]:
    if any(names := [flight.typecode for flight in flights]):
        if aircraft_types.is_installed():
            return aircraft_types.performance_of(names)
        _warn_of_no_openap()
    return None, None


@functools.cache
def _warn_of_no_openap() -> None:
    log.warning(
        "OpenAP is not installed, so every type flies as the generic aircraft. "
        "Run `pip install 'jaxatc[openap]'`, or set traffic.types=false."
    )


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
