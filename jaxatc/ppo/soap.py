"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each weight matrix's gradient covariance.

It undoes correlations between a layer's inputs, which slow Adam down. Its cost grows with the
cube of a layer's width, so it suits small networks.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from jaxatc.core.platforms import by_platform
from jaxatc.core.precision import with_exact_products
from jaxatc.core.types import PyTree
from jaxatc.ppo.branching import if_due

MOMENTUM_DECAY, SQUARE_DECAY = 0.9, 0.99
EPSILON = 1e-6
STEPS_PER_BASIS = 10

Matrix = Float[Array, "rows columns"]
PerSide = tuple[Float[Array, "rows rows"], Float[Array, "columns columns"]]


class _Moments(NamedTuple):
    momentum: Matrix
    squares: Matrix  # in the eigenbasis
    covariances: PerSide
    bases: PerSide


class SoapState(NamedTuple):
    steps: Int[Array, ""]
    moments: list[_Moments]  # for each leaf of the parameters


def scale_by_soap() -> optax.GradientTransformation:
    def init(params: PyTree) -> SoapState:
        return SoapState(jnp.int32(0), [_start(_matrix(leaf)) for leaf in jax.tree.leaves(params)])

    @with_exact_products  # or rounding would be scaled up to a full step along flat directions
    def update(gradients: PyTree, state: SoapState, _: PyTree = None) -> tuple[PyTree, SoapState]:
        leaves, structure = jax.tree.flatten(gradients)
        matrices, count = list(map(_matrix, leaves)), state.steps + 1
        covariances = [
            _average(before.covariances, (g @ g.T, g.T @ g), SQUARE_DECAY)
            for g, before in zip(matrices, state.moments, strict=True)
        ]
        bases = if_due(
            (count < STEPS_PER_BASIS) | (count % STEPS_PER_BASIS == 1),
            lambda: by_platform(covariances, cpu=_bases_in_turn, accelerator=_bases_by_size),
            [before.bases for before in state.moments],
        )
        parts = zip(matrices, state.moments, covariances, bases, strict=True)
        directions, moments = zip(*(_advance(*part, count) for part in parts), strict=True)
        shaped = [d.reshape(leaf.shape) for d, leaf in zip(directions, leaves, strict=True)]
        return jax.tree.unflatten(structure, shaped), SoapState(count, list(moments))

    return optax.GradientTransformation(init, update)


def _bases_in_turn(covariances: list[PerSide]) -> list[PerSide]:
    return jax.tree.map(lambda side: jnp.linalg.eigh(side)[1], covariances)


def _bases_by_size(covariances: list[PerSide]) -> list[PerSide]:
    """One call of the solver for each size, in place of one for each matrix."""
    sides = jax.tree.leaves(covariances)
    bases = {
        size: iter(jnp.linalg.eigh(jnp.stack([side for side in sides if len(side) == size]))[1])
        for size in sorted(set(map(len, sides)))
    }
    return jax.tree.map(lambda side: next(bases[len(side)]), covariances)


def _matrix(leaf: Array) -> Matrix:
    return leaf.reshape(-1, leaf.shape[-1] if leaf.ndim > 1 else 1)


def _start(weights: Matrix) -> _Moments:
    rows, columns = (jnp.zeros((size, size), weights.dtype) for size in weights.shape)
    zeros = jnp.zeros_like(weights)
    return _Moments(zeros, zeros, (rows, columns), (rows, columns))


def _average(old: PyTree, new: PyTree, decay: float) -> PyTree:
    return optax.incremental_update(new, old, 1 - decay)


def _advance(
    gradient: Matrix, before: _Moments, covariances: PerSide, bases: PerSide, count: Array
) -> tuple[Matrix, _Moments]:
    left, right = bases
    momentum = _average(before.momentum, gradient, MOMENTUM_DECAY)
    squares = _average(before.squares, (left.T @ gradient @ right) ** 2, SQUARE_DECAY)
    mean = left.T @ momentum @ right / (1 - MOMENTUM_DECAY**count)
    spread = jnp.sqrt(squares / (1 - SQUARE_DECAY**count))
    direction = left @ (mean / (spread + EPSILON)) @ right.T
    return direction, _Moments(momentum, squares, covariances, bases)
