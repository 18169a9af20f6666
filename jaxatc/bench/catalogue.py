"""The benchmarks by name."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.generators.sectors import SPACING_NM
from jaxatc.bench import learning
from jaxatc.bench.environments import random_play
from jaxatc.bench.rivals import Peer
from jaxatc.bench.timing import Work, batch_size
from jaxatc.networks.registry import BUILT_IN, FLATTEN
from jaxatc.problem.registry import make

# Flights are followed for about as long as they take when they are well controlled.
FLIGHT_STEPS = 80


class Benchmark(NamedTuple):
    unit: str
    make_work: Callable[[], Work]
    peer: Peer | None = None


def _environment(name: str, on_a_core: int, most_steps: int, **settings: Any) -> Benchmark:
    def make_work() -> Work:
        return random_play(make(name, **settings), batch_size(on_a_core), most_steps)

    return Benchmark("decisions", make_work)


def _airspace(sectors: int, on_a_core: int) -> Benchmark:
    same_work = {
        "aircraft": 50 * sectors,
        "side_nm": SPACING_NM * math.sqrt(sectors),
        "step_s": AtcConfig().step_s,
        "neighbours": AtcConfig().neighbours,
    }
    caveat = f"On each core, it flies one scenario and we fly a batch of {on_a_core}."
    peer = Peer("BlueSky", "bluesky_steps.py", same_work, caveat) if sectors <= 10 else None
    return _environment("atc-stage4", on_a_core, FLIGHT_STEPS, sectors=sectors)._replace(peer=peer)


def _many_scenarios(count: int) -> Benchmark:
    return Benchmark("decisions", lambda: random_play(make("atc-stage3"), count, 48))


def _legacy_training(order: str) -> Benchmark:
    chosen = {"env.order": order, "network.readout": "pooled", "checkpoint.updates_per_chunk": 1}
    return Benchmark("decisions", partial(learning.training, "allocation", "gat", chosen))


_pyg = partial(Peer, "PyTorch Geometric", "pyg_gat.py", learning.LEGACY_SIZES)
_gym = partial(Peer, "bluesky-gym with Stable-Baselines3", "bluesky_gym_training.py", {})

BENCHMARKS = {
    "env-8": _environment("atc-stage3", 64, 48),
    "env-50": _airspace(1, 16),
    "env-500": _airspace(10, 1),
    "env-5000": _airspace(100, 1),
    "env-obstacles": _environment("atc-obstacles", 64, FLIGHT_STEPS),
    "env-allocation": _environment("allocation", 32, 200),
    "env-allocation-agent-first": _environment("allocation", 32, 200, order="agent-first"),
    "env-allocation-simultaneous": _environment("allocation", 32, 200, order="simultaneous"),
    "scenarios-1000": _many_scenarios(1000),
    "scenarios-10000": _many_scenarios(10_000),
    **{
        f"network-{arch}-{backend}": Benchmark(
            "observations", partial(learning.atc_network, arch, backend)
        )
        for arch in (*BUILT_IN, FLATTEN)
        for backend in ("dense", "jraph")
        if (arch, backend) != (FLATTEN, "jraph")  # it has no graph
    },
    "legacy-gat": Benchmark(
        "graphs",
        partial(learning.legacy_gat, "dense"),
        _pyg("It works on a list of edges, and we on dense arrays. See legacy-gat-jraph."),
    ),
    "legacy-gat-jraph": Benchmark(
        "graphs", partial(learning.legacy_gat, "jraph"), _pyg("Both work on a list of edges.")
    ),
    "train-atc": Benchmark(
        "decisions",
        partial(learning.training, "atc-stage4", "gat"),
        _gym("Each as it comes: it trains one aircraft for 10 epochs, and we train 50 for one."),
    ),
    "train-equal-work": Benchmark(
        "decisions",
        learning.training_like_stable_baselines,
        _gym(
            "One aircraft, and the same network, rollout, minibatches and epochs. "
            "It also flies that aircraft's intruders, and we batch 16 scenarios."
        ),
    ),
    "train-allocation": Benchmark("decisions", partial(learning.training, "allocation", "gat")),
    "train-legacy-gat": _legacy_training("simultaneous"),
    "train-legacy-gat-agent-first": _legacy_training("agent-first"),
}
