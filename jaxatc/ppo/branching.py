"""A branch that stays a branch when seeds are vmapped."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxatc.core.types import Tree, select


@jax.custom_batching.custom_vmap
def _for_any_seed(due: Bool[Array, ""]) -> Bool[Array, ""]:
    return due


@_for_any_seed.def_vmap
def _over_seeds(size: int, batched: list[bool], due: Bool[Array, " seeds"]) -> tuple[Array, bool]:
    return _for_any_seed(due.any()), False


@jax.custom_batching.custom_vmap
def _given_any_seed(due: Bool[Array, ""]) -> Bool[Array, ""]:
    """`due`, where some seed is known to be. For a lone seed, the compiler sees a constant."""
    return jnp.bool(True)


@_given_any_seed.def_vmap
def _each_seed(size: int, batched: list[bool], due: Bool[Array, " seeds"]) -> tuple[Array, bool]:
    return due, batched[0]


def for_every_seed(holds: Bool[Array, ""]) -> Bool[Array, ""]:
    return ~_for_any_seed(~holds)


def if_due(due: Bool[Array, ""], work: Callable[[], Tree], otherwise: Tree) -> Tree:
    """Under `vmap`, a plain `cond` does the work always. This does it only if some seed is due."""
    return jax.lax.cond(
        _for_any_seed(due),
        lambda: select(_given_any_seed(due), work(), otherwise),
        lambda: otherwise,
    )
