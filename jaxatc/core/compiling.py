"""`jax.jit`, with the compiler options that suit this project's programs."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from jaxatc.core.platforms import tracing_for

CPU_OPTIONS = {
    # Keep `optimization_barrier` until after fusion; by default the CPU back end drops it early.
    "xla_disable_hlo_passes": "cse_barrier_expander",
    # The older code generator compiles these many small kernels faster, and they run no slower.
    "xla_cpu_use_fusion_emitters": False,
    # Use AVX-512 where there is one; by default XLA stops at half its width.
    "xla_cpu_prefer_vector_width": 512,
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

    @functools.wraps(function)
    def for_this_platform(*args: Any, **kwargs: Any) -> Any:
        with tracing_for(tracing_for.value or jax.default_backend()):
            return function(*args, **kwargs)

    return jax.jit(for_this_platform, compiler_options=compiler_options(), **options)
