"""Straight flights that cross: stages of 1, 2, 8 and 50 aircraft, and varied traffic."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.atc.generators.drawing import SPEEDS_KT, Dice, abeam_centre, crossing
from jaxatc.atc.rules.clearances import TURN_STEP_DEG
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.scenario import Scenario
from jaxatc.atc.units import CLIMB_FT_PER_S, LEVEL_FT, SECONDS_PER_HOUR
from jaxatc.core.types import select


def lone_flight(key: PRNGKeyArray) -> Scenario:
    """One aircraft, turned off its course and cleared away from its exit level."""
    dice = Dice(key, 1)
    heading_deg, half_nm = dice.uniform(0, 360), dice.uniform(30, 60)
    wrong_way = dice.sign()
    scenario = crossing(
        dice,
        through_nm=Vector(jnp.zeros(1), jnp.zeros(1)),
        heading_deg=heading_deg,
        before_nm=half_nm,
        after_nm=half_nm,
        speed_kt=dice.uniform(*SPEEDS_KT),
        level=2 + wrong_way * dice.integer(0, 1),
        exit_level=jnp.full(1, 2.0),
        band=5,
    )
    turn_deg = dice.sign() * dice.integer(1, 3) * TURN_STEP_DEG
    return scenario._replace(
        heading_deg=(heading_deg + turn_deg) % 360,
        cleared_turn_deg=turn_deg,
        cleared_level_ft=scenario.altitude_ft + wrong_way * LEVEL_FT,
    )


def pair_in_conflict(key: PRNGKeyArray) -> Scenario:
    """Two aircraft on one level that would meet, at any angle from overtaking to head-on."""
    dice = Dice(key, 2)
    second = jnp.arange(2.0)
    angle_deg = dice.uniform(-180, 180)[0]
    heading_deg = dice.uniform(0, 360)[0] + second * angle_deg
    # On nearly the same track, only a difference in speed can bring them together.
    overtaking_kt = SPEEDS_KT[0] + second * 90 + dice.uniform(0, 30)
    speed_kt = jnp.where(jnp.abs(angle_deg) < 25, overtaking_kt, dice.uniform(*SPEEDS_KT))
    velocity_kt = Vector.towards(heading_deg) * speed_kt
    closing_kt = Vector(jnp.diff(velocity_kt.east), jnp.diff(velocity_kt.north))
    # They start at least two minutes from a loss, so neither entry is held.
    earliest_h = 5 / closing_kt.length() + 120 / SECONDS_PER_HOUR
    meet_h = earliest_h + dice.uniform(0, 180)[0] / SECONDS_PER_HOUR
    level = jnp.full(2, dice.integer(0, 2)[0])
    return crossing(
        dice,
        through_nm=abeam_centre(closing_kt.bearing_deg(), second * dice.uniform(-4, 4)),
        heading_deg=heading_deg,
        before_nm=speed_kt * meet_h,
        after_nm=dice.uniform(35, 60),
        speed_kt=speed_kt,
        level=level,
        exit_level=level,
        band=3,
    )


def converging_eight(key: PRNGKeyArray) -> Scenario:
    """Eight aircraft that converge on one point, on two levels in a band of four."""
    dice = Dice(key, 8)
    heading_deg = dice.uniform(0, 360)[0] + 45 * jnp.arange(8) + dice.uniform(-15, 15)
    speed_kt = dice.uniform(*SPEEDS_KT)
    meet_s = dice.uniform(300, 480)[0] + dice.uniform(-30, 30)
    level = 1 + dice.integer(0, 1)
    return crossing(
        dice,
        through_nm=abeam_centre(heading_deg, dice.uniform(-4, 4)),
        heading_deg=heading_deg,
        before_nm=speed_kt * meet_s / SECONDS_PER_HOUR,
        after_nm=dice.uniform(35, 60),
        speed_kt=speed_kt,
        level=level,
        exit_level=jnp.where(dice.chance(0.25), 3 - level, level),
        band=4,
    )


def crossing_flows(key: PRNGKeyArray) -> Scenario:
    """Fifty aircraft that enter within five minutes, in flows on three levels in a band of five."""
    dice = Dice(key, 50)
    flows = dice.integer(4, 8)[0]
    flow = jnp.floor(dice.uniform(0, flows))
    heading_deg = dice.uniform(0, 360)[0] + (flow + dice.uniform(-0.3, 0.3)) * 360 / flows
    radius_nm = dice.uniform(75, 110)[0]
    level = dice.integer(0, 2)
    other_level = (level + dice.integer(1, 2)) % 3
    scenario = crossing(
        dice,
        through_nm=abeam_centre(heading_deg, radius_nm * dice.uniform(-0.4, 0.4)),
        heading_deg=heading_deg,
        before_nm=radius_nm * dice.uniform(0.9, 1.0),
        after_nm=radius_nm * dice.uniform(0.6, 1.0),
        speed_kt=dice.uniform(*SPEEDS_KT),
        level=1 + level,
        exit_level=1 + jnp.where(dice.chance(0.3), other_level, level),
        band=5,
    )
    entry_time_s = jnp.sort(dice.uniform(0, 300))
    return scenario._replace(entry_time_s=entry_time_s - entry_time_s[0])


def varied_traffic(key: PRNGKeyArray) -> Scenario:
    """Fifty aircraft in a sector of any size, height and density. Some episodes are stage 4."""
    dice = Dice(key, 50, draws=32)
    levels, spare_levels = dice.integer(2, 8)[0], dice.integer(0, 1)[0]
    crowding = 2 ** dice.uniform(-1.3, 0.7)[0]  # aircraft to a level and area, against stage 4
    radius_nm = jnp.clip(92 * jnp.sqrt(3 / (levels * crowding)), 45, 130)
    flows, spread = dice.integer(3, 12)[0], dice.uniform(0.15, 0.7)[0]
    flow = jnp.floor(dice.uniform(0, flows)) + dice.uniform(-0.7, 0.7) * spread
    heading_deg = dice.uniform(0, 360)[0] + flow * 360 / flows
    speed_kt = dice.uniform(380, 480)[0] + dice.uniform(15, 80)[0] * dice.uniform(-1, 1)
    speed_kt *= jnp.where(dice.chance(0.03), 0.7, 1.0)
    # As in a recording, some flights appear in the middle of the sector, and some end there.
    before_nm = radius_nm * jnp.minimum(dice.uniform(0.1, dice.uniform(1, 6)[0]), 1)
    after_nm = radius_nm * jnp.minimum(dice.uniform(0.1, 2), 1)

    level = jnp.floor(dice.uniform(0, levels))
    spare_s = SECONDS_PER_HOUR * (before_nm + after_nm) / speed_kt - 90
    reach = jnp.maximum(jnp.floor(spare_s * CLIMB_FT_PER_S / LEVEL_FT), 0)
    change = jnp.clip(jnp.floor(dice.uniform(0, levels)) - level, -reach, reach)
    change *= dice.chance(dice.uniform(0.05, 0.6)[0])
    scenario = crossing(
        dice,
        through_nm=abeam_centre(heading_deg, radius_nm * spread * dice.uniform(-1, 1)),
        heading_deg=heading_deg,
        before_nm=before_nm,
        after_nm=after_nm,
        speed_kt=speed_kt,
        level=spare_levels + level,
        exit_level=spare_levels + level + change,
        band=levels + 2 * spare_levels,
    )
    entry_time_s = jnp.sort(dice.uniform(0, dice.uniform(180, 720)[0]))
    scenario = scenario._replace(
        entry_time_s=entry_time_s - entry_time_s[0],
        altitude_ft=scenario.altitude_ft + jnp.where(change, 450, 40) * dice.uniform(-1, 1),
        heading_deg=(heading_deg + 30 * dice.uniform(-1, 1) ** 5) % 360,
    )
    return select(dice.chance(0.25)[0], crossing_flows(jax.random.fold_in(key, 1)), scenario)
