"""The Modified Voltage Potential resolver (Eby 1994; Hoekstra et al. 2002), in the horizontal."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing.forecast import intent_under
from jaxatc.atc.rules import flight
from jaxatc.atc.rules.angles import shortest_turn_deg
from jaxatc.atc.rules.clearances import MAX_SPEED_NOTCHES, SPEED_NOTCH, Clearance, turn_in_force
from jaxatc.atc.rules.fleet import Airspace, Flags, PerAircraft
from jaxatc.atc.rules.geometry import Vector, offset_after, time_to_closest_approach_s
from jaxatc.atc.rules.motion import ground_velocity_kt
from jaxatc.atc.rules.pairs import PerPair, most_closed_nm, reduce_pairs
from jaxatc.atc.rules.separation import Intent, urgency
from jaxatc.atc.units import SECONDS_PER_HOUR, SEPARATION_FT, SEPARATION_NM, TINY
from jaxatc.core.platforms import materialised
from jaxatc.core.types import select

HEAD_ON_NM = 0.005  # a smaller miss has no side to speak of
LEAST_TURN_IN_FORCE = 0.01


class Mvp(NamedTuple):
    """The action that leaves every aircraft to the Modified Voltage Potential resolver.

    The baseline `mvp` gives it with these defaults, the best of `experiments/tune_mvp.py`.

    Attributes:
        lookahead_s: How far ahead conflicts are predicted.
        radius_nm: A predicted pass within this distance is a conflict. It shrinks with the minimum.
        margin: A conflict is resolved to this multiple of the radius.
        waits_to_climb: Whether a level change is put off until the next level is clear.

    Example:
        >>> import jax, jaxatc
        >>> def wary(key, step):
        ...     return jaxatc.envs.atc.Mvp(radius_nm=7.0)
        >>> env, key = jaxatc.make("atc-stage2"), jax.random.key(0)
        >>> state, step = jax.eval_shape(env.reset, key)
        >>> jax.eval_shape(env.step, state, wary(key, step))[1].reward.shape
        (2,)
    """

    lookahead_s: ArrayLike = 300.0
    radius_nm: ArrayLike = 5.5
    margin: ArrayLike = 1.3
    waits_to_climb: ArrayLike = True


class Survey(NamedTuple):
    avoidance_kt: Vector
    conflicts: PerAircraft
    blocking_route: PerAircraft
    blocking_level: PerAircraft


def avoidance_kt(offset_nm: Vector, velocity_kt: Vector, radius_nm: ArrayLike) -> Vector:
    """The change of own velocity that makes another's relative path a tangent to the circle."""
    closest_s = time_to_closest_approach_s(offset_nm, velocity_kt)
    miss = offset_after(offset_nm, velocity_kt, closest_s)
    distance_nm = jnp.maximum(offset_nm.length(), HEAD_ON_NM)
    to_the_right = Vector(offset_nm.north, -offset_nm.east) * (HEAD_ON_NM / distance_nm)
    miss = jax.tree.map(materialised, select(miss.length() < HEAD_ON_NM, to_the_right, miss))
    miss_nm = jnp.maximum(miss.length(), TINY)
    # cos(asin a - asin b): a path that only reaches the circle at the closest approach cuts it.
    a, b = radius_nm / distance_nm, miss_nm / distance_nm
    slant = jnp.sqrt(jnp.maximum((1 - a * a) * (1 - b * b), 0)) + a * b
    wanted_nm = radius_nm / jnp.where((a < 1) & (b < 1), slant, 1.0)
    hours = jnp.maximum(jnp.abs(closest_s), 1.0) / SECONDS_PER_HOUR
    return miss * materialised((miss_nm - wanted_nm) / (hours * miss_nm))


