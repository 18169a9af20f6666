"""Reductions over every pair of aircraft, at a cost that grows about linearly with the traffic.

A small sky compares all pairs at once. A large one is sorted into tiles of nearby aircraft, and
each tile meets the others, nearest first, until the rest are too far away to change its result.
That is exact, and has no capacity to overflow: crowding only takes more rounds.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.units import SECONDS_PER_HOUR, TINY
from jaxatc.core.platforms import computed_once, reduce_rows, repeat_while
from jaxatc.core.types import Tree, take

Result = TypeVar("Result")
PerPair = Float[Array, "other own"]

MOST_SLOTS_UNTILED = 256
TILE = 48  # whole vectors of 16; a CPU does not vectorise loops of 32 or fewer
GAP_TICKS_PER_NM = 8
NOTHING_LEFT = jnp.iinfo(jnp.int32).max
# Covers float32 rounding in any kernel, so that a pair on the edge of its reach is never missed.
REACH_MARGIN_NM = 0.1


def as_own(tree: Tree) -> Tree:
    """Pair arrays are [other, own], so that reducing over others vectorises across aircraft."""
    # Without the barrier XLA recomputes each aircraft's values for every pair: 2.5 times slower.
    return jax.tree.map(lambda leaf: computed_once(leaf)[None, :], tree)


def as_other(tree: Tree) -> Tree:
    return jax.tree.map(lambda leaf: computed_once(leaf)[:, None], tree)


def lowest_above(words: Int[Array, "other own"], floor: Int[Array, " own"]) -> Int[Array, " own"]:
    """The least of each column's words that exceed `floor`, or NOTHING_LEFT."""
    return reduce_rows(jnp.minimum, lambda rows: jnp.where(rows > floor, rows, NOTHING_LEFT), words)


def _meet(kernel: Callable[[Tree, Tree, PerPair], Result], own: Any, other: Any) -> Result:
    (own, own_slot, own_weight), (other, slot, weight) = as_own(own), as_other(other)
    paired = jnp.where(own_slot == slot, 0.0, own_weight * weight)
    return kernel(own, other, computed_once(paired))


def _labelled(traits: Tree, present: Bool[Array, " aircraft"]) -> tuple[Tree, Array, Array]:
    # Weights, since kernels that read flags from memory do not vectorise.
    return traits, jnp.arange(len(present)), present.astype(jnp.float32)


def everyone_meets(
    kernel: Callable[[Tree, Tree, PerPair], Result], traits: Tree, present: Bool[Array, " aircraft"]
) -> Result:
    return _meet(kernel, _labelled(traits, present), _labelled(traits, present))


def _add(first: Result, second: Result) -> Result:
    return jax.tree.map(jnp.add, first, second)


def reduce_pairs(
    kernel: Callable[[Tree, Tree, PerPair], Result],
    traits: Tree,
    position_nm: Vector,
    present: Bool[Array, " aircraft"],
    reach_nm: Callable[[Result], ArrayLike],
    merge: Callable[[Result, Result], Result] = _add,
    condense: Callable[[Result], Result] = lambda result: result,
) -> Result:
    """`kernel(own, other, paired)` over all others. Its results have `own` as their last axis.

    `paired` is 1 for two different aircraft that are present, and else 0. Given an aircraft's
    result so far, `reach_nm` is the distance beyond which no other aircraft could change it.
    The first meeting's result is condensed, and each later one is merged into that as it comes.
    """
    slots = len(present)
    if slots <= MOST_SLOTS_UNTILED:
        return condense(everyone_meets(kernel, traits, present))

    everyone, meet = _labelled(traits, present), functools.partial(_meet, kernel)
    members = _sort_into_tiles(position_nm, present)
    tiles = jax.tree.map(lambda leaf: leaf.at[members].get(mode="fill", fill_value=0), everyone)
    occupied = tiles[2] > 0
    queues, index_bits = _queues(take(position_nm, members), occupied)

    def has_more(found: Result, next_up: Array) -> Bool[Array, " tiles"]:
        reach = jax.vmap(lambda found: jnp.broadcast_to(reach_nm(found), TILE))(found)
        farthest_nm = reach.max(1, where=occupied, initial=0.0) + REACH_MARGIN_NM
        return (next_up != NOTHING_LEFT) & (next_up >> index_bits <= farthest_nm * GAP_TICKS_PER_NM)

    def one_round(carry: tuple[Result, Array]) -> tuple[Result, Array]:
        found, next_up = carry
        visited, slot, weight = take(tiles, next_up & (2**index_bits - 1))
        weight *= (next_up != NOTHING_LEFT)[:, None]
        more = jax.vmap(meet)(tiles, (visited, slot, weight))
        return jax.vmap(merge)(found, more), lowest_above(queues, next_up)

    start = (jax.vmap(lambda tile: condense(meet(tile, tile)))(tiles), queues.min(0))
    found, _ = repeat_while(
        lambda carry: has_more(*carry).any(), one_round, start, len(members) - 1
    )
    seat = jnp.zeros(members.size, jnp.int32).at[members.ravel()].set(jnp.arange(members.size))
    return jax.tree.map(
        lambda leaf: jnp.moveaxis(leaf, 0, -2).reshape(*leaf.shape[1:-1], -1)[..., seat[:slots]],
        found,
    )


