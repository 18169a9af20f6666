"""Run benchmarks one after another, each in a fresh process, and then its peer."""

import concurrent.futures
import logging
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from jaxatc.bench import arithmetic, rivals
from jaxatc.bench.catalogue import BENCHMARKS
from jaxatc.bench.timing import measure
from jaxatc.errors import InputError, unknown
from jaxatc.workers import default_workers, device_kind, prefer_side_by_side

log = logging.getLogger(__name__)

SECONDS, REPEATS = 2.0, 3
Result = dict[str, Any]


def run_benchmarks(names: Sequence[str]) -> Iterator[Result]:
    """A result for each name in turn, or for every benchmark if there is none."""
    for name in names:
        if name not in BENCHMARKS:
            raise unknown("benchmark", name, BENCHMARKS)
    return filter(None, map(_unless_it_fails, names or BENCHMARKS))


def describe_machine() -> Result:
    return _in_fresh_process(_machine)


def _in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """So that peak memory and compile time are its own, and this process holds no accelerator."""
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn, prefer_side_by_side) as pool:
        return pool.submit(function, *arguments).result()


def _machine() -> Result:
    return {
        "device": f"{default_workers()} x {device_kind()}",
        "jax": jax.__version__,
        "peak_flop_per_s": arithmetic.peak_flop_per_s(),
    }


def _unless_it_fails(name: str) -> Result | None:
    try:
        return _with_peer(name)
    except (InputError, concurrent.futures.BrokenExecutor, jax.errors.JaxRuntimeError) as error:
        log.error("%s is left out: %.200s", name, error)  # most often it ran out of memory
        return None


def _with_peer(name: str) -> Result:
    result, peer = _in_fresh_process(_ours, name), BENCHMARKS[name].peer
    if peer is None or not rivals.is_installed():
        return result | dict.fromkeys(["peer", "peer_per_s", "ratio"])
    rate = rivals.measure_peer(peer, SECONDS, REPEATS)
    theirs = {f"peer_{key}": value for key, value in rate._asdict().items()}
    return result | {"peer": peer.name, **theirs, "ratio": result["per_s"] / rate.per_s}


def _ours(name: str) -> Result:
    benchmark = BENCHMARKS[name]
    with jax.default_device(jax.local_devices()[0]):  # as the first worker, to share its program
        work = benchmark.make_work()
    rate = measure(work.do, SECONDS, REPEATS)
    result = {
        "name": name,
        "unit": benchmark.unit,
        **rate._asdict(),
        "compile_s": work.program.compile_s,
        "program_mb": work.program.memory_bytes / 1e6,
        "process_mb": _process_peak_mb(),
        "flop_per_s": None,
    }
    if work.flop_per_unit:
        result["flop_per_s"] = rate.per_s * work.flop_per_unit
    return result


def _process_peak_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)
