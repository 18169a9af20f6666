"""Where aircraft would be under a clearance, along their routes, and how near two paths come."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing.situation import Ahead, Situation
from jaxatc.atc.rules.clearances import SPEED_NOTCH, turn_in_force
from jaxatc.atc.rules.fleet import vertical_ft_per_s
from jaxatc.atc.rules.geometry import Scalars, Vector
from jaxatc.atc.rules.motion import MAX_PIECE_S, approach, turn_radius_nm
from jaxatc.atc.rules.terrain import direction
from jaxatc.atc.units import ACCELERATION_KT_PER_S, SECONDS_PER_HOUR, TINY, WAYPOINT_REACH_NM
from jaxatc.core.platforms import clipped, computed_once, greater, lesser, materialised
from jaxatc.core.types import Tree, select, take

# A path is straight pieces of these lengths. A slow merge takes ten minutes' notice.
PIECES_S = np.array([15, 15, 20, 25, 35, 45, 60, 75, 90, 100, 130, 170], np.float32)
ENDS_S = PIECES_S.cumsum()
STARTS_S = ENDS_S - PIECES_S
TURNED_BY_S = 30.0  # pieces longer than this start after any cleared turn is over
# A conflict counts for half when it is this far off.
HALF_WEIGHT_S = 200.0
WEIGHTS = HALF_WEIGHT_S / (HALF_WEIGHT_S + STARTS_S)
# A flight is taken to be on its exit level this long before it leaves.
ON_LEVEL_EARLY_S = 20.0


class Path(NamedTuple):
    """Each leaf is [pieces, ..., aircraft]."""

    start_nm: Vector
    moved_nm: Vector
    flying: Scalars  # the share of the piece before the flight ends


class Heights(NamedTuple):
    start_ft: Float[Array, "pieces ... aircraft"]
    end_ft: Float[Array, "pieces ... aircraft"]


class _Pilot(NamedTuple):
    position_nm: Vector
    track: Vector  # a unit vector
    speed_kt: Scalars
    ahead: Ahead
    going_on: Scalars  # 1 or 0


def _unit(vector: Vector) -> Vector:
    return vector * jax.lax.rsqrt(greater(vector.dot(vector), TINY))


def _turned(unit: Vector, angle_rad: Scalars) -> Vector:
    """To the right, by up to 45 degrees."""
    squared = angle_rad**2
    sine, cosine = angle_rad * (1 - squared / 6), 1 - squared / 2 * (1 - squared / 12)
    return Vector(unit.east * cosine + unit.north * sine, unit.north * cosine - unit.east * sine)


def _turn_and_fly(
    track: Vector, wanted: Vector, radius_nm: Scalars, length_nm: Scalars
) -> tuple[Vector, Vector]:
    """The way made good, and the track after it. The turn may not be over by then."""
    track, wanted, radius_nm, length_nm = jax.tree.map(
        materialised, (track, wanted, radius_nm, length_nm)
    )
    chord = (wanted - track).length()
    turn_nm = greater(radius_nm * chord * (1 + chord**2 / 20), 1e-3)
    turning_nm = lesser(turn_nm, length_nm)
    after = jax.tree.map(materialised, _unit(track + (wanted - track) * (turning_nm / turn_nm)))
    arc_nm = turning_nm / 2 * (1 + (after - track).dot(after - track) / 11)
    moved_nm = (track + after) * arc_nm + after * (length_nm - turning_nm)
    return jax.tree.map(materialised, moved_nm), after


def paths(
    situation: Situation, turn_deg: Scalars, speed_notches: Scalars, config: AtcConfig
) -> Path:
    """If these clearances, each [options, aircraft], were given now and never changed."""
    body, shape = situation.body, turn_deg.shape
    target_kt = situation.planned_speed_kt * (1 + SPEED_NOTCH * speed_notches)
    if situation.limits is not None:
        target_kt = situation.limits.allowed_kt(target_kt, situation.planned_speed_kt)

    def flat(tree: Tree) -> Tree:
        """One long last axis, since a CPU does not vectorise short ones."""
        return jax.tree.map(lambda leaf: jnp.tile(leaf, (1,) * (leaf.ndim - 1) + (shape[0],)), tree)

    turn_rad, target_kt = computed_once((jnp.deg2rad(turn_deg).ravel(), target_kt.ravel()))

    def course(position_nm: Vector, ahead: Ahead) -> tuple[Vector, Vector, Scalars, Scalars]:
        """The track as cleared, that straight to the point, the turn in force, and the distance."""
        first = take(ahead, 0)
        straight, distance_nm = direction(first.point_nm - position_nm)
        further_nm = 0.0 if first.to_waypoint_nm is None else first.to_waypoint_nm
        turn = turn_rad * turn_in_force(distance_nm + further_nm)
        return computed_once((_turned(straight, turn), straight, turn, distance_nm))

    def fly(pilot: _Pilot, duration_s: Scalars) -> tuple[_Pilot, Path]:
        speed_kt = approach(pilot.speed_kt, target_kt, ACCELERATION_KT_PER_S * duration_s)
        ground_kt = (speed_kt + pilot.speed_kt) / 2 + pilot.track.dot(situation.wind_kt)
        length_nm = ground_kt * (duration_s / SECONDS_PER_HOUR)
        wanted, straight, turn, distance_nm = course(pilot.position_nm, pilot.ahead)
        is_exit = pilot.ahead.to_exit_nm[0] == 0
        # A flight ends only with its step, which may take it that much nearer to the exit.
        step_nm = speed_kt * (min(config.step_s, MAX_PIECE_S) / SECONDS_PER_HOUR)
        exit_nm = greater(config.arrival_radius_nm - step_nm, 0.0)
        left_nm = distance_nm - jnp.where(is_exit, exit_nm, WAYPOINT_REACH_NM)
        stretch = 1 + turn**2 / 6  # of a way on which the turn fades out
        before = computed_once(clipped(left_nm * stretch / length_nm, 0.0, 1.0))
        # A turn is off a course that swings as it is flown, so take it at the middle of the piece.
        middle, *_ = course(pilot.position_nm + wanted * (length_nm / 2), pilot.ahead)
        wanted = select(before < 1, straight, middle)
        # Only the first pieces turn onto a new clearance. Later ones follow a curve.
        track = select((duration_s > TURNED_BY_S) & (turn != 0), wanted, pilot.track)

        radius_nm, ahead = turn_radius_nm(speed_kt), pilot.ahead
        if len(ahead.to_exit_nm) == 1:
            moved_nm, track = _turn_and_fly(track, wanted, radius_nm, length_nm)
        else:
            passes = (before < 1) & ~is_exit
            first_nm = jnp.where(passes, before / stretch, 1.0) * length_nm
            moved_nm, track = _turn_and_fly(track, wanted, radius_nm, first_nm)
            later = jax.tree.map(lambda leaf: jnp.concatenate([leaf[1:], leaf[-1:]]), ahead)
            ahead = jax.tree.map(lambda *each: jnp.where(passes, *each), later, ahead)
            onward, *_ = course(pilot.position_nm + moved_nm, later)
            rest_nm = jnp.where(passes, 1 - before, 0.0) * length_nm
            more_nm, track = _turn_and_fly(track, onward, radius_nm, rest_nm)
            moved_nm += more_nm
        flying = pilot.going_on * jnp.where(is_exit, before, 1.0)
        going_on = jnp.where(flying < 1, 0.0, 1.0)
        after = _Pilot(pilot.position_nm + moved_nm, track, speed_kt, ahead, going_on)
        return after, Path(pilot.position_nm, moved_nm, flying)

    track = _unit(Vector.towards(body.heading_deg) * body.speed_kt + situation.wind_kt)
    start = _Pilot(body.position_nm, track, body.speed_kt, situation.ahead, 1 + 0 * body.speed_kt)
    _, path = jax.lax.scan(fly, flat(start), jnp.asarray(PIECES_S))
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *shape), path)


def heights(situation: Situation, level_ft: Float[Array, "options aircraft"]) -> Heights:
    """A flight holds its level for as long as it can still reach its exit level."""
    altitude_ft, exit_ft = situation.body.altitude_ft, situation.exit_level_ft
    times_s = np.append(np.float32(0), ENDS_S)[:, None, None]
    spare_s = greater(situation.time_to_go_s() - ON_LEVEL_EARLY_S - times_s, 0.0)
    rate = vertical_ft_per_s(situation.limits, level_ft, exit_ft)
    wanted_ft = approach(exit_ft, level_ft, rate * spare_s)
    rate = vertical_ft_per_s(situation.limits, altitude_ft, wanted_ft)
    flown_ft = approach(altitude_ft, wanted_ft, rate * times_s)
    return Heights(flown_ft[:-1], flown_ft[1:])


def miss_nm(own: Path, other: Path) -> Scalars:
    """The least distance in each piece, or a great one if either flight has ended."""
    offset_nm, closing_nm = other.start_nm - own.start_nm, other.moved_nm - own.moved_nm
    flying = lesser(own.flying, other.flying)
    share = -offset_nm.dot(closing_nm) / greater(closing_nm.dot(closing_nm), TINY)
    closest_nm = offset_nm + closing_nm * clipped(share, 0.0, flying)
    return jnp.where(flying > 0, closest_nm.length(), 1e3)


def on_one_level(own: Heights, other: Heights, weight: Scalars, height_ft: float) -> Scalars:
    """The weight of each piece in which they come within the vertical minimum, and else 0.

    Nothing that is said can part them in the first piece, so that counts only if they start apart.
    """
    first_ft, last_ft = other.start_ft - own.start_ft, other.end_ft - own.end_ft
    apart = (lesser(first_ft, last_ft) >= height_ft) | (greater(first_ft, last_ft) <= -height_ft)
    past_help = (weight == 1) & (jnp.abs(first_ft) < height_ft)
    return jnp.where(apart | past_help, 0.0, weight)


def depth(miss_nm: Scalars, radius_nm: float, margin: ArrayLike) -> Scalars:
    """0 at `margin` times the radius, 1 at the radius, and 2 for a collision."""
    share = miss_nm * (1 / radius_nm)
    return clipped((margin - share) * (1 / (margin - 1)), 0.0, 1.0) + greater(1 - share, 0.0)
