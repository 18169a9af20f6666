"""One run's scenarios, spread evenly over devices. With one device, nothing here does anything."""

import dataclasses

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from jaxatc.core.types import Tree

AXIS = "scenarios"


@dataclasses.dataclass(frozen=True)
class Shards:
    """With more than one, the methods work only inside a `shard_map` over `AXIS`."""

    count: int = 1

    def index(self) -> Int[Array, ""]:
        return jnp.int32(0) if self.count == 1 else jax.lax.axis_index(AXIS)

    def sum(self, tree: Tree) -> Tree:
        return tree if self.count == 1 else jax.lax.psum(tree, AXIS)

    def join(self, tree: Tree, axis: int = 0) -> Tree:
        """Every device's part, laid end to end."""
        return tree if self.count == 1 else jax.lax.all_gather(tree, AXIS, axis=axis, tiled=True)

    def own_part(self, tree: Tree, axis: int = 0) -> Tree:
        def part(leaf: Array) -> Array:
            size = leaf.shape[axis] // self.count
            return jax.lax.dynamic_slice_in_dim(leaf, self.index() * size, size, axis)

        return tree if self.count == 1 else jax.tree.map(part, tree)


UNSHARDED = Shards()
