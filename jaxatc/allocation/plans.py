"""Allocation policies on instances, from a file or from the generator."""

import dataclasses
import functools
import logging
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxatc.allocation.config import AllocationConfig, Order
from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.files.instances import NamedInstance, from_padded
from jaxatc.allocation.instance import Instance, binding_constraints
from jaxatc.allocation.mixture import draw_instance
from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.networks.pointer import PointerNetwork
from jaxatc.allocation.orders import ORDERS
from jaxatc.allocation.padding import Size
from jaxatc.allocation.planners import cpsat
from jaxatc.allocation.planners.planner import Planned, Planner, PlanningConfig
from jaxatc.allocation.rules import LATENESS_WEIGHT
from jaxatc.allocation.sources import InstanceSource
from jaxatc.core.errors import InputError
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.settings import Settings
from jaxatc.core.types import PyTree, take
from jaxatc.networks.registry import BUILT_IN
from jaxatc.problem.scoring import Candidate, EvaluationConfig, Player

log = logging.getLogger(__name__)

SOLVER, UNTRAINED = "cpsat", "untrained"
STALLED, LATE, LATENESS = "finished_by_greedy", "late_tasks", "mean_lateness"
SIZES = ("agents", "tasks", "skills")


class Plans(NamedTuple):
    """One policy's plans for a list of instances."""

    instances: Sequence[NamedInstance]
    planned: list[Planned]
    may_stall: bool = False

    def summary(self) -> dict[str, Any]:
        mean = statistics.fmean(plan.timetable.makespan for plan in self.planned)
        lateness = statistics.fmean(plan.timetable.lateness.sum() for plan in self.planned)
        counts: dict[str, Any] = {}
        if self.may_stall:
            counts[STALLED] = sum(plan.finished_by_greedy for plan in self.planned)
        if _have_deadlines(self.instances):
            counts[LATE] = sum(len(plan.timetable.late) for plan in self.planned)
            counts[LATENESS] = lateness
        return counts | {
            "instances": len(self.planned),
            "mean_makespan": mean,
            "mean_return": -mean - LATENESS_WEIGHT * lateness,
            "seconds_per_instance": statistics.fmean(plan.seconds for plan in self.planned),
        }

    def result(self) -> dict[str, Any]:
        pairs = zip(self.instances, self.planned, strict=True)
        return self.summary() | {"plans": [{"name": n.name} | as_result(p) for n, p in pairs]}


def as_result(plan: Planned) -> dict[str, Any]:
    return {
        "makespan": plan.timetable.makespan,
        "routes": plan.timetable.routes,
        "start_times": plan.timetable.start.tolist(),
        "late": plan.timetable.late,
        "lateness": float(plan.timetable.lateness.sum()),
        "proved_optimal": plan.proved_optimal,
        STALLED: plan.finished_by_greedy,
    } | ({} if plan.iterations is None else {"iterations": plan.iterations})


def plan_instances(candidate: Candidate) -> Plans:
    planner, instances = _planner(candidate), _instances(candidate)
    params = _untrained_params() if candidate.player == UNTRAINED else candidate.params
    arrays = [named.instance for named in instances]
    if _overlooks_deadlines(planner) and _have_deadlines(instances):
        log.warning(
            "%s learned without env.foresight, so it does not see deadlines. Add --search, or "
            "use pretrained.",
            candidate.name,
        )
    planned = planner.plan_all(arrays, params, candidate.evaluation.seed)
    return Plans(instances, planned, may_stall=planner.env.config.order == "simultaneous")


def _have_deadlines(instances: Sequence[NamedInstance]) -> bool:
    return any("deadline" in binding_constraints(named.instance) for named in instances)


def _overlooks_deadlines(planner: Planner) -> bool:
    searches = planner.config.search or planner.config.iterations
    return planner.player.network is not None and not (planner.env.config.foresight or searches)


def check_instances(candidate: Candidate) -> None:
    planner = _planner(candidate)
    order = planner.env.config.order
    is_limited = planner.use_solver or planner.fixed_size or order != "task-first"
    for named in _instances(candidate) if is_limited else ():
        if order != "task-first" and (binding := binding_constraints(named.instance)):
            raise InputError(
                f"{candidate.name} decides in the {order} order, which cannot honour the "
                f"`{binding[0]}` of instance {named.name!r}, or plan again. "
                "Use pretrained, greedy or cpsat."
            )
        if planner.use_solver:
            cpsat.check_size(named.name, named.instance)
        size, limit = Size.of(named.instance), planner.fixed_size
        if limit and np.greater(size, limit).any():
            raise InputError(
                f"{candidate.name} has a readout for at most {limit}, but instance {named.name!r} "
                f"has {size}. Use a policy with the pointer readout, such as pretrained."
            )


def serves_one_size(trained_with: Settings) -> bool:
    return trained_with["env.order"] != "task-first" or not trained_with["is_pooling"]


def _planner(candidate: Candidate) -> Planner:
    planning, player, source = (
        candidate.options or PlanningConfig(),
        candidate.player,
        candidate.source,
    )
    if player == SOLVER:
        cpsat.import_solver()
        greedy, once = source.baselines["greedy"], dataclasses.replace(planning, samples=None)
        return Planner(_env("task-first"), Player(greedy), once, use_solver=True)
    if isinstance(player, str):
        player = Player(network=_UNTRAINED, sample=planning.samples is not None)
        return Planner(_env("task-first", foresight=True), player, planning)
    if player.rule in source.problem.baselines.values():
        # `random` is the yardstick of the Legacy GAT, so it decides in the same order.
        order: Order = "agent-first" if player.rule is source.baselines["random"] else "task-first"
        return Planner(_env(order), player, planning)
    # A user's function may be written for the shapes of its environment, as a network may be.
    made_for = {f"env.{k}": v for k, v in vars(source.config).items()} | {"is_pooling": False}
    made_for = dict(candidate.trained_with or made_for)
    size = Size(*(made_for[f"env.{k}"] for k in SIZES)) if serves_one_size(made_for) else None
    env = _env(made_for["env.order"], made_for["env.foresight"])
    return Planner(env, player, planning, fixed_size=size)


_UNTRAINED = PointerNetwork(BUILT_IN["deepsets"], AllocationNetworkConfig())


def _untrained_params() -> PyTree:
    key = derive_key(0, Purpose.PARAMETERS)
    init = jax.jit(lambda: _UNTRAINED.init(key, _env("task-first").reset(key)[1].observation))
    return init()["params"]


@functools.cache
def _env(order: Order, foresight: bool = False) -> AllocationEnv:
    """One object for each order, so that compiled programs are shared."""
    return ORDERS[order](AllocationConfig(order=order, foresight=foresight))


def _instances(candidate: Candidate) -> Sequence[NamedInstance]:
    source, evaluation = candidate.source, candidate.evaluation
    if isinstance(source, InstanceSource):
        return source.instances[: evaluation.scenarios]
    config = dataclasses.replace(source.config, order="task-first", foresight=False)
    return _generated(config, evaluation)


@functools.lru_cache(maxsize=4)
def _generated(config: AllocationConfig, evaluation: EvaluationConfig) -> list[NamedInstance]:
    def draw(index: jax.Array) -> Instance:
        return draw_instance(evaluation.keys(np.uint32(evaluation.seed), index)[0], config)

    drawn = jax.device_get(jax.jit(jax.vmap(draw))(np.arange(evaluation.scenarios)))
    return [from_padded(f"generated_{i}", take(drawn, i)) for i in range(evaluation.scenarios)]
