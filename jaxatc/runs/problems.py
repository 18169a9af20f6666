"""What the sweep needs to know about each family of environments."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import numpy as np

from jaxatc.envs.atc import AtcConfig, AtcEnv
from jaxatc.envs.atc.baselines import direct
from jaxatc.envs.atc.metrics import summarise
from jaxatc.errors import unknown
from jaxatc.networks import AtcNetwork, NetworkConfig
from jaxatc.networks.atc import architectures
from jaxatc.types import Env, Policy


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
    summarise: Callable[[Mapping[str, np.ndarray]], dict[str, Any]]


ATC = Problem(
    name="atc",
    env_class=AtcEnv,
    budgets={
        "atc-stage1": Budget(total_steps=1_000_000, test_scenarios=1000),
        "atc-stage2": Budget(total_steps=1_000_000, test_scenarios=1000),
        "atc-stage3": Budget(total_steps=2_000_000, test_scenarios=250),
        "atc-stage4": Budget(total_steps=6_000_000, test_scenarios=100),
    },
    env_config=AtcConfig,
    network_config=NetworkConfig,
    observation_settings=("neighbours", "ranking"),
    architectures=architectures,
    make_network=AtcNetwork,
    baselines={"direct": lambda env: direct, "random": lambda env: env.sample_action},
    summarise=summarise,
)
RECORDING_BUDGET = Budget(total_steps=6_000_000, test_scenarios=1)

PROBLEMS = {problem.name: problem for problem in [ATC]}


def problem_of(env_name: str) -> Problem:
    by_env = {name: problem for problem in PROBLEMS.values() for name in problem.budgets}
    if env_name not in by_env:
        raise unknown("environment", env_name, by_env)
    return by_env[env_name]
