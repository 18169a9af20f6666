"""Traffic as data. Generators and file readers both make a `Scenario`."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxatc.atc.flight_plans import one_number, scenario_arrays, type_arrays, uncontrolled_mask
from jaxatc.atc.polygons import Areas, sector_of, typed_in_areas
from jaxatc.atc.rules.performance import Performance
from jaxatc.atc.units import LEVEL_FT, SECONDS_PER_HOUR
from jaxatc.core.errors import InputError

Values = Array | np.ndarray


# A speed schedule has a value at each of these altitudes, and is straight in between.
SCHEDULE_FT = np.arange(0.0, 45_001, 2_500)
SHARED_FIELDS = ("floor_ft", "ceiling_ft", "sector_nm", "areas", "performance")  # by all flights


class Profile(NamedTuple):
    """The plans of flights that climb out or descend."""

    speed_kt: Float[Values, "flights altitudes"]  # the planned true airspeed at `SCHEDULE_FT`
    cruise_level_ft: Float[Values, " flights"]  # wanted until it is time to make for the exit level


class Scenario(NamedTuple):
    """Flights on a flat plane, x east and y north. Make one with `of`, `circle` or `crossing`."""

    entry_time_s: Float[Values, " flights"]  # infinite for padding, which never enters
    position_nm: Float[Values, "flights 2"]
    altitude_ft: Float[Values, " flights"]
    heading_deg: Float[Values, " flights"]
    speed_kt: Float[Values, " flights"]  # true airspeed, at entry and as planned
    waypoints_nm: Float[Values, "flights waypoints 2"]  # padded by repeating the exit point
    exit_level_ft: Float[Values, " flights"]
    # The clearance that a flight enters under: normally no turn, and the nearest level.
    cleared_turn_deg: Float[Values, " flights"]
    cleared_level_ft: Float[Values, " flights"]
    # The lowest and highest level that may be cleared.
    floor_ft: Float[Values, ""]
    ceiling_ft: Float[Values, ""]
    # What is None costs nothing.
    sector_nm: Float[Values, "corners 2"] | None = None  # a ring, like those of `Areas`
    areas: Areas | None = None
    uncontrolled: Bool[Values, " flights"] | None = None
    performance: Performance | None = None  # with a row for each type of aircraft
    type_index: Int[Values, " flights"] | None = None
    profile: Profile | None = None

    @classmethod
    def of(
        cls,
        start_nm: Any,
        route_nm: Any,
        speed_kt: Any = 450,
        level_ft: Any = 35_000,
        entry_s: Any = 0,
        exit_level_ft: Any = None,
        band_ft: Any = None,
        types: Any = None,
        sector: Any = None,
        avoid: Any = (),
        uncontrolled: Any = (),
    ) -> "Scenario":
        """Your own flights. Each enters heading for its first waypoint. It can be jitted.

        Args:
            start_nm: A row [x, y] for each flight.
            route_nm: For each flight a list of waypoints, the exit last. Lengths may differ.
            speed_kt: True airspeed. This and the next three take one value, or one for each.
            level_ft: The altitude at entry.
            entry_s: When each flight is due, in any order.
            exit_level_ft: The level to leave at. By default, that of entry.
            band_ft: The lowest and highest level that may be cleared. (x, x) holds all to one.
                By default, one level beyond those in use. No level under 1,000 ft is cleared.
            types: An ICAO type such as "A320" for all flights, or one for each. It needs
                `jaxatc[openap]`. By default, all aircraft are alike and burn no fuel.
            sector: The ring to stay inside, as a row [x, y] for each corner.
            avoid: An `Area` to keep out of, or a list of them.
            uncontrolled: The flights that take no instructions, as their indices from 0, or as
                True or False for each flight.

        Returns:
            The scenario, for `jaxatc.airspace`.

        Example:
            >>> import jaxatc
            >>> scenario = jaxatc.Scenario.of(
            ...     start_nm=[[-60, 0], [0, -60]], route_nm=[[[60, 0]], [[0, 0], [20, 60]]]
            ... )
            >>> scenario.heading_deg.tolist()
            [90.0, 0.0]
        """
        each = {"speed_kt": speed_kt, "level_ft": level_ft, "entry_s": entry_s}
        each["exit_level_ft"] = level_ft if exit_level_ft is None else exit_level_ft
        plans = scenario_arrays(start_nm, route_nm, band_ft, **each)
        return cls(
            **plans,
            **type_arrays(types, plans),
            sector_nm=None if sector is None else sector_of(sector),
            areas=typed_in_areas(avoid),
            uncontrolled=uncontrolled_mask(uncontrolled, len(plans["speed_kt"])),
        )

    @classmethod
    def circle(cls, aircraft: int = 8, radius_nm: Any = 60, **plans: Any) -> "Scenario":
        """Aircraft spaced evenly on a circle, each bound for the opposite side.

        Args:
            aircraft: How many.
            radius_nm: Of the circle.
            **plans: Any of the optional arguments of `of`.

        Example:
            >>> import jaxatc
            >>> jaxatc.Scenario.circle(4, band_ft=(35_000, 35_000)).heading_deg.round().tolist()
            [180.0, 270.0, 0.0, 90.0]
        """
        if isinstance(aircraft, bool) or not isinstance(aircraft, int | np.integer) or aircraft < 1:
            raise InputError(f"aircraft is {aircraft!r:.60}. Give a whole number of 1 or more.")
        return cls._through_centre(np.arange(aircraft) * 360 / aircraft + 180, radius_nm, plans)

    @classmethod
    def crossing(cls, angle_deg: Any = 90, radius_nm: Any = 60, **plans: Any) -> "Scenario":
        """Two aircraft whose tracks cross halfway, the first northbound.

        Args:
            angle_deg: Between their headings. 180 is head-on.
            radius_nm: From each start to the crossing.
            **plans: Any of the optional arguments of `of`.

        Example:
            >>> import jaxatc
            >>> jaxatc.Scenario.crossing(45).heading_deg.round().tolist()
            [0.0, 45.0]
        """
        return cls._through_centre(
            np.arange(2) * one_number("angle_deg", angle_deg), radius_nm, plans
        )

    @classmethod
    def _through_centre(cls, heading_deg: Any, radius_nm: Any, plans: Any) -> "Scenario":
        xp = heading_deg.__array_namespace__()
        turned = heading_deg % 360 * (np.pi / 180)
        exit_nm = one_number("radius_nm", radius_nm) * xp.stack(
            [xp.sin(turned), xp.cos(turned)], axis=-1
        )
        return cls.of(-exit_nm, exit_nm[:, None], **plans)


def nearest_level_ft(altitude_ft: Values) -> Values:
    return (altitude_ft / LEVEL_FT).round() * LEVEL_FT


def length_nm(path_nm: Float[np.ndarray, "flights points 2"]) -> Float[np.ndarray, " flights"]:
    return np.linalg.norm(np.diff(path_nm, axis=1), axis=-1).sum(1)


def peak_airborne(scenario: Scenario) -> int:
    """The most flights in the air at once, if each flies its plan. Delays can add to it."""
    path_nm = np.concatenate([scenario.position_nm[:, None], scenario.waypoints_nm], axis=1)
    entry_s = np.asarray(scenario.entry_time_s, float)
    exit_s = entry_s + SECONDS_PER_HOUR * length_nm(path_nm) / np.asarray(scenario.speed_kt)
    entered = np.searchsorted(np.sort(entry_s), entry_s, side="right")
    left = np.searchsorted(np.sort(exit_s), entry_s, side="left")
    return int((entered - left).max())


def rearranged(scenario: Scenario, flights: Any) -> Scenario:
    """The flights with these indices."""
    each = {k: v for k, v in scenario._asdict().items() if k not in SHARED_FIELDS}
    return scenario._replace(**jax.tree.map(lambda leaf: leaf[flights], each))
