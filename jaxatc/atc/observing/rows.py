"""From named arrays to the rows of an observation."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from jaxatc.atc.rules.geometry import Scalars
from jaxatc.core.platforms import computed_once
from jaxatc.core.types import Tree


def stack(features: dict[str, Scalars], names: tuple[str, ...], mask: Array) -> Array:
    # Stacking on the last axis would stop each feature's arithmetic from vectorising.
    stacked = jnp.stack([features[name] for name in names])
    return (stacked * computed_once(mask.astype(jnp.float32))).T


def gather(tree: Tree, slots: Int[Array, "k aircraft"]) -> Tree:
    """Index every leaf with one gather of whole rows, which is much cheaper than one a leaf."""
    leaves, structure = jax.tree.flatten(tree)
    rows = computed_once(jnp.stack(leaves, axis=-1)).at[slots].get(mode="clip")
    columns = computed_once(jnp.unstack(rows, axis=-1))
    return jax.tree.unflatten(structure, columns)
