"""The traffic as a controller knows it: all that a forecast needs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from jaxatc.atc.rules.clearances import Clearance
from jaxatc.atc.rules.detours import NO_CORNER, Detour
from jaxatc.atc.rules.fleet import Airspace, Flags, Limits, PerAircraft
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.rules.route import Route
from jaxatc.atc.units import SECONDS_PER_HOUR
from jaxatc.core.types import select, take

POINTS_AHEAD = 4


class Ahead(NamedTuple):
    """The next points of the route in force. The last is repeated."""

    point_nm: Vector  # [points, aircraft]
    # From each point on, in a straight line to the next waypoint, and along the route to the exit.
    to_waypoint_nm: Float[Array, "points aircraft"] | None  # None where there are no areas
    to_exit_nm: Float[Array, "points aircraft"]


class Situation(NamedTuple):
    flight: Int[Array, " aircraft"]
    body: Body
    ahead: Ahead
    planned_speed_kt: PerAircraft
    exit_level_ft: PerAircraft
    clearance: Clearance
    last_told_s: Clearance
    limits: Limits | None
    uncontrolled: Flags | None
    wind_kt: Vector
    neighbours: Int[Array, "k aircraft"]  # slots

    @classmethod
    def of(cls, measured: Airspace, neighbours: Int[Array, "k aircraft"]) -> "Situation":
        shared: dict[str, Any] = {name: getattr(measured.fleet, name, None) for name in cls._fields}
        own: dict[str, Any] = {
            "ahead": _ahead(measured),
            "wind_kt": measured.wind_kt,
            "neighbours": neighbours,
        }
        return cls(**shared | own)

    def time_to_go_s(self) -> PerAircraft:
        first = take(self.ahead, 0)
        to_go_nm = (first.point_nm - self.body.position_nm).length() + first.to_exit_nm
        return SECONDS_PER_HOUR * to_go_nm / self.body.speed_kt


def _ahead(state: Airspace) -> Ahead:
    route, detour = state.fleet.route, state.fleet.detour
    if detour is None or state.obstacles is None:
        points = list(_as_filed(route))
    else:
        points = list(_round_corners(route, detour, state.obstacles.corners_now_nm()))
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *points)


def _onward(route: Route, legs: ArrayLike) -> Route:
    return route._replace(leg=jnp.minimum(route.leg + legs, route.beyond_nm.shape[1] - 1))


def _as_filed(route: Route) -> Iterator[Ahead]:
    for legs in range(min(route.beyond_nm.shape[1], POINTS_AHEAD)):
        later = _onward(route, legs)
        yield Ahead(later.next_waypoint_nm(), None, later.on_leg(later.beyond_nm))


def _round_corners(route: Route, detour: Detour, corners_nm: Vector) -> Iterator[Ahead]:
    corner = jnp.where(detour.cleared, detour.corner, NO_CORNER)
    for _ in range(POINTS_AHEAD):
        at_waypoint, waypoint_nm = corner == NO_CORNER, route.next_waypoint_nm()
        point_nm = select(at_waypoint, waypoint_nm, take(corners_nm, corner))
        to_waypoint_nm = (waypoint_nm - point_nm).length()
        yield Ahead(point_nm, to_waypoint_nm, to_waypoint_nm + route.on_leg(route.beyond_nm))
        then = jnp.take_along_axis(route.on_leg(detour.then), corner[:, None], 1)[:, 0]
        corner, route = jnp.where(at_waypoint, NO_CORNER, then), _onward(route, at_waypoint)
