"""What each type of aircraft can do and what it burns, as small tables."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxatc.atc.units import METRES_PER_FT, MPS_PER_KT

Values = Array | np.ndarray
Kind = Int[Array, " aircraft"]
Each = Float[Array, " aircraft"]

# Speed limits are tabled at these altitudes.
ALTITUDES_FT = np.arange(0.0, 60_001, 500)
# Fuel flow is tabled at these values of x / (THRUST_SCALE + |x|), where x is thrust over weight.
# That puts most of the points near idle, where the flow bends most.
THRUST_SCALE = 0.2
SQUASHED_THRUSTS = np.linspace(-0.4, 0.9, 160)
THRUSTS_PER_WEIGHT = THRUST_SCALE * SQUASHED_THRUSTS / (1 - np.abs(SQUASHED_THRUSTS))

# The standard atmosphere, as OpenAP and BlueSky have it.
TROPOPAUSE_FT = 11_000 / METRES_PER_FT
COOLING_PER_FT = 0.0065 * METRES_PER_FT / 288.15
DENSITY_POWER = 4.256848
SCALE_HEIGHT_FT = 6341.55 / METRES_PER_FT


class Performance(NamedTuple):
    """A row for each type. Methods take `kind`, each aircraft's row, and answer for each."""

    name_codes: Int[Values, "types 4"]  # the characters of the ICAO name, padded with 0
    ceiling_ft: Float[Values, " types"]
    # The second axis is descent, then climb. A rate holds in a band of altitude, the lowest first.
    band_edges_ft: Float[Values, "types 2 2"]
    rates_ft_per_s: Float[Values, "types 2 3"]
    slowest_kt: Float[Values, "types altitudes"]  # true airspeed
    fastest_kt: Float[Values, "types altitudes"]
    # Level drag over weight is parasite * e^2 + induced / e^2, at equivalent airspeed e.
    parasite_per_kt2: Float[Values, " types"]
    induced_kt2: Float[Values, " types"]
    flow_kg_per_s: Float[Values, "types thrusts"]

    def climb_ft_per_s(
        self, kind: Kind, altitude_ft: Each, climbing: Bool[Array, " aircraft"]
    ) -> Each:
        """The typical rate of climb, or of descent where not `climbing`. Both are positive."""
        way = jnp.asarray(climbing, jnp.int32)
        edges_ft = jnp.asarray(self.band_edges_ft)[kind, way]
        band = (jnp.asarray(altitude_ft)[..., None] >= edges_ft).sum(-1)
        return jnp.asarray(self.rates_ft_per_s)[kind, way, band]

    def speed_limits_kt(self, kind: Kind, altitude_ft: Each) -> tuple[Each, Each]:
        """The slowest and the fastest true airspeed."""
        return (
            _look_up(self.slowest_kt, kind, altitude_ft, ALTITUDES_FT),
            _look_up(self.fastest_kt, kind, altitude_ft, ALTITUDES_FT),
        )

    def fuel_kg_per_s(
        self, kind: Kind, altitude_ft: Each, speed_kt: Each, climb_ft_per_s: Each
    ) -> Each:
        """The flow at the thrust that holds this true airspeed and signed vertical speed.

        On a path at angle g, thrust / weight = parasite e^2 + induced cos^2 g / e^2 + sin g.
        """
        speed_kt = jnp.maximum(speed_kt, 1.0)  # an empty slot may stand still
        climb_kt = climb_ft_per_s * (METRES_PER_FT / MPS_PER_KT)
        sine = climb_kt / jnp.sqrt(speed_kt**2 + climb_kt**2)
        equivalent_kt2 = _density_ratio(altitude_ft) * speed_kt**2
        parasite = jnp.asarray(self.parasite_per_kt2)[kind] * equivalent_kt2
        induced = jnp.asarray(self.induced_kt2)[kind] * (1 - sine**2) / equivalent_kt2
        thrust = parasite + induced + sine
        squashed = thrust / (THRUST_SCALE + jnp.abs(thrust))
        return _look_up(self.flow_kg_per_s, kind, squashed, SQUASHED_THRUSTS)


def _density_ratio(altitude_ft: Each) -> Each:
    below_ft = jnp.minimum(altitude_ft, TROPOPAUSE_FT)
    cooled = DENSITY_POWER * jnp.log(1 - COOLING_PER_FT * below_ft)
    return jnp.exp(cooled - (altitude_ft - below_ft) / SCALE_HEIGHT_FT)


def _look_up(
    table: Float[Values, "types points"], kind: Kind, at: Each, grid: Float[np.ndarray, " points"]
) -> Each:
    """Straight between the points of an even grid, and level beyond its ends."""
    place = jnp.clip((at - float(grid[0])) / float(grid[1] - grid[0]), 0, len(grid) - 1)
    below = jnp.minimum(place.astype(jnp.int32), len(grid) - 2)
    table = jnp.asarray(table)
    low, high = table[kind, below], table[kind, below + 1]
    return low + (place - below) * (high - low)
