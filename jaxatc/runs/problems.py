"""What the sweep needs to know about each family of environments."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.networks.readouts import allocation_network, order_of
from jaxatc.allocation.planners.greedy import greedy
from jaxatc.atc.config import AtcConfig
from jaxatc.atc.controllers.baselines import direct, mvp
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.network import AtcNetwork, architectures
from jaxatc.core.errors import InputError, unknown
from jaxatc.core.types import Env, Policy
from jaxatc.networks.config import AllocationNetworkConfig, NetworkConfig
from jaxatc.networks.pooling import POOLINGS

SETTINGS_ADDED: dict[str, Any] = {"curriculum.start_from": ""}


@dataclasses.dataclass(frozen=True)
class Budget:
    """The defaults that depend on the environment's size."""

    total_steps: int
    test_scenarios: int


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    name: str
    env_class: type[Env]
    budgets: Mapping[str, Budget]  # by environment name
    env_config: type
    network_config: type
    # The environment settings that shape what a policy sees, and so travel with it.
    observation_settings: tuple[str, ...]
    architectures: Callable[[], list[str]]
    make_network: Callable[[str, Any], nn.Module]
    baselines: Mapping[str, Callable[[Any], Policy]]  # each is made for an environment
    other_policies: tuple[str, ...] = ()  # names that the command line knows besides
    # Dotted settings that suit a network's config. It may refuse those that the user chose.
    defaults: Callable[[Any, Mapping[str, Any]], Mapping[str, Any]] = lambda network, chosen: {}
    # The `env.` settings without which a network could not even read the observation.
    fixed_by_training: Callable[[Any], tuple[str, ...]] = lambda network: ()
    # For each setting that is newer than format 1, the value that runs without it used.
    settings_added: Mapping[str, Any] = dataclasses.field(default_factory=SETTINGS_ADDED.copy)


ATC = Problem(
    name="atc",
    env_class=AtcEnv,
    budgets={
        "atc-stage1": Budget(total_steps=1_500_000, test_scenarios=1000),
        "atc-stage2": Budget(total_steps=1_500_000, test_scenarios=1000),
        "atc-stage3": Budget(total_steps=3_000_000, test_scenarios=250),
        "atc-stage4": Budget(total_steps=8_000_000, test_scenarios=100),
        "atc-varied": Budget(total_steps=8_000_000, test_scenarios=100),
    },
    env_config=AtcConfig,
    network_config=NetworkConfig,
    observation_settings=("neighbours", "ranking", "hops"),
    architectures=architectures,
    make_network=AtcNetwork,
    baselines={
        "direct": lambda env: direct,
        "mvp": lambda env: mvp,
        "random": lambda env: env.sample_action,
    },
    other_policies=("pretrained",),
    fixed_by_training=lambda network: ("hops",),
    settings_added=SETTINGS_ADDED
    | {"env.hops": 1, "env.los_radius_nm": 5.0, "env.off_speed_cost_per_minute": 0.0},
)
RECORDING_BUDGET = Budget(total_steps=8_000_000, test_scenarios=1)
RECORDING_PREFIX = "traffic-"


def _allocation_defaults(
    network: AllocationNetworkConfig, chosen: Mapping[str, Any]
) -> dict[str, Any]:
    order = order_of(network)
    if chosen.get("env.order", order) != order:
        raise InputError(f"The {network.readout} readout decides {order}. Leave env.order out.")
    return {
        "env.order": order,
        "ppo.num_envs": 64,
        "ppo.rollout_steps": 64,
        "ppo.block_size": 64,
        "ppo.optimiser": "soap" if network.readout == "pointer" else "adam",
        "ppo.learning_rate": 0.007 if network.readout == "pointer" else 0.002,
        "ppo.discount": 1.0,
        "ppo.gae_lambda": 0.93,
        "ppo.entropy_weight": 0.01,
        "ppo.barrier_weight": 0.0,
    }


def _greedy(env: AllocationEnv) -> Policy:
    if env.config.order != "task-first":
        raise InputError("greedy decides task-first. Make the environment in that order.")
    return greedy


ALLOCATION = Problem(
    name="allocation",
    env_class=AllocationEnv,  # type: ignore[type-abstract]
    budgets={"allocation": Budget(total_steps=500_000, test_scenarios=100)},
    env_config=AllocationConfig,
    network_config=AllocationNetworkConfig,
    observation_settings=("order",),
    architectures=lambda: list(POOLINGS),
    make_network=allocation_network,
    baselines={"greedy": _greedy, "random": lambda env: env.sample_action},
    other_policies=("pretrained", "untrained", "cpsat"),
    defaults=_allocation_defaults,
    fixed_by_training=lambda network: (
        ("order",) if network.readout == "pointer" else ("order", "agents", "tasks", "skills")
    ),
)

PROBLEMS = {problem.name: problem for problem in [ATC, ALLOCATION]}


def problem_of_run(env_name: str) -> Problem:
    """As `problem_of`, for the name in a stored run, which may be that of a recording."""
    return ATC if env_name.startswith(RECORDING_PREFIX) else problem_of(env_name)


def problem_of(env_name: str) -> Problem:
    by_env = {name: problem for problem in PROBLEMS.values() for name in problem.budgets}
    if env_name not in by_env:
        raise unknown("environment", env_name, by_env)
    return by_env[env_name]
