"""The shortest way round the areas, by their corners.

A flight's distance to go from every corner is worked out once. At each step it then aims for the
corner that is best from where it is, so the way still holds after an avoiding turn. A mile inside
an area costs many outside it, which also gives a way to a flight that starts or ends in one.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.atc.rules.geometry import Scalars, Vector, offset_after
from jaxatc.atc.rules.motion import Body, turn_radius_nm
from jaxatc.atc.rules.route import Route
from jaxatc.atc.rules.terrain import (
    Crossing,
    Hazards,
    PerRing,
    Rings,
    contains,
    direction,
    first_least,
    fold,
    last_axis,
    over_edges,
    to_edges_nm,
)
from jaxatc.atc.units import SECONDS_PER_HOUR, WAYPOINT_REACH_NM
from jaxatc.core.errors import InputError
from jaxatc.core.platforms import computed_once, greater, materialised
from jaxatc.core.types import Tree, select, take

# Corners lie this far off an area, and a line should pass no nearer than the second.
MARGIN_NM, CLEARANCE_NM = 1.8, 1.2
DRIFT_S = 300.0  # both grow by what a moving area covers in this time
ROOM_TO_TURN_NM = 10.0  # a waypoint this little short of an area counts as in it
# Costs, in NM of flying.
COST_PER_NM_INSIDE, COST_PER_NM_TOO_NEAR = 20.0, 8.0
COST_OF_CORNER, COST_OUTSIDE_SECTOR, UNUSABLE = 0.05, 60.0, 1e5
MOST_CORNERS = 128  # of more, those nearest to the routes are used
MOST_ENTRIES = 20_000_000  # flights x waypoints x corners
NO_CORNER = -1


class Corners(NamedTuple):
    """Each leaf is [corners]."""

    position_nm: Vector  # at time 0
    velocity_kt: Vector
    cost_nm: Scalars  # of using it


class Obstacles(NamedTuple):
    """The areas and their corners at time 0, and the time that it is now."""

    hazards: Hazards
    corners: Corners
    time_s: Float[Array, ""]

    def hazards_now(self) -> Hazards:
        return self.hazards.after(self.time_s)

    def corners_now_nm(self) -> Vector:
        return offset_after(self.corners.position_nm, self.corners.velocity_kt, self.time_s)


class Detour(NamedTuple):
    """Every leaf has a leading axis over aircraft."""

    to_go_nm: Float[Array, "aircraft waypoints corners"]  # with its costs
    then: Int[Array, "aircraft waypoints corners"]  # the next corner on the way
    covered: Bool[Array, "aircraft waypoints"]  # it lies in an area, so the detour leaves it out
    corner: Int[Array, " aircraft"]  # the best from here
    aim_nm: Vector  # where that corner is
    cleared: Bool[Array, " aircraft"]  # to fly the detour, in place of the filed route

    def is_needed(self, route: Route) -> Bool[Array, " aircraft"]:
        """The filed route is blocked, and is still being flown."""
        return ~self.cleared & ((self.corner != NO_CORNER) | route.on_leg(self.covered))


def _drift_nm(hazards: Hazards) -> Float[Array, "rings 1"]:
    return last_axis(hazards.velocity_kt.length()) * (DRIFT_S / SECONDS_PER_HOUR)


def _flat(tree: Tree, shape: tuple[int, ...]) -> Tree:
    """One long axis, since a CPU does not vectorise short ones."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, shape).ravel(), tree)


def _trespass_nm(hazards: Hazards, start_nm: Vector, end_nm: Vector) -> PerRing:
    """What each area adds to the cost of each line, as [rings, *lines]."""
    shape = jnp.broadcast_shapes(start_nm.east.shape, end_nm.east.shape)
    unit, length_nm = direction(_flat(end_nm - start_nm, shape))
    length_nm, clearance_nm = computed_once((length_nm, CLEARANCE_NM + _drift_nm(hazards)))

    def cost_nm(met: Crossing) -> PerRing:
        passed = (met.corner_along > 0) & (met.corner_along < length_nm)
        too_near_nm = jnp.where(passed, greater(clearance_nm - jnp.abs(met.corner_right), 0.0), 0.0)
        return COST_PER_NM_INSIDE * met.inside(0.0, length_nm) + COST_PER_NM_TOO_NEAR * too_near_nm

    return over_edges(cost_nm, hazards.rings, _flat(start_nm, shape), unit).reshape(-1, *shape)


