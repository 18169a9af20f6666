"""The benchmarks by name."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from jaxatc.bench.environments import random_play
from jaxatc.bench.timing import Work, measure
from jaxatc.envs.registry import make
from jaxatc.errors import unknown

SECONDS, REPEATS = 2.0, 3


class Benchmark(NamedTuple):
    unit: str
    make_work: Callable[[], Work]


def _environment(name: str, scenarios: int, most_steps: int, **settings: Any) -> Benchmark:
    return Benchmark(
        "decisions", lambda: random_play(make(name, **settings), scenarios, most_steps)
    )


# Flights are followed for about as long as they take when they are well controlled.
BENCHMARKS = {
    "env-8": _environment("atc-stage3", 64, 48),
    "env-50": _environment("atc-stage4", 16, 80),
    "env-allocation": _environment("allocation", 32, 200),
    "env-allocation-agent-first": _environment("allocation", 32, 200, order="agent-first"),
}


def run_benchmarks(names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A result for each name in turn, or for every benchmark if there is none."""
    for name in names:
        if name not in BENCHMARKS:
            raise unknown("benchmark", name, BENCHMARKS)
    return map(_run, names or BENCHMARKS)


def _run(name: str) -> dict[str, Any]:
    benchmark = BENCHMARKS[name]
    rate = measure(benchmark.make_work(), SECONDS, REPEATS)
    no_peer = dict.fromkeys(["peer", "peer_per_s", "ratio"])
    return {"name": name, "unit": benchmark.unit, **rate._asdict(), **no_peer}
