"""The default network with the mean, scaled in two ways that can be told apart.

Multiplying the mean by 10 does two things. It starts ten times as loud in the trunk, and each step
of Adam on the trunk's weights moves the result ten times as far. `start` and `gain` do one each.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxatc.networks import register

WIDTH, TRUNK_WIDTH, INITIAL_NONE_LOGIT = 32, 64, 3.0
HE = nn.initializers.he_normal()


class ScaledMean(nn.Module):
    action_shape: tuple[int, int]
    start: float = 1.0
    gain: float = 1.0

    @nn.compact
    def __call__(self, observation: Any) -> tuple[jax.Array, jax.Array]:
        def layer(width: int, x: jax.Array, init: Any = HE) -> jax.Array:
            return nn.relu(nn.Dense(width, kernel_init=init)(x))

        def joining(*arguments: Any) -> jax.Array:
            return HE(*arguments).at[WIDTH:].multiply(self.start / self.gain)

        present = observation.present[..., None]
        total = jnp.where(present, layer(WIDTH, observation.neighbours), 0).sum(1)
        pooled = self.gain * total / jnp.maximum(present.sum(1), 1)
        joined = jnp.hstack([layer(WIDTH, observation.own), pooled])
        hidden = layer(TRUNK_WIDTH, layer(TRUNK_WIDTH, joined, joining))
        kinds, choices = self.action_shape
        heads = nn.Dense(kinds * choices + 1, kernel_init=nn.initializers.normal(0.01))(hidden)
        prior = INITIAL_NONE_LOGIT * (jnp.arange(choices) == 0)
        return heads[:, :-1].reshape(-1, kinds, choices) + prior, heads[:, -1]


register("scaled-mean", ScaledMean)