def survey(
    now: Intent, planned: Intent, airborne: Flags, mvp: Mvp, height_ft: float = SEPARATION_FT
) -> Survey:
    """Each aircraft takes the whole avoidance of each of its conflicts, and they add up."""

    def kernel(own: tuple[Intent, Intent], other: tuple[Intent, Intent], paired: PerPair) -> Survey:
        def meets(first: Intent, second: Intent) -> Float[Array, "other own"]:
            soon = urgency(first, second, mvp.radius_nm, mvp.lookahead_s, height_ft)
            return materialised(jnp.where(soon > 0, paired, 0.0))

        (flown, plan), (others, others_plan) = own, other
        conflict = meets(flown, others)
        away_kt = avoidance_kt(
            others.position_nm - flown.position_nm,
            others.velocity_kt - flown.velocity_kt,
            mvp.radius_nm * mvp.margin,
        )
        # The other may go back to its route at the same moment.
        resumed = flown._replace(velocity_kt=plan.velocity_kt)
        others_resumed = others._replace(velocity_kt=others_plan.velocity_kt)
        pairs = Survey(
            avoidance_kt=jax.tree.map(lambda part: jnp.where(conflict > 0, part, 0.0), away_kt),
            conflicts=conflict,
            blocking_route=meets(resumed, others) + meets(resumed, others_resumed),
            blocking_level=(1 - conflict) * meets(flown._replace(level_ft=plan.level_ft), others),
        )
        return jax.tree.map(lambda leaf: materialised(leaf).sum(0), pairs)

    closed_nm = (most_closed_nm(i.velocity_kt, airborne, mvp.lookahead_s) for i in (now, planned))
    reach_nm = mvp.radius_nm + jnp.maximum(*closed_nm)
    return reduce_pairs(kernel, (now, planned), now.position_nm, airborne, lambda _: reach_nm)


def instruct(state: Airspace, mvp: Mvp, config: AtcConfig) -> tuple[Clearance, PerAircraft, Flags]:
    """Avoid; hold the new track while the route is blocked; then resume it.

    Headings and speeds are continuous. Also returns how many instructions that takes, and who
    is sent round an area.
    """
    mvp = mvp._replace(radius_nm=mvp.radius_nm * (config.minimum_nm / SEPARATION_NM))
    fleet, body, wind_kt = state.fleet, state.fleet.body, state.wind_kt
    before, zero = fleet.clearance, jnp.zeros_like(body.speed_kt)
    plan = Clearance(zero, zero, flight.as_planned(state).level_ft)
    velocity_kt = ground_velocity_kt(body.heading_deg, body.speed_kt, wind_kt)
    now = intent_under(before, fleet, wind_kt)._replace(velocity_kt=velocity_kt)
    found = survey(
        now, intent_under(plan, fleet, wind_kt), state.airborne, mvp, config.los_height_ft
    )

    wanted_kt = velocity_kt + found.avoidance_kt
    to_waypoint_nm = fleet.route.next_waypoint_nm() - body.position_nm
    course_deg = (fleet.aim_nm() - body.position_nm).bearing_deg()
    off_course_deg = shortest_turn_deg(wanted_kt.bearing_deg() - course_deg)
    notches = ((wanted_kt - wind_kt).length() / fleet.planned_speed_kt - 1) / SPEED_NOTCH
    avoiding, was_off_route = found.conflicts > 0, before.turn_deg != 0
    off_route = avoiding | (was_off_route & (found.blocking_route > 0))
    waits = jnp.logical_and(mvp.waits_to_climb, found.blocking_level > 0)
    # A cleared turn fades near the waypoint, and MVP's heading must not.
    in_force = jnp.maximum(turn_in_force(to_waypoint_nm.length()), LEAST_TURN_IN_FORCE)
    given = Clearance(
        turn_deg=off_route * off_course_deg / in_force,
        speed_notches=off_route * jnp.clip(notches, -MAX_SPEED_NOTCHES, MAX_SPEED_NOTCHES),
        level_ft=jnp.where(waits, before.level_ft, plan.level_ft),
    )
    heading_and_speed = 2.0 * (avoiding | (was_off_route & ~off_route))
    detours = fleet.needs_detour() & ~off_route
    return given, heading_and_speed + detours + (given.level_ft != before.level_ft), detours
