"""A point mass that follows continuous targets."""

import math
from typing import NamedTuple

import jax.numpy as jnp

from jaxatc.atc.rules.angles import chord_share, compass_deg, shortest_turn_deg
from jaxatc.atc.rules.geometry import Scalars, Vector
from jaxatc.atc.units import (
    ACCELERATION_KT_PER_S,
    BANK_DEG,
    CLIMB_FT_PER_S,
    GRAVITY_MPS2,
    MPS_PER_KT,
    SECONDS_PER_HOUR,
)
from jaxatc.core.platforms import clipped

# The longest time flown as one arc, and checked for separation as one straight line. An arc of
# this length strays under 0.1 NM from its chord.
MAX_PIECE_S = 15.0


class Body(NamedTuple):
    position_nm: Vector
    altitude_ft: Scalars
    heading_deg: Scalars
    speed_kt: Scalars  # true airspeed


class Targets(NamedTuple):
    heading_deg: Scalars
    speed_kt: Scalars
    altitude_ft: Scalars
    vertical_ft_per_s: Scalars | None = None  # of an aircraft with a type


def rate_ft_per_s(vertical_ft_per_s: Scalars | None) -> Scalars | float:
    return CLIMB_FT_PER_S if vertical_ft_per_s is None else vertical_ft_per_s


def turn_rate_rad_per_s(speed_kt: Scalars) -> Scalars:
    """omega = g tan(bank) / v."""
    return GRAVITY_MPS2 * math.tan(math.radians(BANK_DEG)) / (speed_kt * MPS_PER_KT)


def turn_radius_nm(speed_kt: Scalars) -> Scalars:
    return speed_kt / SECONDS_PER_HOUR / turn_rate_rad_per_s(speed_kt)


def approach(value: Scalars, target: Scalars, max_change: Scalars | float) -> Scalars:
    """Move towards `target`, and land on it exactly."""
    return clipped(target, value - max_change, value + max_change)


def ground_velocity_kt(heading_deg: Scalars, speed_kt: Scalars, wind_kt: Vector) -> Vector:
    return Vector.towards(heading_deg) * speed_kt + wind_kt


def count_pieces(duration_s: float) -> int:
    return math.ceil(duration_s / MAX_PIECE_S)


def fly(body: Body, targets: Targets, wind_kt: Vector, duration_s: float) -> Body:
    """Turn, accelerate and climb towards the targets for any length of time."""
    pieces = count_pieces(duration_s)
    for _ in range(pieces):
        body = _fly_piece(body, targets, wind_kt, duration_s / pieces)
    return body


def _fly_piece(body: Body, targets: Targets, wind_kt: Vector, duration_s: float) -> Body:
    """An arc until the heading is reached, then a straight line, both at the mean speed."""
    speed_kt = approach(body.speed_kt, targets.speed_kt, ACCELERATION_KT_PER_S * duration_s)
    gained_kt = speed_kt - body.speed_kt
    accelerating_s = jnp.abs(gained_kt) / ACCELERATION_KT_PER_S
    mean_speed_kt = speed_kt - 0.5 * gained_kt * accelerating_s / duration_s

    rate_deg_per_s = jnp.rad2deg(turn_rate_rad_per_s(mean_speed_kt))
    wanted_deg = shortest_turn_deg(targets.heading_deg - body.heading_deg)
    turned_deg = clipped(wanted_deg, -rate_deg_per_s * duration_s, rate_deg_per_s * duration_s)
    turning_s = jnp.abs(turned_deg) / rate_deg_per_s
    heading_deg = body.heading_deg + turned_deg

    chord = Vector.towards(body.heading_deg + turned_deg / 2) * chord_share(turned_deg)
    path_s = chord * turning_s + Vector.towards(heading_deg) * (duration_s - turning_s)
    moved_nm = (path_s * mean_speed_kt + wind_kt * duration_s) * (1 / SECONDS_PER_HOUR)
    climb_ft = rate_ft_per_s(targets.vertical_ft_per_s) * duration_s
    return Body(
        position_nm=body.position_nm + moved_nm,
        altitude_ft=approach(body.altitude_ft, targets.altitude_ft, climb_ft),
        heading_deg=compass_deg(heading_deg),
        speed_kt=speed_kt,
    )
