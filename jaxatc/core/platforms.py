"""What pays on a CPU and costs on an accelerator. Each is chosen when a program is lowered.

A CPU gains by skipping work and by keeping kernels small. On an accelerator, every branch on data
makes the host wait, and every barrier is another trip through memory.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, ArrayLike, Bool

from jaxatc.core.types import Tree, select

Outcome = TypeVar("Outcome")

MOST_FOLDS = 8

# Where the platform is known while tracing, only its own form need be traced.
tracing_for = jax.make_user_context(None)


def by_platform(
    *arguments: Any, cpu: Callable[..., Outcome], accelerator: Callable[..., Outcome]
) -> Outcome:
    """One of two forms of the same function."""
    if tracing_for.value is None:
        return jax.lax.platform_dependent(*arguments, cpu=cpu, default=accelerator)
    return (cpu if tracing_for.value == "cpu" else accelerator)(*arguments)


_barrier_call = jax.jit(jax.lax.optimization_barrier)


@jax.jit
def _barrier_under_any_jit(tree: Tree) -> Tree:
    """Without `compiling.jit`'s options XLA drops a barrier early, but it keeps such a call."""

    def call(tree: Tree) -> Tree:
        with set_xla_metadata(inlineable="false"):
            return _barrier_call(tree)

    return by_platform(tree, cpu=call, accelerator=lambda tree: tree)


def computed_once(tree: Tree) -> Tree:
    """The same values. Without this, XLA on a CPU works them out again inside each use."""
    if tracing_for.value is None:
        return _barrier_under_any_jit(tree)
    return by_platform(tree, cpu=jax.lax.optimization_barrier, accelerator=lambda tree: tree)


def materialised(array: Array) -> Array:
    """The same values, worked out once and into a buffer of their own.

    On a CPU, a kernel that writes over one of its inputs does not vectorise. XLA reuses a buffer
    only for the same shape, so the result passes through another.
    """
    return computed_once(array[None])[0]


def reduce_rows(combine: Any, term: Callable[[Array], Array], rows: Array) -> Array:
    """`combine.reduce(term(rows))`, for `jnp.add` or `jnp.minimum` and an elementwise `term`.

    A CPU would store every term before it reduced them. Combining slices first halves its time.
    """

    def plain(rows: Array) -> Array:
        return combine.reduce(term(rows))

    def folded(rows: Array) -> Array:
        # A minimum is the same if slices overlap, so their number need not divide the rows.
        fits = (n for n in range(1, MOST_FOLDS + 1) if combine is jnp.minimum or len(rows) % n == 0)
        size = -(-len(rows) // max(fits))
        starts = (min(start, len(rows) - size) for start in range(0, len(rows), size))
        terms = (term(rows[start : start + size]) for start in starts)
        return combine.reduce(materialised(functools.reduce(combine, terms)))

    # XLA turns a loop over less than 1 kB into one CPU kernel, which cannot hold a barrier.
    if len(rows) <= MOST_FOLDS or rows.nbytes < 1024:
        return plain(rows)
    return by_platform(rows, cpu=folded, accelerator=plain)


def lesser(first: ArrayLike, second: ArrayLike) -> Array:
    """`jnp.minimum` for numbers that are never NaN: one instruction on a CPU, and not five."""
    return jnp.where(jnp.less(first, second), first, second)


def greater(first: ArrayLike, second: ArrayLike) -> Array:
    return jnp.where(jnp.greater(first, second), first, second)


def clipped(value: ArrayLike, least: ArrayLike, most: ArrayLike) -> Array:
    return lesser(greater(value, least), most)


def repeat_while(
    going_on: Callable[[Tree], Bool[Array, ""]],
    advance: Callable[[Tree], Tree],
    start: Tree,
    most_rounds: int,
) -> Tree:
    """A `while_loop` with a bound. An accelerator makes every round, and keeps those it needs."""

    def stopping_early(start: Tree) -> Tree:
        return jax.lax.while_loop(
            lambda carry: going_on(carry[1]) & (carry[0] < most_rounds),
            lambda carry: (carry[0] + 1, advance(carry[1])),
            (jnp.int32(0), start),
        )[1]

    def one_round(_: Array, now: Tree) -> Tree:
        return select(going_on(now), advance(now), now)

    every_round = functools.partial(jax.lax.fori_loop, 0, most_rounds, one_round)
    return by_platform(start, cpu=stopping_early, accelerator=every_round)
