"""Scaling for a network's inputs."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def squash(amount: Array, typical: float) -> Float[Array, "..."]:
    """x / (x + typical): 0 for nothing or less, a half for a typical amount, and at most 1."""
    amount = jnp.maximum(amount, 0).astype(jnp.float32)
    return amount / (amount + typical)
