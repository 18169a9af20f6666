"""Repeat a piece of work on every core or device at once, and count."""

import functools
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

from jaxatc.core.programs import Program
from jaxatc.core.workers import default_workers, run_side_by_side

ACCELERATOR_BATCH_FACTOR = 128

Clock = Callable[[], float]


class Work(NamedTuple):
    do: Callable[[int], int]  # does the numbered piece to its end, and says how many units that was
    program: Program
    flop_per_unit: float | None = None  # in the matrix products that the result needs


class Rate(NamedTuple):
    """Units a second for the whole machine: the median and range over repeats."""

    per_s: float
    low_per_s: float
    high_per_s: float

    @classmethod
    def of(cls, repeats: Sequence[float]) -> "Rate":
        return cls(statistics.median(repeats), min(repeats), max(repeats))


def measure(
    work: Callable[[int], int],
    seconds: float,
    repeats: int,
    workers: int | None = None,
    clock: Clock = time.perf_counter,
) -> Rate:
    count, stop = workers or default_workers(), threading.Event()

    def on_each_worker(job: Callable[[int], Any]) -> list[Any]:
        return run_side_by_side([functools.partial(job, i) for i in range(count)], count, stop)

    def own_rate(worker: int) -> float:
        started, units, piece = clock(), 0, worker
        while not stop.is_set():
            units, piece = units + work(piece), piece + count
            if (elapsed_s := clock() - started) >= seconds:
                return units / elapsed_s
        return 0.0

    on_each_worker(work)  # compiles
    return Rate.of([sum(on_each_worker(own_rate)) for _ in range(repeats)])


def batch_size(on_a_core: int) -> int:
    return on_a_core * (1 if jax.default_backend() == "cpu" else ACCELERATOR_BATCH_FACTOR)
