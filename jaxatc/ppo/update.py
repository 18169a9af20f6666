"""Epochs of minibatch gradient steps that spend no work on inactive actors."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from jaxatc.core.platforms import by_platform, computed_once
from jaxatc.core.types import PyTree, masked_sum, select
from jaxatc.ppo.config import PpoConfig
from jaxatc.ppo.loss import Samples
from jaxatc.ppo.shards import UNSHARDED, Shards
from jaxatc.ppo.soap import scale_by_soap

# (params, samples, which of them count) -> (summed loss, summed diagnostics)
Loss = Callable[[PyTree, Samples, Array], tuple[Array, dict[str, Array]]]


def make_optimiser(config: PpoConfig) -> optax.GradientTransformation:
    """The learning rate is applied outside, since it follows decisions, not gradient steps."""
    scale = scale_by_soap() if config.optimiser == "soap" else optax.scale_by_adam(eps=1e-5)
    return optax.chain(optax.clip_by_global_norm(config.max_gradient_norm), scale)


def _shuffled_active_first(
    key: PRNGKeyArray, active: Bool[Array, " samples"]
) -> Int[Array, " samples"]:
    """Sort keys of (inactive, random bits, index), which is much faster than `argsort`."""
    index_bits = (len(active) - 1).bit_length()
    draws = jax.random.bits(key, active.shape, jnp.uint32) >> (index_bits + 1) << index_bits
    sort_keys = jnp.where(active, draws, jnp.uint32(2**31)) | jnp.arange(
        len(active), dtype=jnp.uint32
    )
    return (jnp.sort(sort_keys, stable=False) & (2**index_bits - 1)).astype(jnp.int32)


def deal_minibatches(
    key: PRNGKeyArray, active: Bool[Array, " samples"], minibatch_size: int, block_size: int
) -> tuple[Int[Array, "minibatches blocks block"], Bool[Array, "minibatches blocks block"]]:
    """Shuffle the active samples and deal them out like cards, each exactly once.

    Returns indices and which of them count. Those that count come first in every minibatch. The
    rest repeat an active sample, so that an inactive actor's NaN cannot reach a gradient.
    """
    total = len(active)
    minibatches = math.ceil(total / minibatch_size)
    size = math.ceil(total / minibatches)
    block = min(block_size, size)
    blocks = math.ceil(size / block)

    order = _shuffled_active_first(key, active)
    rank = jnp.arange(blocks * block * minibatches).reshape(blocks, block, minibatches)
    rank = rank.transpose(2, 0, 1)
    counted = rank < active.sum()
    return order[jnp.where(counted, rank, 0)], counted


def _own_samples(
    shards: Shards, index: Array, counted: Array, rows_per_step: int
) -> tuple[Array, Array]:
    """This device's part of one minibatch, numbered as it stores them, in smaller blocks."""
    if shards.count == 1:
        return index, counted
    block = math.ceil(index.shape[1] / shards.count)
    time, row = jnp.divmod(index.ravel(), rows_per_step * shards.count)
    own = counted.ravel() & (row // rows_per_step == shards.index())
    rank = jnp.arange(len(index) * shards.count * block).reshape(-1, block)
    (position,) = jnp.nonzero(own, size=rank.size)
    local = (time * rows_per_step + row % rows_per_step)[position].reshape(rank.shape)
    return jnp.where(rank < own.sum(), local, local[0, 0]), rank < own.sum()


def _rows(leaf: Array, index: Int[Array, " block"]) -> Array:
    # Gathering flat rows is twice as fast on a CPU.
    rows = leaf.reshape(len(leaf), -1).at[index].get(mode="promise_in_bounds")
    return computed_once(rows).reshape(len(index), *leaf.shape[1:])


def _summed_gradient(
    loss: Loss, params: PyTree, samples: Samples, index: Array, counted: Array
) -> tuple[PyTree, dict[str, Array]]:
    """Add up one minibatch's gradients and diagnostics, over the blocks that are in use."""

    def of_block(block: Array | int) -> tuple[PyTree, dict[str, Array]]:
        rows = jax.tree.map(lambda leaf: _rows(leaf, index[block]), samples)
        return jax.grad(loss, has_aux=True)(params, rows, counted[block])

    if len(index) == 1:
        return of_block(0)
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(of_block, 0))
    blocks_in_use = counted[:, 0].sum()
    return jax.lax.fori_loop(
        0, blocks_in_use, lambda block, total: jax.tree.map(jnp.add, total, of_block(block)), zeros
    )


def improve(
    key: PRNGKeyArray,
    loss: Loss,
    params: PyTree,
    optimiser_state: optax.OptState,
    samples: Samples,
    active: Bool[Array, "time rows *within_row"],
    learning_rate: Array,
    config: PpoConfig,
    shards: Shards = UNSHARDED,
) -> tuple[PyTree, optax.OptState, dict[str, Array]]:
    """All epochs over one rollout. Diagnostics are means over the active samples.

    Every device deals the same minibatches, and works out the gradient of its own samples in each.
    A row that holds many samples is dealt whole, so sizes are rounded down to whole rows.
    """
    row_size = math.prod(active.shape[2:])
    minibatch_rows, block_rows = (
        max(size // row_size, 1) for size in (config.minibatch_size, config.block_size)
    )
    per_row = active if row_size == 1 else active.reshape(*active.shape[:2], -1).sum(-1)
    optimiser, everywhere = make_optimiser(config), shards.join(per_row, axis=1).ravel()

    def descend(carry: tuple, minibatch: tuple[Array, Array]) -> tuple[tuple, dict[str, Array]]:
        params, optimiser_state = carry
        index, counted = minibatch
        count = counted.sum() if row_size == 1 else masked_sum(everywhere[index], counted)
        own = _own_samples(shards, index, counted, rows_per_step=active.shape[1])
        gradient, sums = shards.sum(_summed_gradient(loss, params, samples, *own))
        gradient = jax.tree.map(lambda leaf: leaf / jnp.maximum(count, 1), gradient)
        direction, optimiser_state = optimiser.update(gradient, optimiser_state)
        params = optax.apply_updates(params, optax.tree.scale(-learning_rate, direction))
        # An empty minibatch must not move the parameters by momentum.
        return select(count > 0, (params, optimiser_state), carry), sums

    def all_epochs(block_rows: int) -> tuple[tuple, dict[str, Array]]:
        def epoch(carry: tuple, key: PRNGKeyArray) -> tuple[tuple, dict[str, Array]]:
            minibatches = deal_minibatches(key, everywhere.astype(bool), minibatch_rows, block_rows)
            return jax.lax.scan(descend, carry, minibatches)

        return jax.lax.scan(epoch, start, jax.random.split(key, config.epochs))

    start = params, optimiser_state
    (params, optimiser_state), sums = by_platform(
        cpu=lambda: all_epochs(block_rows), accelerator=lambda: all_epochs(minibatch_rows)
    )
    seen = jnp.maximum(everywhere.sum(), 1) * float(config.epochs)
    return params, optimiser_state, {name: total.sum() / seen for name, total in sums.items()}
