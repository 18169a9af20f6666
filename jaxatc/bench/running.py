"""Run benchmarks one after another, each in fresh processes, and then its peer."""

import concurrent.futures
import contextlib
import functools
import logging
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import jax

from jaxatc.bench import arithmetic, h100, rivals
from jaxatc.bench.catalogue import BENCHMARKS
from jaxatc.bench.timing import Rate, measure
from jaxatc.core.errors import InputError, unknown
from jaxatc.core.workers import default_workers, device_kind, prefer_side_by_side, usable_cores

log = logging.getLogger(__name__)

SECONDS, REPEATS = 2.0, 3
Result = dict[str, Any]
_together: Any = None  # in a benchmark's processes, the barrier at which they start


def run_benchmarks(names: Sequence[str]) -> Iterator[Result]:
    """A result for each name in turn, or for every benchmark if there is none."""
    for name in names:
        if name not in BENCHMARKS:
            raise unknown("benchmark", name, BENCHMARKS)
    return filter(None, map(_unless_it_fails, names or BENCHMARKS))


@functools.cache
def describe_machine() -> Result:
    return _in_fresh_processes([None], _machine)[0]


def h100_counts() -> list[Result]:
    h100.require_compiler()
    return [_in_fresh_processes([None], h100.counts, each)[0] for each in ("float32", "bfloat16")]


def _in_fresh_processes(
    cores: Sequence[int | None], function: Callable[..., Result], *arguments: Any
) -> list[Result]:
    """So that peak memory and compile time are their own, and this one holds no accelerator."""
    spawn = multiprocessing.get_context("spawn")
    together = spawn.Barrier(len(cores))
    with contextlib.ExitStack() as stack:
        pools = (ProcessPoolExecutor(1, spawn, _set_up, (core, together)) for core in cores)
        futures = [stack.enter_context(pool).submit(function, *arguments) for pool in pools]
        stack.callback(together.abort)  # if one fails, the others must not wait for it
        return [future.result() for future in concurrent.futures.as_completed(futures)]


def _set_up(core: int | None, together: Any) -> None:
    global _together
    _together = together
    prefer_side_by_side()
    jax.config.update("jax_enable_compilation_cache", False)  # compile times are reported
    if core is not None:
        os.sched_setaffinity(0, {core})
        os.environ["PJRT_NPROC"] = "1"


def _cores() -> Sequence[int | None]:
    """A process on each CPU core, as the peers have; else one process with a thread a device."""
    if describe_machine()["platform"] != "cpu" or not hasattr(os, "sched_setaffinity"):
        return [None]
    return sorted(os.sched_getaffinity(0))[: usable_cores()]


def _machine() -> Result:
    return {
        "device": f"{default_workers()} x {device_kind()}",
        "platform": jax.default_backend(),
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
    parts, peer = _in_fresh_processes(_cores(), _ours, name), BENCHMARKS[name].peer
    added = (key for key in (*Rate._fields, "flop_per_s") if parts[0][key])
    result = parts[0] | {key: sum(part[key] for part in parts) for key in added}
    alone = result | dict.fromkeys(["peer", "peer_per_s", "ratio"])
    if peer is None or not rivals.is_installed():
        return alone
    try:
        rate = rivals.measure_peer(peer, SECONDS, REPEATS)
    except InputError as error:
        log.error("%s has no peer's figure: %.200s", name, error)
        return alone
    theirs: Result = {f"peer_{key}": value for key, value in rate._asdict().items()}
    caveat = peer.caveat
    if (machine := describe_machine())["platform"] != "cpu":
        caveat = f"Ours ran on {machine['device']} with larger batches, and the peer on the CPU."
    theirs |= {"peer": peer.name, "peer_caveat": caveat}
    return result | {**theirs, "ratio": result["per_s"] / rate.per_s}


def _ours(name: str) -> Result:
    benchmark = BENCHMARKS[name]
    with jax.default_device(jax.local_devices()[0]):  # as the first worker, to share its program
        work = benchmark.make_work()
        work.do(0)
    _together.wait()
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
