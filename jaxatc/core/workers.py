"""Jobs side by side: a thread for each CPU core, or for each accelerator.

Threads share compiled programs and memory, and XLA releases the GIL while it computes.
"""

import concurrent.futures
import contextlib
import importlib
import itertools
import math
import os
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import threadpoolctl

Outcome = TypeVar("Outcome")
CPU_INFO = Path("/proc/cpuinfo")
GENERATION_FACTS = ("cpu family", "model", "CPU implementer", "CPU part")  # of x86, then of Arm


def prefer_side_by_side() -> None:
    """Let threads run programs on the CPU at once. Takes effect only before JAX's first use."""
    jax.config.update("jax_cpu_enable_async_dispatch", False)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """JAX's eigendecompositions run in SciPy's BLAS, whose rounding depends on its threads."""
    importlib.import_module("scipy.linalg")
    with threadpoolctl.threadpool_limits(1, "blas"):
        yield


def usable_cores() -> int:
    pinned = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if pinned else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's quota, if it has one
        quota_us, period_us = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota_us / period_us))
    return cores


def _processor_facts() -> dict[str, str]:
    lines = CPU_INFO.read_text().splitlines() if CPU_INFO.exists() else []
    pairs = (line.partition(":") for line in reversed(lines))  # so that the first core's stay
    return {name.strip(): value.strip() for name, _, value in pairs}


def device_kind() -> str:
    if jax.default_backend() != "cpu":
        return jax.local_devices()[0].device_kind
    return f"{_processor_facts().get('model name', platform.machine())} core"


def processor_generation() -> str:
    """Virtual machines often give one name, such as "AMD EPYC", to processors that round apart."""
    facts = _processor_facts() if jax.default_backend() == "cpu" else {}
    return ", ".join(f"{name} {facts[name]}" for name in GENERATION_FACTS if name in facts)


def default_workers() -> int:
    return usable_cores() if jax.default_backend() == "cpu" else jax.local_device_count()


def run_side_by_side(
    jobs: Sequence[Callable[[], Outcome]], workers: int | None, stop: threading.Event
) -> list[Outcome]:
    """Outcomes in the order of `jobs`. An error or Ctrl-C sets `stop`, and waits for the rest."""
    devices = itertools.cycle(jax.local_devices())
    own = threading.local()

    def take_a_device() -> None:
        own.device = next(devices)

    def on_own_device(job: Callable[[], Any]) -> Any:
        with jax.default_device(own.device), jax.enable_x64(False):
            return job()

    count = workers or default_workers()
    with concurrent.futures.ThreadPoolExecutor(count, initializer=take_a_device) as pool:
        try:
            futures = [pool.submit(on_own_device, job) for job in jobs]
            for future in concurrent.futures.as_completed(futures):
                future.result()
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]
