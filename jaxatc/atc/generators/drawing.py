"""What the generators share: random draws, and straight flights."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.scenario import Scenario, rearranged
from jaxatc.atc.units import LEVEL_FT

PerFlight = Float[Array, " flights"]

SPEEDS_KT = (380.0, 500.0)
FLOOR_LEVELS = (29, 36)


class Dice:
    """Hands out draws for one scenario, each from numbers that no other draw has used."""

    def __init__(self, key: PRNGKeyArray, flights: int, draws: int = 20) -> None:
        # One call to the generator compiles several times faster than one for each draw.
        self._rows: Iterator[PerFlight] = iter(jax.random.uniform(key, (draws, flights)))

    def uniform(self, low: Array | float, high: Array | float) -> PerFlight:
        return low + (high - low) * next(self._rows)

    def integer(self, low: int, high: int) -> PerFlight:
        """A whole number from `low` to `high`, both included."""
        return jnp.minimum(jnp.floor(self.uniform(low, high + 1)), high)

    def sign(self) -> PerFlight:
        return 2 * self.integer(0, 1) - 1

    def chance(self, probability: Array | float) -> Array:
        return self.uniform(0, 1) < probability


def crossing(
    dice: Dice,
    *,
    through_nm: Vector,
    heading_deg: PerFlight,
    before_nm: PerFlight,
    after_nm: PerFlight,
    speed_kt: PerFlight,
    level: PerFlight,
    exit_level: PerFlight,
    band: Array | int,
) -> Scenario:
    """Straight flights through given points, all entering at once. Levels count from the floor."""
    floor_ft = LEVEL_FT * dice.integer(*FLOOR_LEVELS)[0]
    along = Vector.towards(heading_deg)
    return Scenario(
        entry_time_s=jnp.zeros_like(speed_kt),
        position_nm=(through_nm - along * before_nm).to_array(),
        altitude_ft=floor_ft + LEVEL_FT * level,
        heading_deg=heading_deg % 360,
        speed_kt=speed_kt,
        waypoints_nm=(through_nm + along * after_nm).to_array()[:, None],
        exit_level_ft=floor_ft + LEVEL_FT * exit_level,
        cleared_turn_deg=jnp.zeros_like(speed_kt),
        cleared_level_ft=floor_ft + LEVEL_FT * level,
        floor_ft=floor_ft,
        ceiling_ft=floor_ft + LEVEL_FT * (band - 1),
    )


def in_entry_order(scenario: Scenario) -> Scenario:
    """The first flight enters at time 0."""
    scenario = rearranged(scenario, jnp.argsort(scenario.entry_time_s))
    return scenario._replace(entry_time_s=scenario.entry_time_s - scenario.entry_time_s[0])


def abeam_centre(heading_deg: PerFlight, distance_nm: PerFlight) -> Vector:
    return Vector.towards(heading_deg + 90) * distance_nm
