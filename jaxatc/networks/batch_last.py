"""Layers on arrays whose features come first and whose batch comes last.

A CPU is slow at many small products and short sums. With the batch last, they all vectorise.
"""

import functools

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


stored.defvjp(lambda array: (materialised(array), None), lambda _, g: (materialised(g),))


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
        return materialised(functools.reduce(jnp.add, terms))

    if inner > MOST_UNROLLED:
        return plain(left, right)
    return by_platform(left, right, cpu=unrolled, accelerator=plain)


def _product_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    (left, right), cotangent = saved, materialised(cotangent)
    return product(cotangent, flipped(right)), product(flipped(left), cotangent)


product.defvjp(lambda *pair: (product(*pair), pair), _product_backward)


def standardised(x: Float[Array, "width ..."]) -> Float[Array, "width ..."]:
    """A layer normalisation with no gain or offset, which a linear layer after it would absorb."""
    centred = x - stored(x.mean(0))
    return stored(centred * stored(jax.lax.rsqrt((centred**2).mean(0) + VARIANCE_FLOOR)))


def softmax(scores: Float[Array, "... choices batch"]) -> Float[Array, "... choices batch"]:
    largest = materialised(jax.lax.stop_gradient(scores).max(-2, keepdims=True))
    odds = stored(jnp.exp(scores - largest))
    return stored(odds * stored(1 / odds.sum(-2, keepdims=True)))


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