def corners_of(hazards: Hazards, sector: Rings | None, start_nm: Vector, end_nm: Vector) -> Corners:
    """A point off each outward corner. `start_nm` and `end_nm` are those of the flights."""
    leaving, edge_nm = direction(hazards.rings.end_nm - hazards.rings.start_nm)
    # The edge that leads to a corner is the last one before it that is no padding.
    index = jnp.arange(edge_nm.shape[1])
    last_real = jnp.roll(jax.lax.cummax(jnp.where(edge_nm > 0, index, 0), axis=1), 1, axis=1)
    arriving = jax.tree.map(lambda leaf: jnp.take_along_axis(leaf, last_real, 1), leaving)
    outward, _ = direction(arriving - leaving)
    sine_of_half = jnp.abs(leaving.rightward(outward))
    off_nm = (MARGIN_NM + 1.3 * _drift_nm(hazards)) / greater(sine_of_half, 0.5)
    usable = (edge_nm > 0) & (arriving.rightward(leaving) < -1e-3)
    position_nm = hazards.rings.start_nm + outward * off_nm
    found = position_nm, last_axis(hazards.velocity_kt), jnp.where(usable, COST_OF_CORNER, UNUSABLE)
    corners = Corners(*_flat(found, edge_nm.shape))
    if sector is not None:
        outside = ~contains(sector, corners.position_nm)[0]
        corners = corners._replace(cost_nm=corners.cost_nm + COST_OUTSIDE_SECTOR * outside)
    if edge_nm.size <= MOST_CORNERS:
        return corners
    by_nm = last_axis(corners.position_nm)
    longer_nm = (by_nm - start_nm).length() + (end_nm - by_nm).length()
    longer_nm -= (end_nm - start_nm).length()
    return take(corners, jnp.argsort(longer_nm.min(1) + corners.cost_nm)[:MOST_CORNERS])


