"""Actions change a clearance, and the clearance gives targets to fly."""

import enum
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool

from jaxatc.atc.rules.angles import arcsine_deg, shortest_turn_deg, sine
from jaxatc.atc.rules.geometry import Scalars, Vector
from jaxatc.atc.rules.motion import Body, Targets, turn_radius_nm
from jaxatc.atc.units import LEVEL_FT
from jaxatc.core.platforms import clipped, computed_once, greater, materialised
from jaxatc.core.types import Action

KINDS = ("lateral", "speed", "level")
NUM_CHOICES = 4  # of the largest kind; the others are padded with an illegal choice
NONE = 0  # the first choice of every kind keeps the last clearance

TURN_STEP_DEG = 15.0
MAX_TURN_DEG = 45.0
SPEED_NOTCH = 0.05  # of the planned speed
MAX_SPEED_NOTCHES = 2.0
# A turn is in full force this far from the waypoint, and gone this near.
FADE_START_NM, FADE_END_NM = 20.0, 6.0
REVERSAL_S = 60.0  # an instruction that undoes one this recent is a reversal


class Lateral(enum.IntEnum):
    LEFT = 1
    RIGHT = 2
    RESUME = 3


class Speed(enum.IntEnum):
    SLOWER = 1
    FASTER = 2


class Level(enum.IntEnum):
    UP = 1
    DOWN = 2


class Clearance(NamedTuple):
    turn_deg: Scalars  # to the right of the course to the next waypoint
    speed_notches: Scalars
    level_ft: Scalars


def legal_actions(
    clearance: Clearance, floor_ft: Scalars, ceiling_ft: Scalars, needs_detour: ArrayLike = False
) -> Bool[Array, "aircraft kinds choices"]:
    """An instruction is legal if it changes the clearance and stays within limits."""
    turn_deg, notches, level_ft = clearance
    always = jnp.ones(turn_deg.shape, bool)
    can_resume = (turn_deg != 0) | needs_detour
    lateral = [always, turn_deg > -MAX_TURN_DEG, turn_deg < MAX_TURN_DEG, can_resume]
    speed = [always, notches > -MAX_SPEED_NOTCHES, notches < MAX_SPEED_NOTCHES, ~always]
    level = [always, level_ft + LEVEL_FT <= ceiling_ft, level_ft - LEVEL_FT >= floor_ft, ~always]
    return jnp.stack(lateral + speed + level, axis=-1).reshape(*turn_deg.shape, len(KINDS), -1)


def amend(
    clearance: Clearance, action: Action, floor_ft: Scalars, ceiling_ft: Scalars
) -> Clearance:
    """Apply the instructions. An illegal one changes nothing."""
    lateral, speed, level = action[:, 0], action[:, 1], action[:, 2]
    turn_deg = clearance.turn_deg + TURN_STEP_DEG * _sense(lateral, Lateral.RIGHT, Lateral.LEFT)
    turn_deg = jnp.where(lateral == Lateral.RESUME, 0.0, turn_deg)
    notches = clearance.speed_notches + _sense(speed, Speed.FASTER, Speed.SLOWER)
    level_ft = clearance.level_ft + LEVEL_FT * _sense(level, Level.UP, Level.DOWN)
    leaves_band = jnp.where(level == Level.UP, level_ft > ceiling_ft, level_ft < floor_ft)
    return Clearance(
        turn_deg=clipped(turn_deg, -MAX_TURN_DEG, MAX_TURN_DEG),
        speed_notches=clipped(notches, -MAX_SPEED_NOTCHES, MAX_SPEED_NOTCHES),
        level_ft=jnp.where(leaves_band, clearance.level_ft, level_ft),
    )


def _sense(choice: Array, more: int, less: int) -> Scalars:
    return (choice == more).astype(jnp.float32) - (choice == less)


def remember(
    last_told_s: Clearance, before: Clearance, given: Clearance, step_s: float
) -> tuple[Clearance, Scalars]:
    """The new `Fleet.last_told_s`, and how many of the changes are reversals."""
    # All kinds in one array, since each kernel costs more than the arithmetic in it.
    sense = materialised(jnp.sign(jnp.stack(given) - jnp.stack(before)))
    left_s = computed_once(jnp.stack(last_told_s))
    fresh_s = greater(REVERSAL_S + 0.5 - step_s, 0.0)  # a whole minute later still counts
    told_s = jnp.where(sense == 0, left_s - clipped(left_s, -step_s, step_s), sense * fresh_s)
    turn, speed, level = jnp.where(sense * left_s < 0, jnp.float32(1), 0.0)
    return Clearance(*materialised(told_s)), materialised(turn + speed + level)


def back_to_plan(turn_deg: Scalars, notches: Scalars, exit_above_ft: Scalars) -> Action:
    """The instructions that bring a clearance one step nearer to the flight plan."""
    lateral = jnp.where(turn_deg != 0, Lateral.RESUME, NONE)
    speed = jnp.where(notches > 0, Speed.SLOWER, jnp.where(notches < 0, Speed.FASTER, NONE))
    level = jnp.where(exit_above_ft > 0, Level.UP, jnp.where(exit_above_ft < 0, Level.DOWN, NONE))
    return jnp.stack([lateral, speed, level], axis=-1).astype(jnp.int32)


def turn_in_force(waypoint_distance_nm: Scalars) -> Scalars:
    """The share of a cleared turn that is flown. It fades, so that every flight arrives."""
    return clipped((waypoint_distance_nm - FADE_END_NM) / (FADE_START_NM - FADE_END_NM), 0, 1)


def targets_of(
    clearance: Clearance,
    body: Body,
    waypoint_nm: Vector,
    planned_speed_kt: Scalars,
    wind_kt: Vector,
    corner_nm: Vector | None = None,
) -> Targets:
    """The course is to `corner_nm` if that is given, though a turn fades only near the waypoint."""
    to_waypoint_nm = waypoint_nm - body.position_nm
    distance_nm = to_waypoint_nm.length()
    to_aim_nm = to_waypoint_nm if corner_nm is None else corner_nm - body.position_nm
    track_deg = to_aim_nm.bearing_deg() + clearance.turn_deg * turn_in_force(distance_nm)
    crosswind = Vector.towards(track_deg).rightward(wind_kt) / body.speed_kt
    heading_deg = track_deg - arcsine_deg(crosswind)

    # Turning towards a point inside the turning circle would orbit it, so fly on until it is out.
    off_nose = jnp.abs(sine(to_waypoint_nm.bearing_deg() - body.heading_deg))
    inside_turn = distance_nm < 2 * turn_radius_nm(body.speed_kt) * off_nose
    if corner_nm is not None:
        inside_turn &= (corner_nm - waypoint_nm).length() == 0
    sharp = jnp.abs(shortest_turn_deg(heading_deg - body.heading_deg)) > MAX_TURN_DEG
    return Targets(
        heading_deg=jnp.where(inside_turn & sharp, body.heading_deg, heading_deg),
        speed_kt=planned_speed_kt * (1 + SPEED_NOTCH * clearance.speed_notches),
        altitude_ft=clearance.level_ft,
    )