def _sort_into_tiles(
    position_nm: Vector, present: Bool[Array, " aircraft"]
) -> Int[Array, "tiles tile"]:
    """Slots in strips from west to east, each cut from south to north. The absent come last.

    The last tile is filled up with indices past the last slot.
    """
    padding = -len(present) % TILE
    position_nm, present = jax.tree.map(lambda x: jnp.pad(x, (0, padding)), (position_nm, present))
    index = jnp.arange(len(present))
    index_bits = (len(present) - 1).bit_length()

    def sort(group: Array, groups: int, coordinate_nm: Array, slot: Array) -> Array:
        """By group, then roughly by coordinate. One word each sorts much faster than `argsort`."""
        ticks = 2 ** (31 - index_bits) // groups
        low, high = coordinate_nm.min(), coordinate_nm.max()
        tick = ((coordinate_nm - low) / jnp.maximum(high - low, TINY) * ticks).astype(jnp.int32)
        words = (group * ticks + jnp.clip(tick, 0, ticks - 1)) << index_bits | slot
        return jnp.sort(words, stable=False) & (2**index_bits - 1)

    eastwards = sort(~present, 2, position_nm.east, index)
    strip_size = TILE * jnp.ceil(jnp.sqrt(jnp.maximum(present.sum(), 1) / TILE)).astype(jnp.int32)
    last_strip = int((len(present) / TILE) ** 0.5) + 1
    strip = jnp.where(present[eastwards], index // strip_size, last_strip)
    return sort(strip, last_strip + 1, position_nm.north[eastwards], eastwards).reshape(-1, TILE)


def _queues(
    position_nm: Vector, occupied: Bool[Array, "tiles tile"]
) -> tuple[Int[Array, "other own"], int]:
    """For each pair of tiles a word: the gap between their boxes, rounded down, then the other."""

    def gap_along(coordinate_nm: Array) -> PerPair:
        low = coordinate_nm.min(1, where=occupied, initial=jnp.inf)
        high = coordinate_nm.max(1, where=occupied, initial=-jnp.inf)
        return jnp.maximum(jnp.maximum(low[:, None] - high, low - high[:, None]), 0.0)

    gap_nm, index = jax.tree.map(gap_along, position_nm).length(), jnp.arange(len(occupied))
    index_bits = (len(occupied) - 1).bit_length()
    ticks = jnp.minimum(gap_nm * GAP_TICKS_PER_NM, 2 ** (30 - index_bits)).astype(jnp.int32)
    worth_a_visit = jnp.isfinite(gap_nm) & (index[:, None] != index)
    return jnp.where(worth_a_visit, ticks << index_bits | index[:, None], NOTHING_LEFT), index_bits


def most_closed_nm(
    velocity_kt: Vector, present: Bool[Array, " aircraft"], time_s: ArrayLike
) -> Float[Array, ""]:
    """The most by which any two of these aircraft can close in that time."""
    return 2 * velocity_kt.length().max(where=present, initial=0.0) * time_s / SECONDS_PER_HOUR
