"""Streams that join at a fix, and must leave it in trail."""

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.atc.generators.drawing import Dice, crossing, in_entry_order
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.scenario import Scenario
from jaxatc.atc.units import SECONDS_PER_HOUR

MERGING = 12


def merging_streams(key: PRNGKeyArray, flights: int = MERGING) -> Scenario:
    """Two or three streams on one level, due at the fix in bunches, at 7.5 to 11 NM a flight."""
    dice = Dice(key, flights)
    streams, onward_deg = dice.integer(2, 3)[0], dice.uniform(0, 360)[0]
    index = jnp.arange(flights)
    stream = index % streams.astype(int)
    fan_deg = dice.uniform(20, 50)[0] * (2 * stream / (streams - 1) - 1) + dice.uniform(-10, 10)[0]
    before_nm = dice.uniform(55, 90)[stream]
    stream_kt = dice.uniform(250, 480)[0]
    speed_kt = stream_kt * dice.uniform(0.98, 1.02)
    # One of each stream is due at about the same time.
    bunch_nm = dice.uniform(7.5, 11)[0] * (index - stream)
    at_fix_h = (bunch_nm + dice.uniform(2, 6)[0] * dice.uniform(-1, 1)) / stream_kt
    zero = jnp.zeros(flights)
    scenario = crossing(
        dice,
        through_nm=Vector(zero, zero),
        heading_deg=onward_deg + fan_deg,
        before_nm=before_nm,
        after_nm=zero,
        speed_kt=speed_kt,
        level=zero,
        exit_level=zero,
        band=1,
    )
    exit_nm = Vector.towards(onward_deg + zero) * dice.uniform(25, 60)[0]
    return in_entry_order(
        scenario._replace(
            entry_time_s=SECONDS_PER_HOUR * (at_fix_h - before_nm / speed_kt),
            waypoints_nm=jnp.hstack([scenario.waypoints_nm, exit_nm.to_array()[:, None]]),
        )
    )
