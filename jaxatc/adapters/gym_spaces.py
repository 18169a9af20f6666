"""Two ways to show one actor's observation as a member of a Gymnasium space."""

import math
from typing import Any

import jax
import numpy as np
from gymnasium import spaces

from jaxatc.core.types import PyTree


class Nested:
    """A `Dict` with an entry for each leaf, or the leaf's own space if it stands alone."""

    def space(self, spec: PyTree, bound: float) -> spaces.Space:
        named = {name: _leaf_space(leaf, bound) for name, leaf in _by_name(spec).items()}
        return named[""] if "" in named else spaces.Dict(list(named.items()))

    def observation(self, seen: PyTree, active: bool) -> Any:
        named = {
            name: np.array(leaf, np.int8 if leaf.dtype == bool else leaf.dtype)
            for name, leaf in _by_name(seen).items()
        }
        return named.get("", named)


class Flat:
    """One float32 `Box`: every leaf in the pytree's order, then whether the actor is active."""

    def space(self, spec: PyTree, bound: float) -> spaces.Space:
        size = sum(math.prod(leaf.shape[1:]) for leaf in jax.tree.leaves(spec))
        return spaces.Box(-bound, bound, (size + 1,), np.float32)

    def observation(self, seen: PyTree, active: bool) -> Any:
        return np.concatenate([*jax.tree.leaves(seen), active], axis=None, dtype=np.float32)


def _by_name(tree: PyTree) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def _leaf_space(leaf: jax.ShapeDtypeStruct, bound: float) -> spaces.Space:
    shape, dtype = leaf.shape[1:], leaf.dtype
    if dtype.kind == "b":
        return spaces.MultiBinary(shape[0]) if len(shape) == 1 else spaces.Box(0, 1, shape, np.int8)
    low, high = (
        (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-bound, bound)
    )
    return spaces.Box(low, high, shape, dtype.type)
