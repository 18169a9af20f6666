"""Plan instances one after another: roll a policy out, then search or solve from its plan."""

import dataclasses
import functools
import logging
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
from jaxatc.allocation.planners import cpsat
from jaxatc.allocation.planners.sampling import Rollout, best_of
from jaxatc.allocation.planners.timetable import Timetable, timetable, trimmed, without_padding
from jaxatc.allocation.rules import Plan
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.programs import program
from jaxatc.core.settings import Integer, Real, settings
from jaxatc.core.types import PyTree
from jaxatc.problem.scoring import Player

log = logging.getLogger(__name__)


@settings
class PlanningConfig:
    samples: Annotated[Integer, Field(ge=1, le=65_536)] | None = None  # None: likeliest actions
    search: bool = False
    seconds: Annotated[Real, Field(gt=0, le=86_400)] = 2.0  # an instance, for search and cpsat
    iterations: Annotated[Integer, Field(ge=1, le=10**12)] | None = None  # to search, not seconds


class Planned(NamedTuple):
    timetable: Timetable
    seconds: float  # compiling apart
    proved_optimal: bool
    finished_by_greedy: bool = False  # since the policy stalled
    iterations: int | None = None  # of the search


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
        config, proved, iterations = self.config, False, None
        key = derive_key(np.uint32(seed), Purpose.EVALUATION_ACTIONS, index)
        policy_key = jax.random.split(key)[0]
        fixed = (self.env, self.player, config.samples or 1)
        first_plan = _compiled(_first_plan, fixed, params, padded, policy_key)
        searches = (config.search or config.iterations) and not self.use_solver
        search = _compiled_search(config) if searches else None

        started = time.perf_counter()
        found = jax.device_get(first_plan(params, padded, policy_key))
        plan, stalled = without_padding(instance, found.plan), bool(found.finished_by_greedy)
        if self.use_solver:
            plan, proved = cpsat.solve(instance, plan, config.seconds, seed)
        elif search:
            plan, iterations = search(instance, plan, [seed, index])
        times = timetable(instance, trimmed(instance, plan) if self.use_solver or search else plan)
        return Planned(times, time.perf_counter() - started, proved, stalled, iterations)


def _compiled_search(config: PlanningConfig) -> Callable[..., tuple[Plan, int]]:
    from jaxatc.allocation.planners.search import budgets  # Numba is slow to import

    budgets.compile_search()

    def search(instance: Instance, plan: Plan, seed: list[int]) -> tuple[Plan, int]:
        found = budgets.improve(instance, plan, seed, config.seconds, config.iterations)
        if not config.iterations and found.iterations < len(plan.order):
            log.warning(
                "The search had no time: %g s allowed %d iterations for %d tasks. Give it more.",
                *(config.seconds, found.iterations, len(plan.order)),
            )
        return found

    return search


def _first_plan(
    env: AllocationEnv,
    player: Player,
    samples: int,
    params: PyTree,
    instance: Instance,
    key: PRNGKeyArray,
) -> Rollout:
    return best_of(env, functools.partial(player, env, params), instance, key, samples)


def _compiled(function: Callable[..., Any], fixed: tuple, *arguments: Any) -> Any:
    """Compiled ahead of the call, so that no time budget pays for it."""
    shapes = tuple(map(np.shape, jax.tree.leaves(arguments)))
    return program(function, fixed, shapes).compile(functools.partial(function, *fixed), *arguments)
