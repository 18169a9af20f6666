"""Plan instances one after another: roll a policy out, then search or solve from its plan."""

import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from pydantic import Field

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.padding import Size, centred, pad, shared_sizes, with_rounding_slack
from jaxatc.allocation.planners import cpsat, search
from jaxatc.allocation.planners.sampling import Rollout, best_of
from jaxatc.allocation.planners.timetable import Timetable, timetable
from jaxatc.allocation.rules import Plan
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.programs import program
from jaxatc.core.settings import Integer, Real, settings
from jaxatc.core.types import PyTree
from jaxatc.core.workers import run_side_by_side, usable_cores
from jaxatc.problem.scoring import Player

SEARCH_SLICE_S = 0.01  # between looks at the clock


@settings
class PlanningConfig:
    samples: Annotated[Integer, Field(ge=1, le=65_536)] | None = None  # None: likeliest actions
    search: bool = False
    seconds: Annotated[Real, Field(gt=0, le=86_400)] = 2.0  # an instance, for search and cpsat


class Planned(NamedTuple):
    timetable: Timetable
    seconds: float  # compiling apart
    proved_optimal: bool
    finished_by_greedy: bool = False  # since the policy stalled


@dataclasses.dataclass(frozen=True)
class Planner:
    env: AllocationEnv
    player: Player
    config: PlanningConfig
    use_solver: bool = False
    fixed_size: Size | None = None  # of a policy that serves only one

    def plan_all(self, instances: Sequence[Instance], params: PyTree, seed: int) -> list[Planned]:
        params = jax.device_put(params)
        sizes = [self.fixed_size or size for size in shared_sizes(instances)]
        # A policy of fixed size may read the coordinates themselves, so they may not be moved.
        in_place = self.fixed_size and self.env.config.order != "simultaneous"
        moved = instances if in_place else map(centred, instances)
        padded = map(jax.device_put, map(pad, map(with_rounding_slack, moved), sizes))
        return [
            self._plan(*versions, params, seed, index)
            for index, versions in enumerate(zip(instances, padded, strict=True))
        ]

    def _plan(
        self, instance: Instance, padded: Instance, params: PyTree, seed: int, index: int
    ) -> Planned:
        config, proved = self.config, False
        key = derive_key(np.uint32(seed), Purpose.EVALUATION_ACTIONS, index)
        policy_key, search_key = jax.random.split(key)
        fixed = (self.env, self.player, config.samples or 1)
        first_plan = _compiled(_first_plan, fixed, params, padded, policy_key)
        if self.use_solver or config.search:
            trim = _compiled(search.trim, (), padded, first_plan.out_info.plan)
        if config.search and not self.use_solver:
            improve = _Improver(padded, first_plan.out_info.plan, search_key)

        started = time.perf_counter()
        plan, _, stalled = jax.device_get(first_plan(params, padded, policy_key))
        if self.use_solver:
            plan, proved = cpsat.solve(instance, plan, config.seconds, seed)
            plan = trim(padded, plan)
        elif config.search:
            plan = trim(padded, improve.until(started + config.seconds, plan))
        return Planned(
            timetable(instance, plan), time.perf_counter() - started, proved, bool(stalled)
        )


def _first_plan(
    env: AllocationEnv,
    player: Player,
    samples: int,
    params: PyTree,
    instance: Instance,
    key: PRNGKeyArray,
) -> Rollout:
    return best_of(env, functools.partial(player, env, params), instance, key, samples)


class _Improver:
    """The compiled search, run in slices until a deadline."""

    def __init__(self, instance: Instance, plan_shape: Plan, key: PRNGKeyArray) -> None:
        self.instance, self.key = instance, key
        self.begin = _compiled(search.begin, (), instance, plan_shape, key)
        self.improve = _compiled(search.improve, (), instance, self.begin.out_info, 0.0, 1)

    def until(self, deadline: float, plan: Plan) -> Plan:
        """A search on each core, as CP-SAT has, and the best plan of them all."""
        cores = usable_cores() if jax.default_backend() == "cpu" else 1
        stop, keys = threading.Event(), jax.random.split(self.key, cores)
        jobs = [functools.partial(self._search, deadline, plan, key, stop) for key in keys]
        return min(run_side_by_side(jobs, cores, stop), key=lambda s: s.best_makespan).best

    def _search(
        self, deadline: float, plan: Plan, key: PRNGKeyArray, stop: threading.Event
    ) -> search.Search:
        state, rounds = self.begin(self.instance, plan, key), 1
        started = now = time.perf_counter()
        while now + SEARCH_SLICE_S < deadline and not stop.is_set():
            progress = (now - started) / (deadline - started)
            state = jax.block_until_ready(self.improve(self.instance, state, progress, rounds))
            before, now = now, time.perf_counter()
            rounds = max(int(rounds * SEARCH_SLICE_S / (now - before)), 1)
        return state


def _compiled(function: Callable[..., Any], fixed: tuple, *arguments: Any) -> Any:
    """Compiled ahead of the call, so that no time budget pays for it."""
    shapes = tuple(map(np.shape, jax.tree.leaves(arguments)))
    return program(function, fixed, shapes).compile(functools.partial(function, *fixed), *arguments)
