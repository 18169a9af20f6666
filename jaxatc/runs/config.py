"""All that decides one run, resolved from defaults and dotted settings."""

import dataclasses
import numbers
from typing import Annotated, Any, Literal

from pydantic import Field

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.core.errors import InputError, unknown
from jaxatc.core.keys import Purpose
from jaxatc.core.settings import (
    AsTyped,
    Integer,
    Names,
    NonNegative,
    Real,
    Settings,
    build,
    settings,
    split_by_group,
)
from jaxatc.core.types import Env
from jaxatc.ppo.config import MAX_TOTAL_STEPS, PpoConfig
from jaxatc.runs.problems import Problem
from jaxatc.runs.sources import Source, make_env

MAX_SEED = 2**32 - 1
MAX_SCENARIOS = 1_000_000
STREAMS = {"test": Purpose.TEST_SCENARIOS, "tuning": Purpose.TUNING_SCENARIOS}

# By default, enough scenarios to fill this many actor slots, which suits one CPU core.
DEFAULT_SLOTS, MIN_DEFAULT_ENVS = 512, 16
# The default budget grows to this many updates, or thousands of scenarios would get only a few.
MIN_DEFAULT_UPDATES = 100

Seed = Annotated[Integer, Field(ge=0, le=MAX_SEED)]


@settings
class CurriculumConfig:
    stages: Annotated[tuple[str, ...], Names] = ()  # trained on first
    share: Annotated[Real, Field(gt=0, lt=1)] = 0.25  # of all decisions, split evenly among them
    start_from: AsTyped = ""  # a trained policy, in place of random parameters


@settings
class EvaluationConfig:
    scenarios: Annotated[Integer, Field(ge=1, le=MAX_SCENARIOS)] = 100
    stream: Literal["test", "tuning"] = "test"
    seed: Seed = 0
    points: Annotated[Integer, Field(ge=1, le=1000)] = 10  # on the learning curve


@settings
class CheckpointConfig:
    """These change no result, so they may differ when a run is resumed."""

    every_s: NonNegative = 30.0
    updates_per_chunk: Annotated[Integer, Field(ge=1, le=10_000)] = 8


@settings
class PlacementConfig:
    """Above 1, each of these changes rounding, and so is recorded with a run."""

    devices: Annotated[Integer, Field(ge=1, le=4096)] = 1  # that share one run's scenarios
    seeds_at_once: Annotated[Integer, Field(ge=1, le=1024)] = 1  # vmapped into one program


@dataclasses.dataclass(frozen=True)
class RunConfig:
    source: Source
    arch: str
    seed: int
    env: Any
    network: Any
    ppo: PpoConfig
    traffic: TrafficConfig
    curriculum: CurriculumConfig
    evaluation: EvaluationConfig
    placement: PlacementConfig
    checkpoint: CheckpointConfig

    def make_env(self) -> Env:
        return make_env(self.source, self.env, self.traffic)

    def settings(self) -> dict[str, Any]:
        return {
            f"{group}.{name}": list(value) if isinstance(value, tuple) else value
            for group in setting_groups(self.source.problem)
            for name, value in dataclasses.asdict(getattr(self, group)).items()
        }


def setting_groups(problem: Problem) -> dict[str, type]:
    return {
        "env": problem.env_config,
        "network": problem.network_config,
        "ppo": PpoConfig,
        "traffic": TrafficConfig,
        "curriculum": CurriculumConfig,
        "evaluation": EvaluationConfig,
        "placement": PlacementConfig,
        "checkpoint": CheckpointConfig,
    }


def build_traffic(source: Source, values: Settings) -> TrafficConfig:
    traffic = build(TrafficConfig, values, "traffic.")
    if source.recording is None and traffic != TrafficConfig():
        raise InputError(f"The traffic settings apply to --traffic FILE, not to {source.name}.")
    return traffic


def round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def resolve(source: Source, arch: str, seed: int, values: Settings) -> RunConfig:
    """Check everything that a user chose, and fill in the rest."""
    problem = source.problem
    if arch not in problem.architectures():
        raise unknown("architecture", arch, problem.architectures())
    if (
        isinstance(seed, bool)
        or not isinstance(seed, numbers.Integral)
        or not 0 <= seed <= MAX_SEED
    ):
        raise InputError(f"Seed {seed!r} must be a whole number from 0 to {MAX_SEED}.")
    groups = setting_groups(problem)
    chosen = split_by_group(values, groups)

    network = build(groups["network"], chosen["network"], "network.")
    usual = split_by_group(problem.defaults(network, values), groups)

    def fill(group: str, **defaults: Any) -> Any:
        return build(groups[group], defaults | usual[group] | chosen[group], f"{group}.")

    env, traffic = fill("env"), build_traffic(source, chosen["traffic"])
    actors = make_env(source, env, traffic).num_actors
    placement = fill("placement")
    num_envs = round_up(max(DEFAULT_SLOTS // actors, MIN_DEFAULT_ENVS), placement.devices)
    ppo = fill("ppo", num_envs=num_envs)
    if ppo.num_envs % placement.devices:
        raise InputError(
            f"ppo.num_envs, {ppo.num_envs}, must be a multiple of placement.devices, "
            f"{placement.devices}."
        )
    enough_steps = MIN_DEFAULT_UPDATES * ppo.num_envs * ppo.rollout_steps * actors
    total_steps = min(max(source.budget.total_steps, enough_steps), MAX_TOTAL_STEPS)
    curriculum = fill("curriculum")
    for stage in curriculum.stages:
        if stage not in problem.budgets:
            raise unknown("stage in curriculum.stages", stage, problem.budgets)
    return RunConfig(
        source=source,
        arch=arch,
        seed=int(seed),
        env=env,
        network=network,
        ppo=fill("ppo", total_steps=total_steps, num_envs=num_envs),
        traffic=traffic,
        curriculum=curriculum,
        evaluation=fill("evaluation", scenarios=source.budget.test_scenarios),
        placement=placement,
        checkpoint=fill("checkpoint"),
    )
