"""Sums over the pairs of aircraft that are within a short distance, each pair worked out once.

A large sky is sorted along one line. Each aircraft meets those that follow it there, a few at a
time, until all that follow are out of reach along the line alone. That is exact, and a pair that
fails this cheap test never reaches the kernel.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxatc.atc.rules import pairs
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.pairs import REACH_MARGIN_NM, PerPair, Result, as_own, everyone_meets
from jaxatc.atc.units import TINY
from jaxatc.core.platforms import computed_once, materialised, repeat_while
from jaxatc.core.types import Tree

FOLLOWERS = 16  # met in one round
# A unit vector. It is oblique, since sectors and airways often line up with the compass.
LINE_EAST, LINE_NORTH = 0.96, 0.28


def sum_near_pairs(
    kernel: Callable[[Tree, Tree, PerPair], tuple[Result, Result]],
    traits: Tree,
    position_nm: Vector,
    present: Bool[Array, " aircraft"],
    reach_nm: ArrayLike,
) -> Result:
    """Each aircraft's total of `kernel(own, other, paired)`, which is zero beyond `reach_nm`.

    The kernel gives what a pair adds for `own`, and what it adds for `other`. `paired` is 1 for
    two different aircraft that are present, and else 0.
    """
    slots = len(present)
    if slots <= pairs.MOST_SLOTS_UNTILED:  # sorting would cost more than it saves
        for_own, _ = everyone_meets(kernel, traits, present)
        return jax.tree.map(lambda values: values.sum(0), for_own)

    order, tick, nm_per_tick = _sort_along_line(position_nm, present)
    rounds = -(-(slots - 1) // FOLLOWERS)
    table, unpack = _as_table((traits, present.astype(jnp.float32)))
    table = computed_once(table[:, order])
    own, own_weight = as_own(unpack(table))
    queue = jnp.pad(table, ((0, 0), (0, rounds * FOLLOWERS)))
    later_tick = jnp.pad(jnp.where(present[order], tick, -1), (0, slots), constant_values=-1)

    def in_reach(carry: tuple[Array, Array]) -> Bool[Array, ""]:
        next_tick = jax.lax.dynamic_slice_in_dim(later_tick, carry[0], slots)
        gap_nm = (next_tick - tick - 1) * nm_per_tick
        return ((next_tick >= 0) & (gap_nm <= reach_nm + REACH_MARGIN_NM)).any()

    def meet(first: ArrayLike) -> tuple[Result, Result]:
        other, weight = unpack(_followers(queue, first, slots))
        return kernel(own, other, computed_once(own_weight * weight))

    def one_round(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        first, totals = carry
        for_own, for_other = (jnp.stack(jax.tree.leaves(part)) for part in meet(first))
        room = jnp.zeros((len(totals), queue.shape[1]))
        theirs = jax.lax.dynamic_update_slice_in_dim(room, _sum_by_follower(for_other), first, 1)
        return first + FOLLOWERS, totals + for_own.sum(1) + theirs[:, :slots]

    leaves, structure = jax.tree.flatten(jax.eval_shape(meet, 1)[0])
    start = jnp.int32(1), jnp.zeros((len(leaves), slots))
    _, totals = repeat_while(in_reach, one_round, start, rounds)
    place = jnp.zeros_like(order).at[order].set(jnp.arange(slots))
    return jax.tree.unflatten(structure, totals[:, place])


def _sort_along_line(
    position_nm: Vector, present: Bool[Array, " aircraft"]
) -> tuple[Int[Array, " aircraft"], Int[Array, " aircraft"], Float[Array, ""]]:
    """The slots in order, with the absent last; their places in ticks; and the length of a tick."""
    index_bits = (len(present) - 1).bit_length()
    last_tick = 2 ** min(31 - index_bits, 20) - 1
    along_nm = jnp.where(
        present, LINE_EAST * position_nm.east + LINE_NORTH * position_nm.north, 0.0
    )
    nm_per_tick = jnp.maximum(jnp.ptp(along_nm), TINY) / (last_tick - 1)
    tick = jnp.minimum(((along_nm - along_nm.min()) / nm_per_tick).astype(jnp.int32), last_tick - 1)
    words = jnp.where(present, tick, last_tick) << index_bits | jnp.arange(len(present))
    words = jnp.sort(words, stable=False)
    return words & (2**index_bits - 1), words >> index_bits, nm_per_tick


def _as_table(tree: Tree) -> tuple[Int[Array, "leaves aircraft"], Callable[[Array], Tree]]:
    """The 32 bits of every leaf as a row, so that one kernel moves them all; and the way back."""
    leaves, structure = jax.tree.flatten(tree)

    def unpack(table: Array) -> Tree:
        rows = (table[i].view(leaf.dtype) for i, leaf in enumerate(leaves))
        return jax.tree.unflatten(structure, rows)

    return jnp.stack([leaf.view(jnp.int32) for leaf in leaves]), unpack


def _followers(queue: Array, first: ArrayLike, slots: int) -> Int[Array, "leaves other own"]:
    """Entry [:, d, i] is queue[:, i + first + d]."""
    window = computed_once(jax.lax.dynamic_slice_in_dim(queue, first, slots + FOLLOWERS - 1, 1))
    return computed_once(jnp.stack([window[:, d : d + slots] for d in range(FOLLOWERS)], axis=1))


def _sum_by_follower(values: Float[Array, "leaves other own"]) -> Float[Array, "leaves followers"]:
    """Entry [:, j] is the sum over d of values[:, d, j - d]."""
    # Read back in rows that are one shorter, each row starts one place further on.
    width = values.shape[-1] + FOLLOWERS - 1
    flat = materialised(jnp.pad(values, ((0, 0), (0, 0), (0, FOLLOWERS)))).reshape(len(values), -1)
    return materialised(flat[:, : FOLLOWERS * width]).reshape(-1, FOLLOWERS, width).sum(1)
