"""`jax.jit`, with the compiler options that suit this project's programs."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax

Function = TypeVar("Function", bound=Callable[..., Any])

CPU_OPTIONS = {
    # Keep `optimization_barrier` until after fusion; by default the CPU back end drops it early.
    "xla_disable_hlo_passes": "cse_barrier_expander",
    # The older code generator compiles these many small kernels faster, and they run no slower.
    "xla_cpu_use_fusion_emitters": False,
    # Order kernels so that buffers are reused soon, while they are in the cache.
    "xla_cpu_enable_concurrency_optimized_scheduler": False,
}


@functools.cache
def compiler_options() -> dict[str, Any]:
    """The options that this version of XLA knows. They change speed, and at most rounding."""
    if jax.default_backend() != "cpu":
        return {}
    return {name: value for name, value in CPU_OPTIONS.items() if _accepted({name: value})}


def _accepted(options: dict[str, Any]) -> bool:
    try:
        jax.jit(jax.lax.optimization_barrier, compiler_options=options).lower(0.0).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def materialised(array: jax.Array) -> jax.Array:
    """The same values, worked out once and into a buffer of their own.

    On a CPU, a kernel that writes over one of its inputs does not vectorise. XLA reuses a buffer
    only for the same shape, so the result passes through another.
    """
    return jax.lax.optimization_barrier(array[None])[0]


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit`, with the compiler options that make these environments fast on a CPU.

    Use it on outermost functions only, since JAX refuses compiler options on a nested `jit`.

    Args:
        function: What to compile.
        **options: As for `jax.jit`, such as `static_argnames`.

    Returns:
        The compiled function. The options change its speed, and at most its rounding.

    Example:
        >>> import jax, jaxatc
        >>> reset = jaxatc.compiling.jit(jax.vmap(jaxatc.make("atc-stage1").reset))
        >>> state, step = reset(jax.random.split(jax.random.key(0), 64))
        >>> step.active.shape
        (64, 1)
    """
    return jax.jit(function, compiler_options=compiler_options(), **options)


def in_float32(function: Function) -> Function:
    """The rules and stored states are 32 bits wide, whatever JAX_ENABLE_X64 says."""

    @functools.wraps(function)
    def narrowed(*args: Any, **kwargs: Any) -> Any:
        with jax.enable_x64(False):
            return function(*args, **kwargs)

    return cast(Function, narrowed)
