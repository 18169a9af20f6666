"""Losses of separation: those that have happened, and those that are coming."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxatc.atc.rules.geometry import (
    Scalars,
    Vector,
    horizontal_window_s,
    offset_after,
    time_to_closest_approach_s,
    vertical_window_s,
)
from jaxatc.atc.rules.motion import Body, approach, rate_ft_per_s
from jaxatc.atc.rules.near_pairs import sum_near_pairs
from jaxatc.atc.rules.pairs import PerPair, as_other, as_own, most_closed_nm
from jaxatc.atc.units import (
    CLIMB_FT_PER_S,
    SECONDS_PER_HOUR,
    SECONDS_PER_MINUTE,
    SEPARATION_FT,
    SEPARATION_NM,
)
from jaxatc.core.platforms import greater, lesser, materialised
from jaxatc.core.types import Tree

# A loss that starts or ends exactly on a step may leave this much in the neighbouring step.
ROUNDING_S = 0.01


class Conflicts(NamedTuple):
    """What `predict_conflicts` returns. Each array is [n, n], with an entry for each pair.

    Attributes:
        conflict: Both limits are broken now, or will be within the look-ahead.
        tcpa_s: The time to the closest horizontal approach. It is negative once that is past.
        dcpa_nm: The horizontal distance there.
        tlos_s: The time until both limits are broken. It is negative during a loss, and infinite
            for a pair that is not in conflict.
    """

    conflict: Bool[Array, "n n"]
    tcpa_s: Float[Array, "n n"]
    dcpa_nm: Float[Array, "n n"]
    tlos_s: Float[Array, "n n"]


def predict_conflicts(
    position_nm: Float[ArrayLike, "n 2"],
    altitude_ft: Float[ArrayLike, " n"],
    velocity_kt: Float[ArrayLike, "n 2"],
    climb_fpm: Float[ArrayLike, " n"],
    radius_nm: float = 5,
    height_ft: float = 1000,
    lookahead_s: float = 300,
) -> Conflicts:
    """Which pairs, flying straight on, break both limits now or within the look-ahead.

    Args:
        position_nm: East and north on a flat plane, as [n, 2].
        altitude_ft: One for each aircraft.
        velocity_kt: East and north, as [n, 2].
        climb_fpm: One for each aircraft.
        radius_nm: The horizontal limit.
        height_ft: The vertical limit. Aircraft exactly this far apart are separated.
        lookahead_s: A loss that starts later is no conflict.

    Returns:
        The `Conflicts`, with the [n, n] arrays `conflict`, `tcpa_s`, `dcpa_nm` and `tlos_s`.

    Example:
        >>> from jaxatc.envs.atc import predict_conflicts
        >>> head_on = predict_conflicts(
        ...     [[0, 0], [35, 0]], [35_000, 35_000], [[450, 0], [-450, 0]], [0, 0]
        ... )
        >>> bool(head_on.conflict[0, 1]), round(float(head_on.tlos_s[0, 1]))
        (True, 120)
    """
    position, velocity = Vector.from_array(position_nm), Vector.from_array(velocity_kt)
    altitude, climb = jnp.asarray(altitude_ft, jnp.float32), jnp.asarray(climb_fpm, jnp.float32)
    chex.assert_equal_shape([position.east, velocity.east, altitude, climb])

    offset_nm, closing_kt = _differences(position), _differences(velocity)
    closing_ft_per_s = _differences(climb) / SECONDS_PER_MINUTE
    near_from_s, near_until_s = horizontal_window_s(offset_nm, closing_kt, radius_nm)
    level_from_s, level_until_s = vertical_window_s(
        _differences(altitude), closing_ft_per_s, height_ft
    )
    from_s = greater(near_from_s, level_from_s)
    until_s = lesser(near_until_s, level_until_s)
    conflict = (from_s < until_s) & (until_s > 0) & (from_s < lookahead_s)
    conflict &= ~jnp.eye(len(altitude), dtype=bool)
    tcpa_s = time_to_closest_approach_s(offset_nm, closing_kt)
    dcpa_nm = offset_after(offset_nm, closing_kt, tcpa_s).length()
    return Conflicts(conflict, tcpa_s, dcpa_nm, jnp.where(conflict, from_s, jnp.inf))


def _differences(tree: Tree) -> Tree:
    return jax.tree.map(jnp.subtract, as_other(tree), as_own(tree))


class Losses(NamedTuple):
    """Per aircraft, summed over its partners. Each loss is counted by both of its aircraft."""

    events: Float[Array, " aircraft"]  # losses that began
    seconds: Float[Array, " aircraft"]


class _Leg(NamedTuple):
    before: Body
    after: Body
    velocity_kt: Vector
    was_there: Scalars | None  # 0 for a flight that has just entered


def losses_between(
    before: Body,
    after: Body,
    airborne: Bool[Array, " aircraft"],
    duration_s: float,
    radius_nm: float = SEPARATION_NM,
    height_ft: float = SEPARATION_FT,
    *,
    one_rate: bool = True,
    just_entered: Bool[Array, " aircraft"] | None = None,
) -> Losses:
    """Losses, however brief, as each aircraft flies straight from one state to the next.

    Unless all climb at `one_rate`, each is taken to climb evenly throughout.
    """
    velocity_kt = (after.position_nm - before.position_nm) * (SECONDS_PER_HOUR / duration_s)

    def kernel(own: _Leg, other: _Leg, paired: PerPair) -> tuple[Losses, Losses]:
        near_from_s, near_until_s = horizontal_window_s(
            other.before.position_nm - own.before.position_nm,
            other.velocity_kt - own.velocity_kt,
            radius_nm,
        )
        level_from_s, level_until_s = (
            _level_window_s(own, other, height_ft)
            if one_rate
            else _even_window_s(own, other, height_ft, duration_s)
        )
        from_s = greater(greater(near_from_s, level_from_s), 0.0)
        until_s = lesser(lesser(near_until_s, level_until_s), duration_s)
        seconds = materialised(paired * greater(until_s - from_s, 0.0))
        # Testing the end state too keeps rounding from losing an event on the boundary of a step.
        now = (seconds > ROUNDING_S) | _in_loss(own.after, other.after, radius_nm, height_ft)
        already = _in_loss(own.before, other.before, radius_nm, height_ft)
        if own.was_there is not None and other.was_there is not None:
            already &= own.was_there * other.was_there > 0
        began = materialised(jnp.where(now & ~already, paired, 0.0))
        return Losses(began, seconds), Losses(began, seconds)

    reach_nm = radius_nm + most_closed_nm(velocity_kt, airborne, duration_s)
    legs = _Leg(before, after, velocity_kt, None if just_entered is None else 1.0 - just_entered)
    return sum_near_pairs(kernel, legs, before.position_nm, airborne, reach_nm)


def _even_window_s(
    own: _Leg, other: _Leg, height_ft: float, duration_s: float
) -> tuple[PerPair, PerPair]:
    start_ft = other.before.altitude_ft - own.before.altitude_ft
    end_ft = other.after.altitude_ft - own.after.altitude_ft
    return vertical_window_s(start_ft, (end_ft - start_ft) / duration_s, height_ft)


def _level_window_s(own: _Leg, other: _Leg, height_ft: float) -> tuple[PerPair, PerPair]:
    """When each pair is within the height, as aircraft climb at the one rate and then level off."""
    own_ft, other_ft = (leg.after.altitude_ft - leg.before.altitude_ft for leg in (own, other))
    # The gap changes one way only. Sign it so that it grows, from `start_ft` by `growth_ft`.
    growth_ft = jnp.abs(other_ft - own_ft)
    above_ft = other.before.altitude_ft - own.before.altitude_ft
    start_ft = jnp.where(other_ft >= own_ft, above_ft, -above_ft)
    both_moving_s = lesser(jnp.abs(own_ft), jnp.abs(other_ft)) / CLIMB_FT_PER_S

    def time_to_grow_s(by_ft: PerPair) -> PerPair:
        alone_s = by_ft / CLIMB_FT_PER_S
        opposed_s = greater(alone_s / 2, alone_s - both_moving_s)
        return jnp.where(own_ft * other_ft < 0, opposed_s, alone_s + both_moving_s)

    enters_ft, leaves_ft = -height_ft - start_ft, height_ft - start_ft
    from_s = jnp.where(enters_ft >= growth_ft, jnp.inf, time_to_grow_s(enters_ft))
    until_s = jnp.where(leaves_ft > growth_ft, jnp.inf, time_to_grow_s(leaves_ft))
    return jnp.where(enters_ft < 0, 0.0, from_s), jnp.where(leaves_ft <= 0, 0.0, until_s)


def _in_loss(
    own: Body, other: Body, radius_nm: float, height_ft: float
) -> Bool[Array, "other own"]:
    offset_nm = other.position_nm - own.position_nm
    near = offset_nm.dot(offset_nm) < radius_nm**2
    return near & (jnp.abs(other.altitude_ft - own.altitude_ft) < height_ft)


class Intent(NamedTuple):
    """A straight track that levels off as cleared, and ends when the flight does."""

    position_nm: Vector
    velocity_kt: Vector
    altitude_ft: Scalars
    level_ft: Scalars
    ends_in_s: Scalars
    vertical_ft_per_s: Scalars | None = None

    def altitude_after_ft(self, time_s: Scalars) -> Scalars:
        climb_ft = rate_ft_per_s(self.vertical_ft_per_s) * time_s
        return approach(self.altitude_ft, self.level_ft, climb_ft)


def urgency(
    own: Intent,
    other: Intent,
    radius_nm: ArrayLike,
    lookahead_s: ArrayLike,
    height_ft: float = SEPARATION_FT,
) -> Scalars:
    """0 if two intents stay clear; else from 0 at the look-ahead up to 1 when they are near now."""
    from_s, until_s = horizontal_window_s(
        other.position_nm - own.position_nm, other.velocity_kt - own.velocity_kt, radius_nm
    )
    horizon_s = lesser(lesser(own.ends_in_s, other.ends_in_s), lookahead_s)
    from_s, until_s = greater(from_s, 0.0), lesser(until_s, horizon_s)
    # With one rate of climb for all, the gap is monotonic, so its ends decide. Types stray little.
    first_ft = other.altitude_after_ft(from_s) - own.altitude_after_ft(from_s)
    last_ft = other.altitude_after_ft(until_s) - own.altitude_after_ft(until_s)
    above = lesser(first_ft, last_ft) >= height_ft
    below = greater(first_ft, last_ft) <= -height_ft
    return jnp.where((from_s < until_s) & ~above & ~below, 1 - from_s / lookahead_s, 0.0)
