"""An aircraft as a scenario's commands build it up, and the flight that it amounts to."""

import dataclasses
import math
from typing import NamedTuple

from jaxatc.atc.files.globe import SPHERE, signed_deg
from jaxatc.atc.files.schedules import with_held_airspeed
from jaxatc.atc.files.scn.navdata import Point
from jaxatc.atc.files.scn.syntax import Unreadable
from jaxatc.atc.files.traffic import MIN_FLYING_KT, Flight
from jaxatc.atc.rules.flight import WAYPOINT_REACH_NM
from jaxatc.atc.units import METRES_PER_NM, SECONDS_PER_HOUR, SEPARATION_NM

STRAIGHT_ON_S = 1200.0  # for an aircraft with neither a route nor a DEL
MAX_WAYPOINTS = 500


class Waypoint(NamedTuple):
    name: str
    point: Point
    line: int
    altitude_ft: float | None = None


@dataclasses.dataclass
class Aircraft:
    callsign: str
    line: int
    time_s: float
    point: Point
    alt_ft: float
    hdg_deg: float
    tas_kt: float
    typecode: str = ""
    selected_ft: float | None = None
    ever_selected_ft: list[float] = dataclasses.field(default_factory=list)
    origin: Point | None = None
    waypoints: list[Waypoint] = dataclasses.field(default_factory=list)
    destination: Point | None = None
    direct_to: Waypoint | None = None
    follows_route: bool = True
    deleted_s: float | None = None

    def index_of(self, name: str) -> int:
        for index, waypoint in enumerate(self.waypoints):
            if waypoint.name == name:
                return index
        raise Unreadable(f"{name[:20]!r} is no waypoint of {self.callsign}")

    def insert(self, index: int, waypoint: Waypoint) -> None:
        self.waypoints.insert(index, waypoint)
        self.follows_route = True  # in BlueSky, a change of route turns LNAV on again

    def last_point(self) -> Point:
        return self.waypoints[-1].point if self.waypoints else self.origin or self.point

    def exit_alt_ft(self) -> float:
        """The last altitude on its route, or else the last that ALT selected."""
        stated = [self.alt_ft, self.selected_ft, *(w.altitude_ft for w in self.waypoints)]
        return next(altitude for altitude in reversed(stated) if altitude is not None)

    def as_flight(self) -> Flight:
        points = [self.origin, *(w.point for w in self.waypoints), self.destination]
        route = tuple(point for point in points if point)
        state = (self.time_s, *self.point, self.alt_ft, self.hdg_deg, self.tas_kt)
        plan = (route, self.exit_alt_ft(), self._path())
        flight = Flight(self.callsign, *state, *plan, self.typecode)
        on_route_ft = [w.altitude_ft for w in self.waypoints if w.altitude_ft is not None]
        return with_held_airspeed(flight, self.ever_selected_ft + on_route_ft)

    def _path(self) -> tuple[Point, ...]:
        """What is left of the route to fly, as far as it gets before it is deleted."""
        first = self.waypoints.index(self.direct_to) if self.direct_to in self.waypoints else 0
        ahead = [w.point for w in self.waypoints[first:]] + [self.destination]
        legs = [point for point in ahead if point and self.follows_route]
        while legs and _leg(self.point, legs[0])[1] <= WAYPOINT_REACH_NM:
            del legs[0]
        lasts_s = math.inf if legs else STRAIGHT_ON_S
        lasts_s = lasts_s if self.deleted_s is None else self.deleted_s - self.time_s
        left_nm = self.tas_kt * lasts_s / SECONDS_PER_HOUR
        if self.tas_kt < MIN_FLYING_KT or left_nm <= WAYPOINT_REACH_NM:
            return ()
        path = [self.point]
        for point in legs:
            course_deg, leg_nm = _leg(path[-1], point)
            if leg_nm > left_nm:
                return (*path[1:], _ahead(path[-1], course_deg, left_nm))
            path.append(point)
            left_nm -= leg_nm
        return tuple(path[1:]) or (_ahead(self.point, self.hdg_deg, left_nm),)


def _leg(start: Point, end: Point) -> tuple[float, float]:
    course_deg, _, distance_m = SPHERE.inv(*start[::-1], *end[::-1])
    return course_deg, distance_m / METRES_PER_NM


def _ahead(start: Point, course_deg: float, distance_nm: float) -> Point:
    return SPHERE.fwd(*start[::-1], course_deg, distance_nm * METRES_PER_NM)[1::-1]


def nearest(points: list[Point], to: Point) -> Point | None:
    return min(points, key=lambda point: _leg(to, point)[1], default=None)


def start_of_intruder(
    target: Aircraft, hdg_deg: float, tas_kt: float, miss_nm: float, loss_in_s: float
) -> Point:
    """From where an aircraft passes `miss_nm` off the target, losing separation at that time."""

    def velocity_kt(heading_deg: float, speed_kt: float) -> complex:
        """North is the real axis, so that the argument is a bearing."""
        return speed_kt * 1j ** (heading_deg / 90)

    closing_kt = velocity_kt(target.hdg_deg, target.tas_kt) - velocity_kt(hdg_deg, tas_kt)
    if abs(closing_kt) < 1e-6:
        raise Unreadable("the two aircraft would never close")
    inside_nm = math.sqrt(max(SEPARATION_NM**2 - miss_nm**2, 0))
    along_nm = abs(closing_kt) * loss_in_s / SECONDS_PER_HOUR + inside_nm
    offset_nm = complex(along_nm, -miss_nm) * closing_kt / abs(closing_kt)
    lat, lon = target.point  # BlueSky lays this offset out flat, at 60 NM a degree
    lon += offset_nm.imag / max(60 * math.cos(math.radians(lat)), 0.01)
    if abs(lat + offset_nm.real / 60) > 90:
        raise Unreadable("it would start beyond the pole")
    return lat + offset_nm.real / 60, signed_deg(lon)
