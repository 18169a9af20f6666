"""Repeat a piece of work on every core or device at once, and count."""

import functools
import statistics
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxatc.runs.workers import default_workers, run_side_by_side

# Does the numbered piece of work to its end, and returns how many units that was.
Work = Callable[[int], int]
Clock = Callable[[], float]


class Rate(NamedTuple):
    """Units a second for the whole machine: the median and range over repeats."""

    per_s: float
    low_per_s: float
    high_per_s: float


def measure(
    work: Work,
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
    rates = [sum(on_each_worker(own_rate)) for _ in range(repeats)]
    return Rate(statistics.median(rates), min(rates), max(rates))
