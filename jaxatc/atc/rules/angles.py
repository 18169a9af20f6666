"""Trigonometry in degrees, as series good to float32.

On a CPU, XLA calls the C library for each element of a sine or an arctangent. These vectorise.
"""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.atc.units import TINY
from jaxatc.core.platforms import clipped, computed_once, greater, lesser

Scalars = Float[Array, "..."]

SINC_TERMS = [(-1) ** n / math.factorial(2 * n + 1) for n in range(7)]
ARCTAN_TERMS = [(-1) ** n / (2 * n + 1) for n in range(8)]


def _even_series(terms: list[float], x: Scalars) -> Scalars:
    total = terms[-1] * x * x
    for term in terms[-2:0:-1]:
        total = (total + term) * (x * x)
    return total + terms[0]


def shortest_turn_deg(angle_deg: Scalars) -> Scalars:
    """The same angle in [-180, 180)."""
    return angle_deg - 360.0 * jnp.floor(angle_deg / 360.0 + 0.5)


def compass_deg(angle_deg: Scalars) -> Scalars:
    """The same angle from 0 to 360."""
    return angle_deg - 360.0 * jnp.floor(angle_deg / 360.0)


def chord_share(turn_deg: Scalars) -> Scalars:
    """The length of an arc's chord over its own, for a turn of up to 180 degrees."""
    return _even_series(SINC_TERMS, jnp.deg2rad(turn_deg / 2))


def sine(angle_deg: Scalars) -> Scalars:
    angle_deg = shortest_turn_deg(angle_deg)
    acute = jnp.deg2rad(clipped(angle_deg, -180 - angle_deg, 180 - angle_deg))
    # The barrier keeps XLA from repeating the series in every kernel that uses the result.
    return computed_once(acute * _even_series(SINC_TERMS, acute))


def bearing_deg(east: Scalars, north: Scalars) -> Scalars:
    """Clockwise from north, from -180 to 180."""
    across, along = jnp.abs(east), jnp.abs(north)
    # The tangent of half the angle to the nearest axis: at most 0.42, so the series is short.
    radius = jnp.sqrt(east * east + north * north)
    half = lesser(across, along) / greater(greater(across, along) + radius, TINY)
    angle_deg = jnp.rad2deg(2 * half * _even_series(ARCTAN_TERMS, half))
    angle_deg = jnp.where(across > along, 90 - angle_deg, angle_deg)
    angle_deg = jnp.where(north < 0, 180 - angle_deg, angle_deg)
    return computed_once(jnp.where(east < 0, -angle_deg, angle_deg))


def arcsine_deg(value: Scalars) -> Scalars:
    value = clipped(value, -1, 1)
    return bearing_deg(value, jnp.sqrt(1 - value * value))
