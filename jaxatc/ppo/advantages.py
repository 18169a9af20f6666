"""Generalised advantage estimation (Schulman et al. 2016)."""

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.core.types import masked_sum
from jaxatc.ppo.shards import UNSHARDED, Shards

Series = Float[Array, "time *actors"]


def generalised_advantages(
    *,
    reward: Series,
    value: Series,
    next_value: Series,
    terminated: Bool[Array, "time *actors"],
    cut: Bool[Array, "time *actors"],
    discount: float,
    gae_lambda: float,
) -> Series:
    """A_t = delta_t + discount * lambda * A_t+1, with delta_t = r_t + discount * V_t+1 - V_t.

    The sum stops where an actor terminated or its episode was `cut`. Only termination makes
    V_t+1 zero: an actor that was cut short would have earned more.
    """
    chex.assert_equal_shape([reward, value, next_value, terminated, cut])
    delta = reward + discount * jnp.where(terminated, 0.0, next_value) - value

    def accumulate(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        delta, stops = now
        advantage = delta + jnp.where(stops, 0.0, discount * gae_lambda * later)
        return advantage, advantage

    start = jnp.zeros_like(value[0])
    return jax.lax.scan(accumulate, start, (delta, terminated | cut), reverse=True)[1]


def standardise(
    values: Series, active: Bool[Array, "time *actors"], shards: Shards = UNSHARDED
) -> Series:
    """Zero mean and unit variance over the active actors of every device."""
    count = jnp.maximum(shards.sum(active.sum()), 1)
    centred = values - shards.sum(masked_sum(values, active)) / count
    return centred / jnp.sqrt(shards.sum(masked_sum(centred**2, active)) / count + 1e-8)
