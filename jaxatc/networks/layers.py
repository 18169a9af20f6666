"""Dense layers that are fast on a CPU. They have no forward-mode derivative."""

import functools
import math
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.core.platforms import by_platform, computed_once, materialised

# A CPU does not vectorise short rows, so the bias is added to this many laid end to end.
ROWS_JOINED = 8
BESIDE = "_beside"  # ends the name of the kernel of an optional input


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _affine(
    relu: bool,
    x: Float[Array, "rows inputs"],
    w: Float[Array, "inputs outputs"],
    bias: Float[Array, " outputs"] | None,
) -> Float[Array, "rows outputs"]:
    joined = math.gcd(len(x), ROWS_JOINED)
    y = (x @ w).reshape(-1, joined * w.shape[1])
    if bias is not None:
        y += computed_once(jnp.tile(bias, joined))
    return materialised(jnp.maximum(y, 0) if relu else y).reshape(len(x), -1)


def _affine_forward(relu: bool, x: Array, w: Array, bias: Array | None) -> tuple[Array, tuple]:
    y = _affine(relu, x, w, bias)
    return y, (x, w, bias, y)


def _affine_backward(relu: bool, saved: tuple, cotangent: Array) -> tuple:
    x, w, bias, y = saved
    cotangent = materialised(jnp.where(y > 0, cotangent, 0) if relu else cotangent)
    # XLA's fast CPU kernel takes no transposed left operand, so transpose it for real first.
    for_w = computed_once(x.T) @ cotangent
    return cotangent @ w.T, for_w, None if bias is None else cotangent.sum(0)


_affine.defvjp(_affine_forward, _affine_backward)


def _plain_affine(relu: bool, x: Array, w: Array, bias: Array | None) -> Array:
    y = x @ w if bias is None else x @ w + bias
    return nn.relu(y) if relu else y


class Dense(nn.Module):
    """flax's layer of this name, with the same parameters, and a ReLU if asked.

    It works in bfloat16 if its input is that. Each named input `beside` the first has a kernel of
    its own, and is ignored if the parameters were made without it.
    """

    features: int
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer = nn.linear.default_kernel_init
    relu: bool = False

    @nn.compact
    def __call__(
        self, x: Float[Array, "... inputs"], **beside: Float[Array, "... more"]
    ) -> Float[Array, "... outputs"]:
        w = self.param("kernel", self.kernel_init, (x.shape[-1], self.features))
        for name, more in beside.items():
            if self.is_initializing() or self.has_variable("params", name + BESIDE):
                own = self.param(name + BESIDE, self.kernel_init, (more.shape[-1], self.features))
                x, w = jnp.concatenate([x, more], -1, dtype=x.dtype), jnp.concatenate([w, own])
        bias = self.param("bias", nn.initializers.zeros, self.features) if self.use_bias else None
        dtype = x.dtype if x.dtype == jnp.bfloat16 else w.dtype
        y = by_platform(
            *jax.tree.map(lambda leaf: leaf.astype(dtype), (x.reshape(-1, len(w)), w, bias)),
            cpu=functools.partial(_affine, self.relu),
            accelerator=functools.partial(_plain_affine, self.relu),
        )
        return y.reshape(*x.shape[:-1], self.features)


class Mlp(nn.Module):
    widths: Sequence[int]

    @nn.compact
    def __call__(
        self, x: Float[Array, "... inputs"], **beside: Float[Array, "... more"]
    ) -> Float[Array, "... outputs"]:
        for width in self.widths:
            x = Dense(width, kernel_init=nn.initializers.he_normal(), relu=True)(x, **beside)
            beside = {}
        return x
