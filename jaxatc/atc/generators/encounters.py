"""Traffic on shared routes, and small encounters at any speed."""

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.atc.generators.drawing import Dice, abeam_centre, crossing, in_entry_order
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.scenario import Scenario
from jaxatc.atc.units import SECONDS_PER_HOUR


def airways(key: PRNGKeyArray, flights: int) -> Scenario:
    """Three to six airways that cross. Flights of one share its exit, at unequal speeds."""
    dice = Dice(key, flights, draws=24)
    count, levels = dice.integer(3, 6)[0], dice.integer(2, 5)[0]
    airway = jnp.floor(dice.uniform(0, count)).astype(int)
    axis_deg = dice.uniform(0, 360)[0] + (airway + dice.uniform(-0.3, 0.3)[airway]) * 180 / count
    reverse = dice.chance(0.5)[airway] ^ (dice.chance(0.5) & dice.chance(0.5)[0])
    half_nm, spare = dice.uniform(50, 110)[0], dice.integer(0, 1)[0]
    level = spare + jnp.floor(dice.uniform(0, levels))
    other_level = spare + jnp.floor(dice.uniform(0, levels))
    scenario = crossing(
        dice,
        through_nm=abeam_centre(axis_deg, dice.uniform(0, 30)[0] * dice.uniform(-1, 1)[airway]),
        heading_deg=axis_deg + 180 * reverse,
        before_nm=jnp.full(flights, half_nm),
        after_nm=jnp.full(flights, half_nm),
        speed_kt=450 + dice.uniform(10, 60)[0] * dice.uniform(-1, 1),
        level=level,
        exit_level=jnp.where(dice.chance(dice.uniform(-0.2, 0.4)[0]), other_level, level),
        band=levels + 2 * spare,
    )
    span_s = SECONDS_PER_HOUR * flights / (levels * dice.uniform(30, 70)[0])
    return in_entry_order(scenario._replace(entry_time_s=dice.uniform(0, span_s)))


def encounter(key: PRNGKeyArray, flights: int) -> Scenario:
    """Flights that meet at one point, in a circle or a fan, or that fly side by side or in trail.

    They are on the middle level of three. Some episodes are exactly symmetric.
    """
    dice = Dice(key, flights, draws=24)
    index, kind = jnp.arange(flights), dice.uniform(0, 1)[0]
    circle, abreast = kind < (0.25 if flights < 6 else 0.8), kind > 0.85
    jitter = jnp.maximum(dice.uniform(-0.7, 1)[0], 0)
    usual_kt = dice.uniform(120, 520)[0]
    speed_kt = usual_kt * (1 + 0.06 * jitter * dice.uniform(-1, 1))
    fan_deg = (4 + 170 * dice.uniform(0, 1)[0] ** 2) / (flights - 1)
    apart_deg = jnp.where(circle, 360 / flights, jnp.where(abreast, 0, fan_deg))
    heading_deg = dice.uniform(0, 360)[0] + apart_deg * (index + 0.2 * jitter * dice.uniform(-1, 1))
    # Far enough out to start well apart.
    spaced_nm = jnp.minimum(7.5 / jnp.deg2rad(jnp.maximum(apart_deg, 1)), 100)
    before_nm = jnp.maximum(usual_kt * dice.uniform(300, 650)[0] / SECONDS_PER_HOUR, spaced_nm)
    shares_exit = dice.chance(0.3)[0] & ~abreast & (flights < 6)
    in_trail = abreast & dice.chance(0.4)[0]
    gap_nm = abreast * index * dice.uniform(5.9, 10)[0]
    through_nm = abeam_centre(heading_deg, gap_nm * ~in_trail + 3 * jitter * dice.uniform(-1, 1))
    return crossing(
        dice,
        through_nm=through_nm * ~shares_exit + Vector.towards(heading_deg) * (gap_nm * in_trail),
        heading_deg=heading_deg,
        before_nm=before_nm * speed_kt / usual_kt,
        after_nm=jnp.full(flights, ~shares_exit * before_nm * dice.uniform(0.5, 1)[0]),
        speed_kt=speed_kt,
        level=jnp.ones(flights),
        exit_level=jnp.ones(flights),
        band=3,
    )