def plan(
    obstacles: Obstacles,
    route: Route,
    blocking: Bool[Array, "rings aircraft"],
    halfway_s: Float[Array, " aircraft"],
) -> Detour:
    """Each flight's table. Its last legs meet the areas where they are at `halfway_s`."""
    hazards, corners, _ = obstacles
    flights, waypoints = route.beyond_nm.shape
    count = len(corners.cost_nm)
    if flights * waypoints * count > MOST_ENTRIES:
        raise InputError(
            f"{flights:,} flights x {waypoints:,} waypoints x {count} corners of areas is over "
            f"{MOST_ENTRIES:,}. Cut the traffic, or leave out some areas."
        )
    from_nm, to_nm = last_axis(corners.position_nm), corners.position_nm
    trespass_nm = _trespass_nm(hazards, from_nm, to_nm)
    apart_nm = (to_nm - from_nm).length() + corners.cost_nm + UNUSABLE * jnp.eye(count)

    def table(flight: tuple[Vector, Array, Array]) -> tuple[Array, Array, Array]:
        waypoints_nm, blocks, time_s = flight
        later, goal_nm = obstacles._replace(time_s=time_s), last_axis(waypoints_nm)
        now, corner_nm = later.hazards_now(), later.corners_now_nm()
        hop_nm = apart_nm + jnp.tensordot(blocks, trespass_nm, 1)
        straight_nm = (goal_nm - corner_nm).length()
        straight_nm += jnp.tensordot(blocks, _trespass_nm(now, corner_nm, goal_nm), 1)

        def relax(_: Array, to_go_nm: Array) -> Array:
            return jnp.minimum(to_go_nm, (hop_nm.T + to_go_nm[:, :, None]).min(1))

        # Enough hops to go halfway round the ring with the most corners, and round a few more.
        hops = hazards.rings.start_nm.east.shape[1] // 2 + 4
        to_go_nm = jax.lax.fori_loop(0, hops, relax, straight_nm)
        best = (hop_nm + to_go_nm[:, None]).argmin(-1)
        next_nm = jax.tree.map(lambda leaf: jnp.append(leaf[1:], leaf[-1]), waypoints_nm)
        onward, leg_nm = direction(next_nm - waypoints_nm)
        turning_nm = waypoints_nm + onward * jnp.minimum(leg_nm, ROOM_TO_TURN_NM)
        inside = contains(now.rings, waypoints_nm) | contains(now.rings, turning_nm)
        covered = blocks @ inside.astype(jnp.float32) > 0
        return to_go_nm, jnp.where(to_go_nm < straight_nm, best, NO_CORNER), covered

    each = route.waypoints_nm, blocking.T.astype(jnp.float32), halfway_s
    to_go_nm, then, covered = jax.lax.map(table, each, batch_size=max(64 // waypoints, 1))
    return Detour(
        to_go_nm=to_go_nm,
        then=then,
        covered=covered & (route.beyond_nm > 0),
        corner=jnp.full(flights, NO_CORNER),
        aim_nm=route.next_waypoint_nm(),
        cleared=jnp.zeros(flights, bool),
    )


def aimed(
    detour: Detour,
    obstacles: Obstacles,
    body: Body,
    route: Route,
    blocking: Bool[Array, "rings aircraft"],
) -> Detour:
    """With the best corner from here, or none if the waypoint itself is better."""
    corners, corner_nm, aircraft = obstacles.corners, obstacles.corners_now_nm(), len(body.speed_kt)

    def options(first: Array, rest: Array) -> Float[Array, "aircraft options"]:
        return jnp.column_stack([first, jnp.broadcast_to(rest, (aircraft, rest.shape[-1]))])

    here_nm = last_axis(body.position_nm)
    aim_nm = jax.tree.map(options, route.next_waypoint_nm(), corner_nm)
    unit, distance_nm = direction(aim_nm - here_nm)
    trespass_nm = _trespass_nm(obstacles.hazards_now(), here_nm, aim_nm)
    # About the distance that a turn adds. It keeps a flight from swapping sides.
    off_nose = 1 - unit.dot(last_axis(Vector.towards(body.heading_deg)))
    turning_nm = last_axis(turn_radius_nm(body.speed_kt)) * off_nose**2
    reached = jnp.where(distance_nm[:, 1:] < WAYPOINT_REACH_NM, UNUSABLE, 0.0)
    beyond_nm = options(
        jnp.zeros(aircraft), route.on_leg(detour.to_go_nm) + corners.cost_nm + reached
    )
    cost_nm = (
        distance_nm + turning_nm + beyond_nm + fold(jnp.add, last_axis(blocking) * trespass_nm)
    )
    leaving, outside_nm = _way_out(obstacles.hazards_now().rings, body, route, blocking)
    corner = first_least(materialised(cost_nm).at[:, 0].add(jnp.where(leaving, jnp.inf, 0.0)).T) - 1
    aim_nm = select(corner == NO_CORNER, route.next_waypoint_nm(), take(corner_nm, corner))
    return detour._replace(corner=corner, aim_nm=select(leaving, outside_nm, aim_nm))


def _way_out(
    rings: Rings, body: Body, route: Route, blocking: Bool[Array, "rings aircraft"]
) -> tuple[Bool[Array, " aircraft"], Vector]:
    """Who is in an area that it can leave by the nearest edge, and a point beyond that edge."""
    both_nm = jax.tree.map(jnp.append, body.position_nm, route.next_waypoint_nm())
    flight_inside, waypoint_inside = jnp.split(contains(rings, both_nm), 2, axis=1)
    within = blocking & flight_inside & ~waypoint_inside
    way_nm = computed_once(to_edges_nm(rings, body.position_nm))
    # An edge behind is further off by the turn.
    unit, distance_nm = direction(way_nm)
    nose, radius_nm, barred_nm = computed_once(
        (
            Vector.towards(body.heading_deg),
            turn_radius_nm(body.speed_kt),
            jnp.where(within[:, None], 0.0, jnp.inf),
        )
    )
    distance_nm += radius_nm * (1 - unit.dot(nose)) + barred_nm
    nearest = first_least(distance_nm.reshape(-1, len(body.speed_kt)))
    each = jnp.arange(len(nearest))
    edge_nm = jax.tree.map(lambda leaf: leaf.reshape(-1, len(each))[nearest, each], way_nm)
    beyond_nm = body.position_nm + edge_nm + direction(edge_nm)[0] * MARGIN_NM
    return within.any(0) & ~(blocking & contains(rings, beyond_nm)).any(0), beyond_nm
