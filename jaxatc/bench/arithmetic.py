"""Floating-point operations: how many a function needs, and how many the machine can do."""

import math
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr

from jaxatc.bench.timing import measure
from jaxatc.core.platforms import tracing_for
from jaxatc.core.workers import default_workers

CPU_SIDE, ACCELERATOR_SIDE = 2048, 8192


def matrix_flop(function: Callable[..., Any], *arguments: Any) -> int:
    """Two for each multiply-add in the matrix products that the outputs depend on. No loops."""

    def count(jaxpr: Any) -> int:
        total = 0
        for equation in jaxpr.eqns:
            if equation.primitive.name == "dot_general":
                (summed, _), _ = equation.params["dimension_numbers"]
                depth = math.prod(equation.invars[0].aval.shape[axis] for axis in summed)
                total += 2 * depth * equation.outvars[0].aval.size
            total += sum(
                count(inner) for inner in equation.params.values() if hasattr(inner, "eqns")
            )
        return total

    with tracing_for("gpu"):  # the plain form of each layer
        jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    return count(dce_jaxpr(jaxpr, used_outputs=True)[0])


def peak_flop_per_s() -> float:
    """The best rate of a large float32 product on the whole machine, by XLA or by NumPy."""
    on_cpu = jax.default_backend() == "cpu"
    side = CPU_SIDE if on_cpu else ACCELERATOR_SIDE
    flop, square = 2 * side**3, jax.jit(lambda matrix: matrix @ matrix)
    matrix = np.random.default_rng(0).random((side, side), np.float32)
    held: dict[int, jax.Array] = {}

    def by_xla(piece: int) -> int:
        worker = piece % default_workers()
        if worker not in held:
            held[worker] = jax.numpy.asarray(matrix)
        square(held[worker]).block_until_ready()
        return flop

    rates = [measure(by_xla, seconds=0.5, repeats=2).high_per_s]
    for _ in range(8 * on_cpu):
        started = time.perf_counter()
        matrix @ matrix
        rates.append(flop / (time.perf_counter() - started))
    return max(rates)
