"""Plan instances one after another: roll a policy out, then search or solve from its plan."""

import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from pydantic import Field

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.planners import cpsat, search
from jaxatc.allocation.planners.sampling import best_of
from jaxatc.allocation.planners.timetable import ROUNDING_PER_AGENT, Timetable, timetable
from jaxatc.allocation.rules import Plan
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.programs import program
from jaxatc.core.settings import Integer, Real, settings
from jaxatc.core.types import Policy, PyTree
from jaxatc.core.workers import run_side_by_side, usable_cores

SEARCH_SLICE_S = 0.01  # between looks at the clock

# From parameters and a temperature. Parameters stay apart from the program, so that seeds share
# one. Must be hashable.
PolicyMaker = Callable[[AllocationEnv, PyTree, Array], Policy]


@settings
class PlanningConfig:
    samples: Annotated[Integer, Field(ge=1, le=65_536)] | None = None  # None: likeliest actions
    search: bool = False
    seconds: Annotated[Real, Field(gt=0, le=86_400)] = 2.0  # an instance, for search and cpsat


class Size(NamedTuple):
    agents: int
    tasks: int
    skills: int

    @classmethod
    def of(cls, instance: Instance) -> "Size":
        return cls(len(instance.speed), *instance.requirements.shape)

    def __str__(self) -> str:
        return f"{self.agents} agents, {self.tasks} tasks and {self.skills} skills"


class Planned(NamedTuple):
    timetable: Timetable
    seconds: float  # compiling apart
    proved_optimal: bool


@dataclasses.dataclass(frozen=True)
class Planner:
    env: AllocationEnv
    make_policy: PolicyMaker
    config: PlanningConfig
    use_solver: bool = False
    fixed_size: Size | None = None  # of a policy that serves only one

    def plan_all(self, instances: Sequence[Instance], params: PyTree, seed: int) -> list[Planned]:
        params = jax.device_put(params)
        sizes = [self.fixed_size or size for size in _shared_sizes(instances)]
        # A policy of fixed size reads the coordinates themselves, so they may not be moved.
        moved = instances if self.fixed_size else map(_centred, instances)
        padded = map(_pad, map(_with_rounding_slack, moved), sizes)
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
        fixed = (self.env, self.make_policy, config.samples or 1)
        first_plan = _compiled(_first_plan, fixed, params, padded, policy_key)
        if self.use_solver or config.search:
            trim = _compiled(search.trim, (), padded, first_plan.out_info)
        if config.search and not self.use_solver:
            improve = _Improver(padded, first_plan.out_info, search_key)

        started = time.perf_counter()
        plan = jax.device_get(first_plan(params, padded, policy_key))
        if self.use_solver:
            plan, proved = cpsat.solve(instance, plan, config.seconds, seed)
            plan = trim(padded, plan)
        elif config.search:
            plan = trim(padded, improve.until(started + config.seconds, plan))
        return Planned(timetable(instance, plan), time.perf_counter() - started, proved)


def _first_plan(
    env: AllocationEnv,
    make_policy: PolicyMaker,
    samples: int,
    params: PyTree,
    instance: Instance,
    key: PRNGKeyArray,
) -> Plan:
    return best_of(env, functools.partial(make_policy, env, params), instance, key, samples)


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


def _shared_sizes(instances: Sequence[Instance]) -> list[Size]:
    """Sizes within a factor of two are padded to one, so a mixed file compiles only a few times."""
    sizes = np.array([Size.of(instance) for instance in instances])
    _, classes = np.unique(np.ceil(np.log2(sizes[:, :2])), axis=0, return_inverse=True)
    largest = [Size(*sizes[classes == index].max(0)) for index in range(classes.max() + 1)]
    return [largest[index] for index in classes]


def _centred(instance: Instance) -> Instance:
    """Float32 would blur a small site that is far from the origin, as on a national grid."""
    centre = np.mean(instance.position, axis=0)
    return instance._replace(home=instance.home - centre, position=instance.position - centre)


def _with_rounding_slack(instance: Instance) -> Instance:
    """Ask for a little less of each skill whose sums float32 rounds, so the team can cover it."""
    amounts = np.vstack([instance.capabilities, instance.requirements])
    exact = (amounts % 1 == 0).all(0) & (amounts.sum(0) < 2**24)
    slack = np.where(exact, 0, len(instance.speed) * ROUNDING_PER_AGENT)
    return instance._replace(requirements=instance.requirements * (1 - slack))


def _pad(instance: Instance, size: Size) -> Instance:
    agents, tasks, skills = size

    def grown(array: Any, *shape: int, like_the_last: bool = False) -> jax.Array:
        extra = [(0, size - now) for size, now in zip(shape, array.shape, strict=True)]
        padded = np.pad(array, extra, "edge") if like_the_last else np.pad(array, extra)
        return jax.device_put(padded.astype(np.float32))

    return Instance(
        home=grown(instance.home, agents, 2, like_the_last=True),
        speed=grown(instance.speed, agents, like_the_last=True),
        capabilities=grown(instance.capabilities, agents, skills),
        position=grown(instance.position, tasks, 2, like_the_last=True),
        requirements=grown(instance.requirements, tasks, skills),
        duration=grown(instance.duration, tasks),
    )
