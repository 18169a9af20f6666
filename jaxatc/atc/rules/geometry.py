"""Plane vectors, and when two straight tracks come close."""

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, ArrayLike, Float

from jaxatc.atc.rules import angles
from jaxatc.atc.rules.angles import Scalars
from jaxatc.atc.units import SECONDS_PER_HOUR, TINY
from jaxatc.core.platforms import greater


class Vector(struct.PyTreeNode):
    """East and north as separate arrays: a trailing axis of 2 would defeat SIMD."""

    east: Scalars
    north: Scalars

    @classmethod
    def from_array(cls, array: Float[ArrayLike, "... 2"]) -> "Vector":
        array = jnp.asarray(array, jnp.float32)
        return cls(array[..., 0], array[..., 1])

    @classmethod
    def towards(cls, bearing_deg: Scalars) -> "Vector":
        """The unit vector at a bearing, clockwise from north."""
        return cls(angles.sine(bearing_deg), angles.sine(90 - bearing_deg))

    def to_array(self) -> Float[Array, "... 2"]:
        return jnp.stack([self.east, self.north], axis=-1)

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.east + other.east, self.north + other.north)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.east - other.east, self.north - other.north)

    def __mul__(self, factor: Scalars | float) -> "Vector":
        return Vector(self.east * factor, self.north * factor)

    def dot(self, other: "Vector") -> Scalars:
        return self.east * other.east + self.north * other.north

    def rightward(self, other: "Vector") -> Scalars:
        """The cross product, positive when `other` points to the right of this vector."""
        return self.north * other.east - self.east * other.north

    def length(self) -> Scalars:
        return jnp.sqrt(self.dot(self))

    def bearing_deg(self) -> Scalars:
        return angles.bearing_deg(self.east, self.north)


def time_to_closest_approach_s(offset_nm: Vector, velocity_kt: Vector) -> Scalars:
    """t = -(r . v) / |v|^2, for relative position r and relative velocity v."""
    # Aircraft in formation never get closer; the floor makes that t = 0, not NaN.
    speed_squared = greater(velocity_kt.dot(velocity_kt), TINY)
    return -SECONDS_PER_HOUR * offset_nm.dot(velocity_kt) / speed_squared


def offset_after(offset_nm: Vector, velocity_kt: Vector, time_s: Scalars | float) -> Vector:
    return offset_nm + velocity_kt * (time_s / SECONDS_PER_HOUR)


def horizontal_window_s(
    offset_nm: Vector, velocity_kt: Vector, radius_nm: ArrayLike
) -> tuple[Scalars, Scalars]:
    """Start and end of the time spent within `radius_nm`; equal if there is none."""
    closest_s = time_to_closest_approach_s(offset_nm, velocity_kt)
    miss_nm = offset_after(offset_nm, velocity_kt, closest_s)
    half_chord_squared = greater(radius_nm**2 - miss_nm.dot(miss_nm), 0.0)
    speed_squared = greater(velocity_kt.dot(velocity_kt), TINY)
    half_s = SECONDS_PER_HOUR * jnp.sqrt(half_chord_squared / speed_squared)
    return closest_s - half_s, closest_s + half_s


def vertical_window_s(
    offset_ft: Scalars, rate_ft_per_s: Scalars, height_ft: Scalars | float
) -> tuple[Scalars, Scalars]:
    """Start and end of the time spent within `height_ft`; not increasing if there is none."""
    level = rate_ft_per_s == 0
    per_rate = 1.0 / jnp.where(level, 1.0, rate_ft_per_s)
    crossing_s = jnp.where(level, 0.0, -offset_ft * per_rate)
    always_or_never = jnp.where(jnp.abs(offset_ft) < height_ft, jnp.inf, 0.0)
    half_s = jnp.where(level, always_or_never, height_ft * jnp.abs(per_rate))
    return crossing_s - half_s, crossing_s + half_s
