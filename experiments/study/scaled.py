"""The control for scale: the mean, multiplied by the ten neighbours that can be in sight."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxatc.networks import Pooling, register

FACTOR = 10.0


class ScaledMean(Pooling):
    def dense(self, around: Any) -> jax.Array:
        present = around.present[..., None]
        total = jnp.where(present, around.neighbours, 0).sum(1)
        return FACTOR * (total / jnp.maximum(present.sum(1), 1))


register("mean-x10", ScaledMean)
