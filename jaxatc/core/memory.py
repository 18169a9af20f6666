"""Carry actors' memories through time. The only place where a memory is reset."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxatc.core.types import PyTree, select


def scan_memory(
    advance: Callable[[PyTree, PyTree], tuple[PyTree, PyTree]],
    initial: PyTree,
    memory: PyTree,
    inputs: PyTree,
    active: Bool[Array, "scenarios time actors"],
    fresh: Bool[Array, "scenarios time actors"],
) -> tuple[PyTree, PyTree]:
    """Scan `advance(inputs, memory) -> (outputs, memory)` along axis 1; it sees all scenarios.

    A slot holds `initial` when its actor is `fresh`, and for as long as it is empty.
    """
    initial = jax.tree.map(lambda leaf, like: jnp.broadcast_to(leaf, like.shape), initial, memory)

    def step(memory: PyTree, now: tuple) -> tuple[PyTree, PyTree]:
        inputs, active, fresh = now
        outputs, memory = advance(inputs, select(fresh, initial, memory))
        return select(active, memory, initial), outputs

    memory, outputs = jax.lax.scan(step, memory, _swap_axes((inputs, active, fresh)))
    return _swap_axes(outputs), memory


def _swap_axes(tree: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), tree)
