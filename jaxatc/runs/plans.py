"""Allocation policies on instances, from a file or from the generator."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxatc.allocation.config import AllocationConfig, Order
from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.files.instances import NamedInstance, from_padded
from jaxatc.allocation.generator import generate
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.networks.readouts import allocation_network, order_of
from jaxatc.allocation.orders import ORDERS
from jaxatc.allocation.planners import cpsat
from jaxatc.allocation.planners.planner import Planned, Planner, PlanningConfig, Size
from jaxatc.core.errors import InputError
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.settings import Settings, build, split_by_group
from jaxatc.core.types import PyTree, take
from jaxatc.networks.config import AllocationNetworkConfig
from jaxatc.runs.config import STREAMS, EvaluationConfig
from jaxatc.runs.policies import Player, check_network_settings, read_policy
from jaxatc.runs.problems import ALLOCATION
from jaxatc.runs.sources import Source

SOLVER, UNTRAINED = "cpsat", "untrained"


class Entrant(NamedTuple):
    planner: Planner
    params: PyTree


class Plans(NamedTuple):
    """One policy's plans for a list of instances."""

    instances: Sequence[NamedInstance]
    planned: list[Planned]

    def summary(self) -> dict[str, Any]:
        mean = statistics.fmean(plan.timetable.makespan for plan in self.planned)
        return {
            "instances": len(self.planned),
            "mean_makespan": mean,
            "mean_return": -mean,
            "seconds_per_instance": statistics.fmean(plan.seconds for plan in self.planned),
        }

    def result(self) -> dict[str, Any]:
        plans = [
            {
                "name": named.name,
                "makespan": plan.timetable.makespan,
                "routes": plan.timetable.routes,
                "start_times": plan.timetable.start.tolist(),
                "proved_optimal": plan.proved_optimal,
            }
            for named, plan in zip(self.instances, self.planned, strict=True)
        ]
        return self.summary() | {"plans": plans}


def plan_generated(
    player: Player, params: PyTree, config: AllocationConfig, evaluation: EvaluationConfig
) -> Plans:
    """One pass over the generated instances that a run is tested on."""
    entrant = _enter(player, params, config, PlanningConfig())
    return _plan(entrant, _generated(config, evaluation), evaluation.seed)


def plan_policies(names: Sequence[str], source: Source, values: Settings) -> Iterator[Plans]:
    """Each named policy's plans for the same instances."""
    groups = {
        "env": AllocationConfig,
        "network": AllocationNetworkConfig,
        "evaluation": EvaluationConfig,
        "planning": PlanningConfig,
    }
    chosen = split_by_group(values, groups)
    check_network_settings(ALLOCATION, chosen["network"])
    if "order" in chosen["env"]:
        raise InputError("env.order follows from the policy. Leave it out.")
    if source.instances and chosen["env"]:
        raise InputError("The env settings apply to --env allocation, not to --instances FILE.")
    count = len(source.instances) or source.budget.test_scenarios
    evaluation = build(EvaluationConfig, {"scenarios": count} | chosen["evaluation"], "evaluation.")
    planning = build(PlanningConfig, chosen["planning"], "planning.")
    if "seconds" in chosen["planning"] and not planning.search and SOLVER not in names:
        raise InputError("--seconds is the time for --search or cpsat. Add one of them.")
    config = build(AllocationConfig, chosen["env"], "env.")
    instances = source.instances[: evaluation.scenarios] or _generated(config, evaluation)

    entrants = [_named(name, chosen["network"], planning) for name in names]
    for name, entrant in zip(names, entrants, strict=True):  # refuse before any long work
        _check_size(name, entrant.planner, instances)
    return (_plan(entrant, instances, evaluation.seed) for entrant in entrants)


def _plan(entrant: Entrant, instances: Sequence[NamedInstance], seed: int) -> Plans:
    arrays = [named.instance for named in instances]
    return Plans(instances, entrant.planner.plan_all(arrays, entrant.params, seed))


def _named(name: str, network_settings: Settings, planning: PlanningConfig) -> Entrant:
    config, sample = AllocationConfig(), planning.samples is not None
    if name == SOLVER:
        cpsat.import_solver()
        once = dataclasses.replace(planning, samples=None)
        return Entrant(Planner(_env("task-first"), Player("greedy"), once, use_solver=True), None)
    if name in ALLOCATION.baselines:
        return _enter(Player(baseline=name), None, config, planning)
    if name == UNTRAINED:
        network = allocation_network("deepsets", AllocationNetworkConfig())
        key = derive_key(0, Purpose.PARAMETERS)
        params = jax.jit(lambda: network.init(key, _env("task-first").reset(key)[1].observation))()
        return _enter(Player(network=network, sample=sample), params["params"], config, planning)
    stored = read_policy(name, ALLOCATION, network_settings)
    trained_on = build(AllocationConfig, stored.env_settings, "env.")
    return _enter(
        Player(network=stored.network, sample=sample), stored.params, trained_on, planning
    )


def _enter(
    player: Player, params: PyTree, trained_on: AllocationConfig, planning: PlanningConfig
) -> Entrant:
    """`random` is the yardstick of the Legacy GAT, so it decides in the same order."""
    order: Order = "agent-first" if player.baseline == "random" else "task-first"
    size = None
    if player.network is not None and order_of(player.network.config) == "agent-first":
        order, size = "agent-first", Size(trained_on.agents, trained_on.tasks, trained_on.skills)
    return Entrant(Planner(_env(order), player, planning, fixed_size=size), params)


@functools.cache
def _env(order: Order) -> AllocationEnv:
    """One object for each order, so that compiled programs are shared."""
    return ORDERS[order](AllocationConfig(order=order))


def _check_size(policy: str, planner: Planner, instances: Sequence[NamedInstance]) -> None:
    limit = planner.fixed_size
    for named in instances:
        if planner.use_solver:
            cpsat.check_size(named.name, named.instance)
        size = Size.of(named.instance)
        if limit and np.greater(size, limit).any():
            raise InputError(
                f"{policy} has a readout for at most {limit}, but instance {named.name!r} has "
                f"{size}. Use a policy with the pointer readout, such as pretrained."
            )


@functools.lru_cache(maxsize=4)
def _generated(config: AllocationConfig, evaluation: EvaluationConfig) -> list[NamedInstance]:
    def draw(index: jax.Array) -> Instance:
        key = derive_key(np.uint32(evaluation.seed), STREAMS[evaluation.stream], index)
        return generate(key, config)

    drawn = jax.device_get(jax.jit(jax.vmap(draw))(np.arange(evaluation.scenarios)))
    return [from_padded(f"generated_{i}", take(drawn, i)) for i in range(evaluation.scenarios)]
