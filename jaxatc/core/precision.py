"""How many bits the rules are worked out with, whatever the machine's defaults."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax

Function = TypeVar("Function", bound=Callable[..., Any])


def in_float32(function: Function) -> Function:
    """The rules and stored states are 32 bits wide, whatever JAX_ENABLE_X64 says."""

    @functools.wraps(function)
    def narrowed(*args: Any, **kwargs: Any) -> Any:
        with jax.enable_x64(False):
            return function(*args, **kwargs)

    return cast(Function, narrowed)


def with_exact_products(function: Function) -> Function:
    """For rules. By default, a GPU or TPU rounds a product's operands to 10 or 7 bits."""

    @functools.wraps(function)
    def exact(*args: Any, **kwargs: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(*args, **kwargs)

    return cast(Function, exact)
