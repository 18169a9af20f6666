"""How near the areas and the sector's edge are, along each track that could be cleared."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxatc.atc.rules.clearances import MAX_TURN_DEG, TURN_STEP_DEG, turn_in_force
from jaxatc.atc.rules.fleet import Airspace, PerAircraft
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.terrain import fold, ways_in_and_out_nm
from jaxatc.atc.units import LEVEL_FT, SECONDS_PER_HOUR
from jaxatc.core.platforms import clipped, computed_once, greater, lesser

TURNS_DEG = np.arange(-MAX_TURN_DEG, MAX_TURN_DEG + 1, TURN_STEP_DEG, dtype=np.float32)
AREA_FEATURES = (
    *("detour_needed", "on_detour", "in_area", "outside_sector", "wall_on_the_nose"),
    *("wall_if_kept", "wall_if_left", "wall_if_right", "wall_if_resumed"),
    *("wall_far_left", "wall_far_right", "wall_if_up", "wall_if_down"),
)
RANGE_S = 150.0
PAST_CORNER_NM = 2.0  # a track bends at its next point, so what lies beyond is not in its way


class Ranges(NamedTuple):
    """Nearness is 1 at a wall or inside an area, and 0 from `RANGE_S` away."""

    nearness: Float[Array, "tracks aircraft"]  # for each of `TURNS_DEG`, then on the nose
    if_up: Float[Array, "tracks aircraft"]  # of areas that only that climb would meet
    if_down: Float[Array, "tracks aircraft"]
    in_area: PerAircraft
    outside: PerAircraft


def ranges(state: Airspace) -> Ranges:
    fleet, body = state.fleet, state.fleet.body
    waypoint_nm = fleet.route.next_waypoint_nm()
    to_aim_nm = (waypoint_nm if fleet.detour is None else fleet.detour.aim_nm) - body.position_nm
    turns_deg = TURNS_DEG[:, None] * turn_in_force((waypoint_nm - body.position_nm).length())
    track_deg = jnp.vstack([to_aim_nm.bearing_deg() + turns_deg, body.heading_deg])
    origin_nm = jax.tree.map(lambda leaf: jnp.tile(leaf, len(track_deg)), body.position_nm)
    unit = Vector.towards(track_deg.ravel())
    range_nm = body.speed_kt * (RANGE_S / SECONDS_PER_HOUR)
    past_nm = 0.0 if fleet.detour is None else PAST_CORNER_NM * (fleet.detour.corner >= 0)

    def nearness(wall_nm: Array) -> Array:
        wall_nm = wall_nm.reshape(-1, *track_deg.shape)
        seen = wall_nm < lesser(to_aim_nm.length() + past_nm, range_nm)
        return jnp.where(seen, 1 - wall_nm / range_nm, 0.0)

    nothing, aircraft = jnp.zeros(track_deg.shape), len(range_nm)
    found = Ranges(nothing, nothing, nothing, nothing[0], nothing[0])
    if state.obstacles is not None:
        hazards = state.obstacles.hazards_now()
        way_in_nm, way_out_nm = ways_in_and_out_nm(hazards.rings, origin_nm, unit)
        inside = way_out_nm < way_in_nm
        near, level_ft = nearness(jnp.where(inside, 0.0, way_in_nm)), fleet.clearance.level_ft
        now, up, down = (
            hazards.between(body.altitude_ft, level_ft + change_ft)[:, None]
            for change_ft in (0, LEVEL_FT, -LEVEL_FT)
        )
        in_area = (inside[:, :aircraft] & hazards.between(body.altitude_ft)).any(0)
        near, weights = computed_once((near, [1.0 * x for x in (now, up & ~now, down & ~now)]))
        kept, if_up, if_down = (fold(greater, near * blocks) for blocks in weights)
        found = Ranges(kept, if_up, if_down, 1.0 * in_area, nothing[0])
    if state.sector is not None:
        way_in_nm, way_out_nm = ways_in_and_out_nm(state.sector, origin_nm, unit)
        inside = way_out_nm < way_in_nm
        # From outside, a track is the better the sooner it leads back in.
        back_in = 1 - nearness(way_in_nm)[0]
        edge = jnp.where(inside.reshape(track_deg.shape), nearness(way_out_nm)[0], back_in)
        outside = 1.0 - inside[0, :aircraft]
        found = found._replace(nearness=greater(found.nearness, edge), outside=outside)
    return found


def area_features(state: Airspace) -> dict[str, PerAircraft]:
    found, fleet = ranges(state), state.fleet
    turn_deg, detour = fleet.clearance.turn_deg, fleet.detour

    def under(turn_deg: PerAircraft, nearness: Array = found.nearness) -> PerAircraft:
        off_deg = clipped(turn_deg, -MAX_TURN_DEG, MAX_TURN_DEG) - TURNS_DEG[:, None]
        return (nearness[:-1] * (jnp.abs(off_deg) < TURN_STEP_DEG / 2)).sum(0)

    return {
        "detour_needed": 3.0 * fleet.needs_detour(),
        "on_detour": 0 * turn_deg + (0 if detour is None else detour.corner >= 0),
        "in_area": found.in_area,
        "outside_sector": found.outside,
        "wall_on_the_nose": 2 * found.nearness[-1],
        "wall_if_kept": 2 * under(turn_deg),
        "wall_if_left": 2 * under(turn_deg - TURN_STEP_DEG),
        "wall_if_right": 2 * under(turn_deg + TURN_STEP_DEG),
        "wall_if_resumed": 2 * found.nearness[len(TURNS_DEG) // 2],
        "wall_far_left": 2 * found.nearness[0],
        "wall_far_right": 2 * found.nearness[-2],
        "wall_if_up": 2 * under(turn_deg, found.if_up),
        "wall_if_down": 2 * under(turn_deg, found.if_down),
    }
