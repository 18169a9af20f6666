"""Chains side by side, for a time or for a number of iterations."""

import functools
import threading
import time
from typing import Any, NamedTuple

import numpy as np

from jaxatc.allocation.instance import Instance
from jaxatc.allocation.planners.search.annealing import MEAN_RETURN, Chain, Tuning, anneal
from jaxatc.allocation.planners.search.drafts import Site
from jaxatc.allocation.rules import Plan
from jaxatc.core.workers import run_side_by_side, usable_cores

SLICE_S = 0.01  # between looks at the clock
# A count of iterations is shared by this many chains on any machine, so that it can be repeated.
COUNTED_CHAINS = 2
COUNTED_SLICE = 50


class Searched(NamedTuple):
    plan: Plan
    iterations: int  # of all the chains


@functools.cache
def compile_search() -> None:
    """Ahead of the first search, so that no budget pays for it. Numba keeps the code on disk."""
    one: Any = np.ones((1, 1))
    errand = Instance(one.repeat(2, 1), one[0], one, one.repeat(2, 1), one, one[0])
    improve(errand, Plan(np.zeros(1, int), one > 0), [0], iterations=1)  # type: ignore[arg-type]


def improve(
    instance: Instance,
    plan: Plan,
    seed: list[int],
    seconds: float = np.inf,
    iterations: int | None = None,
    tuning: Tuning = Tuning(),  # noqa: B008
) -> Searched:
    """The least late plan found, and of those the shortest. It is never worse than `plan`."""
    deadline, stop = time.perf_counter() + seconds, threading.Event()
    site = Site.of(instance, np.asarray(plan.order))
    seeds = np.random.SeedSequence(seed).spawn(COUNTED_CHAINS if iterations else usable_cores())
    chains = [Chain.begin(site, plan, own) for own in seeds]
    busy = chains[0].outcomes[0, MEAN_RETURN] - site.available_from.min()
    step = abs(busy) * len(site.pace) / np.sum(plan.coalitions)

    def counted(chain: Chain, total: int) -> int:
        for done in range(0, total, COUNTED_SLICE):
            if stop.is_set():
                break
            anneal(site, chain, tuning, step, done / total, min(COUNTED_SLICE, total - done))
        return total

    def timed(chain: Chain) -> int:
        started = now = time.perf_counter()
        done, count = 0, 1
        while now < deadline and not stop.is_set():
            anneal(site, chain, tuning, step, (now - started) / (deadline - started), count)
            before, now, done = now, time.perf_counter(), done + count
            count = int(np.clip(count * SLICE_S / max(now - before, 1e-6), 1, 4 * count))
        return done

    jobs = [
        functools.partial(counted, chain, len(range(index, iterations, len(chains))))
        if iterations
        else functools.partial(timed, chain)
        for index, chain in enumerate(chains)
    ]
    done = sum(run_side_by_side(jobs, usable_cores(), stop))
    best = min(chains, key=lambda chain: (np.float32(chain.outcomes[1, 0]), chain.outcomes[1, 1]))
    return Searched(best.best.as_plan(), done)
