"""Dense layers whose gradients are fast on a CPU. They have no forward-mode derivative."""

import functools
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
from jaxtyping import Array, Float


@jax.custom_vjp
def _matmul(x: Float[Array, "rows inputs"], w: Float[Array, "inputs outputs"]) -> Array:
    return x @ w


def _matmul_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, w = saved
    # XLA's fast CPU kernel takes no transposed left operand, so transpose it for real first.
    return cotangent @ w.T, jax.lax.optimization_barrier(x.T) @ cotangent


_matmul.defvjp(lambda x, w: (x @ w, (x, w)), _matmul_backward)


def _dot_general(x: Array, w: Array, *_: Any, **__: Any) -> Array:
    return _matmul(x.reshape(-1, x.shape[-1]), w).reshape(*x.shape[:-1], -1)


Dense = functools.partial(nn.Dense, dot_general=_dot_general)


class Mlp(nn.Module):
    widths: Sequence[int]

    @nn.compact
    def __call__(self, x: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        rows = x.reshape(-1, x.shape[-1])
        for width in self.widths:
            rows = nn.relu(Dense(width, kernel_init=nn.initializers.he_normal())(rows))
        # Without the barrier XLA repeats the last activation for each shape that it is used in.
        return jax.lax.optimization_barrier(rows).reshape(*x.shape[:-1], -1)
