"""What changes as a flight goes on: its schedule, its type's limits, its way round the areas."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxatc.atc.rules import detours
from jaxatc.atc.rules.fleet import Airspace, Fleet, Limits, PerAircraft, Schedule
from jaxatc.atc.rules.terrain import Hazards
from jaxatc.atc.scenario import SCHEDULE_FT
from jaxatc.atc.units import SECONDS_PER_HOUR

DESCENT_MARGIN_S = 120.0


def up_to_date(state: Airspace) -> Airspace:
    fleet = state.fleet
    if state.performance is not None and fleet.limits is not None:
        limits = Limits.of(state.performance, fleet.limits.kind, fleet.body.altitude_ft)
        limits = limits._replace(ceiling_ft=fleet.limits.ceiling_ft)
        body = fleet.body._replace(speed_kt=jnp.minimum(fleet.body.speed_kt, limits.fastest_kt))
        fleet = fleet._replace(limits=limits, body=body)
    if fleet.profile is not None:
        fleet = _on_schedule(fleet, fleet.profile)
    if state.obstacles is not None and fleet.detour is not None:
        blocking = blocking_areas(fleet, state.obstacles.hazards)
        detour = detours.aimed(fleet.detour, state.obstacles, fleet.body, fleet.route, blocking)
        fleet = fleet._replace(detour=detour)
    return state._replace(fleet=fleet)


def blocking_areas(fleet: Fleet, hazards: Hazards) -> Bool[Array, "rings aircraft"]:
    """Those at any height that a flight has yet to pass through."""
    last_ft = fleet.exit_level_ft if fleet.profile is None else fleet.profile.last_level_ft
    cleared_ft = fleet.clearance.level_ft
    return hazards.between(fleet.body.altitude_ft, cleared_ft, fleet.exit_level_ft, last_ft)


def with_areas(state: Airspace, hazards: Hazards, step_s: float) -> Airspace:
    """Plans the way round them for every flight of the schedule."""
    flights = state.schedule
    exit_nm = jax.tree.map(lambda leaf: leaf[:, -1], flights.route.waypoints_nm)
    corners = detours.corners_of(hazards, state.sector, flights.body.position_nm, exit_nm)
    obstacles = detours.Obstacles(hazards, corners, jnp.float32(0))
    due_s = step_s * jnp.where(flights.is_padding(), 0, flights.due_step)
    halfway_s = due_s + flights.time_to_go_s() / 2
    detour = detours.plan(obstacles, flights.route, blocking_areas(flights, hazards), halfway_s)
    return state._replace(obstacles=obstacles, schedule=flights._replace(detour=detour))


def _on_schedule(fleet: Fleet, profile: Schedule) -> Fleet:
    """The cruise level is wanted until there is just time to reach the last one."""

    def scheduled_kt(altitude_ft: PerAircraft) -> PerAircraft:
        return jax.vmap(jnp.interp, (0, None, 0))(altitude_ft, SCHEDULE_FT, profile.speed_kt)

    altitude_ft, last_ft = fleet.body.altitude_ft, profile.last_level_ft
    top_ft = jnp.maximum(altitude_ft, fleet.clearance.level_ft)
    needed_s = jnp.abs(top_ft - last_ft) / fleet.vertical_ft_per_s(last_ft) + DESCENT_MARGIN_S
    needed_nm = scheduled_kt((top_ft + last_ft) / 2) * needed_s / SECONDS_PER_HOUR
    return fleet._replace(
        planned_speed_kt=scheduled_kt(altitude_ft),
        exit_level_ft=jnp.where(
            fleet.distance_to_go_nm() < needed_nm, last_ft, fleet.exit_level_ft
        ),
    )
