"""Layers on arrays whose features come first and whose batch comes last.

A CPU is slow at many small products and short sums. With the batch last, they all vectorise.
"""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.core.platforms import by_platform, materialised

MOST_UNROLLED = 64
VARIANCE_FLOOR = 1e-6


@jax.custom_vjp
def stored(array: Array) -> Array:
    """`materialised`, and so is its gradient."""
    return materialised(array)


stored.defvjp(lambda array: (stored(array), None), lambda _, g: (stored(g),))


def flipped(matrices: Float[Array, "*heads i j batch"]) -> Float[Array, "*heads j i batch"]:
    return matrices.swapaxes(-2, -3)


@jax.custom_vjp
def product(
    left: Float[Array, "*heads i k batch"], right: Float[Array, "*heads k j batch"]
) -> Float[Array, "*heads i j batch"]:
    """A matrix product for each member of the batch."""
    plain, inner = functools.partial(jnp.einsum, "...ikb,...kjb->...ijb"), left.shape[-2]

    def unrolled(left: Array, right: Array) -> Array:
        terms = (left[..., :, k, None, :] * right[..., None, k, :, :] for k in range(inner))
        return stored(functools.reduce(jnp.add, terms))

    if inner > MOST_UNROLLED:
        return plain(left, right)
    return by_platform(left, right, cpu=unrolled, accelerator=plain)


def _product_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    (left, right), cotangent = saved, stored(cotangent)
    return product(cotangent, flipped(right)), product(flipped(left), cotangent)


product.defvjp(lambda *pair: (product(*pair), pair), _product_backward)


def _reduced(combine: Any, terms: Array, axis: int) -> Array:
    """Over a short axis, which stays. On a CPU, joining its slices beats XLA's own reduction."""

    def plain(terms: Array) -> Array:
        return combine.reduce(terms, axis, keepdims=True)

    def unrolled(terms: Array) -> Array:
        count = terms.shape[axis]
        slices = (jax.lax.index_in_dim(terms, index, axis) for index in range(count))
        return stored(functools.reduce(combine, slices))

    if terms.shape[axis] > MOST_UNROLLED:
        return plain(terms)
    return by_platform(terms, cpu=unrolled, accelerator=plain)


def _mean(x: Float[Array, "width ..."]) -> Float[Array, "1 ..."]:
    return _reduced(jnp.add, x, 0) / len(x)


@jax.custom_vjp
def standardised(x: Float[Array, "width ..."]) -> Float[Array, "width ..."]:
    """A layer normalisation with no gain or offset, which a linear layer after it would absorb."""
    return _standardised_forward(x)[0]


def _standardised_forward(x: Array) -> tuple[Array, tuple[Array, Array]]:
    centred = x - _mean(x)
    factor = stored(jax.lax.rsqrt(_mean(centred**2) + VARIANCE_FLOOR))
    y = stored(centred * factor)
    return y, (y, factor)


def _standardised_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array]:
    (y, factor), cotangent = saved, stored(cotangent)
    return (stored(factor * (cotangent - _mean(cotangent) - y * _mean(cotangent * y))),)


standardised.defvjp(_standardised_forward, _standardised_backward)


@jax.custom_vjp
def softmax(scores: Float[Array, "... choices batch"]) -> Float[Array, "... choices batch"]:
    odds = stored(jnp.exp(scores - _reduced(jnp.maximum, scores, -2)))
    return stored(odds * stored(1 / _reduced(jnp.add, odds, -2)))


softmax.defvjp(
    lambda scores: (softmax(scores),) * 2,
    lambda y, cotangent: (stored(y * (cotangent - _reduced(jnp.add, cotangent * y, -2))),),
)


class Linear(nn.Module):
    inputs: int
    outputs: int
    use_bias: bool = True

    def setup(self) -> None:
        shape = self.inputs, self.outputs
        self.kernel = self.param("kernel", nn.linear.default_kernel_init, shape)
        if self.use_bias:
            self.bias = self.param("bias", nn.initializers.zeros, self.outputs)

    def __call__(self, x: Float[Array, "inputs ..."]) -> Float[Array, "outputs ..."]:
        y = stored(self.kernel.T @ x.reshape(self.inputs, -1))
        return (stored(y + self.bias[:, None]) if self.use_bias else y).reshape(-1, *x.shape[1:])
