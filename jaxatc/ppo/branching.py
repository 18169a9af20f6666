"""A branch that stays a branch when seeds are vmapped."""

from collections.abc import Callable

import jax
from jaxtyping import Array, Bool

from jaxatc.core.types import Tree, select


@jax.custom_batching.custom_vmap
def _for_any_seed(due: Bool[Array, ""]) -> Bool[Array, ""]:
    return due


@_for_any_seed.def_vmap
def _over_seeds(size: int, batched: list[bool], due: Bool[Array, " seeds"]) -> tuple[Array, bool]:
    return _for_any_seed(due.any()), False


def if_due(due: Bool[Array, ""], work: Callable[[], Tree], otherwise: Tree) -> Tree:
    """Under `vmap`, a plain `cond` does the work always. This does it only if some seed is due."""
    return jax.lax.cond(
        _for_any_seed(due), lambda: select(due, work(), otherwise), lambda: otherwise
    )
