"""Task allocation as the general tools see it. Files and views are imported when used."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import flax.linen as nn

from jaxatc.allocation import plans
from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.networks.legacy import LegacyNetwork, TeamNetwork
from jaxatc.allocation.networks.pointer import PointerNetwork
from jaxatc.allocation.orders import ORDERS
from jaxatc.allocation.orders.task_first import with_foresight
from jaxatc.allocation.planners.greedy import greedy
from jaxatc.allocation.planners.planner import PlanningConfig
from jaxatc.allocation.sources import InstanceSource, make_env
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, build
from jaxatc.core.types import Policy, TimeStep
from jaxatc.networks.registry import BUILT_IN, REGISTERED, Architecture
from jaxatc.problem.metrics import RETURN, Column, Listing, Metric, Result, counted
from jaxatc.problem.problem import Budget, Options, Problem, View
from jaxatc.problem.registry import register_env
from jaxatc.problem.scoring import Candidate, Scores
from jaxatc.problem.sources import Source

MAKESPAN = "mean_makespan"
DEFAULTS = {
    "ppo.num_envs": 64,
    "ppo.rollout_steps": 64,
    "ppo.block_size": 64,
    "ppo.optimiser": "adam",
    "ppo.learning_rate": 0.002,
    "ppo.discount": 1.0,
    "ppo.gae_lambda": 0.93,
    "ppo.entropy_weight": 0.01,
    "ppo.barrier_weight": 0.0,
}
POINTER_DEFAULTS = {"ppo.optimiser": "soap", "ppo.learning_rate": 0.007}
SIMULTANEOUS_DEFAULTS = {
    "network.readout": "pooled",
    "ppo.rollout_steps": 16,
    "ppo.block_size": 384,
    "ppo.minibatch_size": 1536,
    "ppo.learning_rate": 0.005,
    "ppo.entropy_weight": 0.03,
    "ppo.discount": 0.9,
    "ppo.gae_lambda": 0.8,
}


def _greedy(env: AllocationEnv) -> Policy:
    if env.config.order != "task-first":
        raise InputError("greedy decides task-first. Make the environment in that order.")
    return greedy


class Allocation(Problem):
    env_class = AllocationEnv
    network_config = AllocationNetworkConfig
    observation_settings = ("order", "foresight")
    feature_settings = ("foresight",)
    settings_added: ClassVar = {
        **Problem.settings_added,
        "env.constraints": [],
        "env.foresight": False,
        "env.mixed": False,
        "network.pool_norm": "none",
        "network.precision": "float32",
    }
    settings_retired: ClassVar = {
        "traffic.density": 1.0,
        "traffic.area": [],
        **dict.fromkeys(("traffic.start", "traffic.end", "traffic.floor_ft", "traffic.ceiling_ft")),
    }
    default_architectures = ("deepsets", "gat")
    baselines: ClassVar = {"greedy": _greedy, **Problem.baselines}
    other_policies = (plans.UNTRAINED, plans.SOLVER)
    plain_pretrained = "pretrained-v1"
    shipped = (plain_pretrained, "legacy-gat")
    option_groups: ClassVar = {"planning": PlanningConfig}
    # The return is minus the makespan, so it is not shown beside it.
    metrics: ClassVar = {MAKESPAN: Metric("Makespan", 2, False, bounds=(0, math.inf))}
    stored_figures = ("instances", MAKESPAN, RETURN, plans.STALLED, plans.LATE, plans.LATENESS)
    doubtful_figures: ClassVar = {plans.STALLED: "stalled, and greedy finished their plans"}
    passing_figures = ("plans", "seconds_per_instance")
    curve_sign, curve_label = -1, "Makespan"
    description = (
        "Agents with different skills must do a set of tasks, often several together, "
        "and be home as early as possible."
    )
    glossary: ClassVar = {
        MAKESPAN: "The mean time at which the last agent is home, with all tasks done. "
        "The reward is minus this time.",
        "greedy": "Takes the task that can start soonest, with those who can be there first.",
    }
    data_kind = "instances"

    def source_of(self, env: AllocationEnv) -> Source:
        if env.draw:
            raise InputError("This environment trains on your instances. Give them as instances=.")
        if type(env) not in ORDERS.values():
            raise InputError(
                f"{type(env).__name__} changes allocation's environment, which the planners cannot "
                "follow. Wrap that environment in a jaxatc.Env of your own."
            )
        return Source(name=self.name, problem=self, make=make_env, config=env.config)

    def read(self, data: Any) -> Source:
        return InstanceSource.read(self, data)

    def inspect(self, path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]] | None:
        from jaxatc.allocation.files.reading import inspect

        return inspect(path, values)

    def budget(self, source: Source) -> Budget:
        decisions = 2_000_000 if source.config.order == "simultaneous" else 500_000
        return Budget(decisions, source.listed or 100)

    def architectures(self) -> dict[str, Architecture]:
        return BUILT_IN | REGISTERED

    def network(self, pooling: Architecture, config: Any, action_shape: Any = ()) -> nn.Module:
        return (PointerNetwork if config.readout == "pointer" else LegacyNetwork)(pooling, config)

    def network_in(
        self, settings: Settings, pooling: Architecture, config: Any, action_shape: Any
    ) -> nn.Module:
        if settings["env.order"] == "simultaneous":
            return TeamNetwork(pooling, config)
        return self.network(pooling, config)

    def defaults(self, network: AllocationNetworkConfig, chosen: Settings) -> Settings:
        order = chosen.get("env.order", network.order)
        if order == "simultaneous" and network.memory != "none":
            raise InputError("The simultaneous order has no memory. Leave network.memory out.")
        if order == "simultaneous" and chosen.get("network.readout") != "pointer":
            return DEFAULTS | SIMULTANEOUS_DEFAULTS
        if order != network.order:
            orders = "task-first" if network.readout == "pointer" else "agent-first or simultaneous"
            raise InputError(
                f"The {network.readout} readout decides {orders}. Leave env.order out."
            )
        return DEFAULTS | {"env.order": order} | (POINTER_DEFAULTS if order == "task-first" else {})

    def fixed_by_training(self, trained_with: Settings) -> tuple[str, ...]:
        sizes = plans.SIZES * plans.serves_one_size(trained_with)
        return ("order", *sizes, *["foresight"] * trained_with["env.foresight"])

    def with_features(self, step: TimeStep, config: Any) -> TimeStep | None:
        if getattr(step.observation, "extra", None):
            return step
        return None if step.situation is None else with_foresight(step)

    def options(
        self, flags: Settings, chosen: Mapping[str, Settings], names: Sequence[str]
    ) -> Options:
        if "bluesky" in flags:
            raise InputError("BlueSky flies air traffic, not allocation. Leave --bluesky out.")
        if "order" in chosen["env"]:
            raise InputError("env.order follows from the policy. Leave it out.")
        values = {**chosen["planning"], **flags}
        planning = build(PlanningConfig, values, "planning.")
        if "seconds" in values and planning.iterations and plans.SOLVER not in names:
            raise InputError("The search takes --seconds or --iterations. Leave one out.")
        if "seconds" in values and not planning.search and plans.SOLVER not in names:
            raise InputError("--seconds is the time for --search or cpsat. Add one of them.")
        if planning.iterations and set(names) == {plans.SOLVER}:
            raise InputError("--iterations is a budget for the search. Give cpsat --seconds.")
        return Options(sample=planning.samples is not None, own=planning)

    def sweep_baselines(self, source: Source) -> dict[str, Source]:
        # `random` decides agent-first, which cannot honour constraints.
        listed = source.instances if isinstance(source, InstanceSource) else ()
        drawn = source.config.constraints or source.config.mixed
        constrained = drawn or any(named.instance.constraints for named in listed)
        return {name: source for name in source.baselines if not (constrained and name == "random")}

    def check(self, candidate: Candidate) -> None:
        needs_foresight = candidate.trained_with and candidate.trained_with["env.foresight"]
        if needs_foresight and not candidate.source.config.foresight:
            raise InputError(f"{candidate.name} needs env.foresight. Leave that setting out.")
        plans.check_instances(candidate)

    def score(self, candidate: Candidate, brief: bool = False) -> Scores:
        found = plans.plan_instances(candidate)
        result = found.result()
        return Scores(found.summary() if brief else result, result["plans"])

    def own_totals(self, source: Source) -> list[str]:
        return []

    def replay(self, candidates: Sequence[Candidate], chosen: Settings, path: Path | None) -> View:
        from jaxatc.allocation.views.replay import replay

        return replay(candidates, chosen, path)

    def columns(self, baselines: Mapping[str, Result]) -> list[Column]:
        def proved(result: Result) -> int | None:
            return sum(plan["proved_optimal"] for plan in result.get("plans", ())) or None

        return [
            Column("mean\nmakespan", ".3f", lambda r: r[MAKESPAN]),
            Column("late\ntasks", ".0f", lambda r: r.get(plans.LATE)),
            Column("mean\nlateness", ".3f", lambda r: r.get(plans.LATENESS)),
            Column("proved\noptimal", ".0f", proved),
            Column("finished\nby greedy", ".0f", lambda r: r.get(plans.STALLED) or None),
            Column("seconds\nan instance", ".3f", lambda r: r.get("seconds_per_instance")),
        ]

    def listings(self, source: Source, results: Sequence[Result]) -> tuple[str, list[Listing]]:
        count = results[0]["instances"]
        return counted(count, "instance"), [_routes(r, source) for r in results if count == 1]


def _routes(result: Result, source: Source) -> Listing:
    (plan,) = result["plans"]
    named = source.instances[0] if isinstance(source, InstanceSource) else None
    rows = [
        (
            named.agents[agent] if named else f"agent {agent}",
            named.tasks[task] if named else f"task {task}",
            f"{plan['start_times'][task]:.6g}",
            *["late" * (task in plan["late"])] * bool(plan["late"]),
        )
        for agent, route in enumerate(plan["routes"])
        for task in route
    ]
    headings = ["agent", "task", "starts", *["ends"] * bool(plan["late"])]
    return Listing(f"Routes of {result['policy']}", headings, rows)


ALLOCATION = Allocation("allocation")
register_env("allocation", make_env(), problem=ALLOCATION)
