"""All that decides one run, resolved from defaults and dotted settings."""

import dataclasses
import functools
import logging
import numbers
from typing import Annotated, Any

import flax.linen as nn
from pydantic import Field

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.keys import MAX_SEED
from jaxatc.core.settings import (
    AsTyped,
    Integer,
    Names,
    NonNegative,
    Real,
    Settings,
    build,
    dotted,
    settings,
    split_by_group,
)
from jaxatc.networks.registry import Architecture
from jaxatc.ppo.config import MAX_TOTAL_STEPS, PpoConfig
from jaxatc.problem import registry
from jaxatc.problem.networks import make_network
from jaxatc.problem.scoring import Candidate, EvaluationConfig, Player
from jaxatc.problem.sources import Source

log = logging.getLogger(__name__)

# By default, enough scenarios to fill this many actor slots, which suits one CPU core.
DEFAULT_SLOTS, MIN_DEFAULT_ENVS = 512, 16
# The default budget grows to this many updates, or thousands of scenarios would get only a few.
MIN_DEFAULT_UPDATES = 100


@settings
class CurriculumConfig:
    stages: Annotated[tuple[str, ...], Names] = ()  # trained on first
    share: Annotated[Real, Field(gt=0, lt=1)] = 0.25  # of all decisions, split evenly among them
    start_from: AsTyped = ""  # a trained policy, in place of random parameters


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


GENERAL_GROUPS = {
    "ppo": PpoConfig,
    "curriculum": CurriculumConfig,
    "evaluation": EvaluationConfig,
    "placement": PlacementConfig,
    "checkpoint": CheckpointConfig,
}


@dataclasses.dataclass(frozen=True)
class RunConfig:
    source: Source
    arch: Architecture
    seed: int
    network: Any
    ppo: PpoConfig
    curriculum: CurriculumConfig
    evaluation: EvaluationConfig
    placement: PlacementConfig
    checkpoint: CheckpointConfig
    # Those of the settings that were chosen for an accelerator, and not by the user.
    fitted: Settings = dataclasses.field(default_factory=dict, compare=False)

    def settings(self) -> dict[str, Any]:
        own = {"arch": self.arch.settings, "network": self.network}
        return dotted(self.source.groups() | own | {g: getattr(self, g) for g in GENERAL_GROUPS})

    def action_shape(self) -> tuple[int, ...]:
        return self.source.shapes[1].action_mask.shape[1:]

    def make_network(self) -> nn.Module:
        problem, shape = self.source.problem, self.action_shape()
        return make_network(problem, self.arch, self.network, shape, self.settings())

    def stage(self, name: str) -> Source:
        """A stage of the curriculum, with this run's `env.` settings."""
        stages = [n for n in registry.names() if registry.named(n).problem == self.source.problem]
        if name not in stages:
            raise unknown("stage in curriculum.stages", name, stages)
        stage = registry.named(name).configured({"env": vars(self.source.config)})
        return self.source.problem.as_stage(stage, self.source)

    def candidate(self, name: str, player: Player, params: Any = None) -> Candidate:
        """A policy on this run's test scenarios."""
        trained_with = self.settings() | {"is_pooling": self.arch.is_pooling}
        candidate = Candidate(name, self.source, self.evaluation, player, params)
        return candidate._replace(trained_with=trained_with) if player.network else candidate


def setting_groups(source: Source, arch: Architecture) -> dict[str, Any]:
    own = {"arch": arch.group, "network": source.problem.network_config}
    return source.groups() | own | GENERAL_GROUPS


def round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def check_seed(seed: Any) -> int:
    if (
        isinstance(seed, bool)
        or not isinstance(seed, numbers.Integral)
        or not 0 <= int(seed) <= MAX_SEED
    ):
        raise InputError(f"Seed {seed!r} must be a whole number from 0 to {MAX_SEED}.")
    return int(seed)


def resolve(source: Source, arch_name: str, seed: int, values: Settings) -> RunConfig:
    """Check everything that a user chose, and fill in the rest."""
    problem, arch, seed = source.problem, source.architecture(arch_name), check_seed(seed)
    groups = setting_groups(source, arch)
    view = {f"env.{name}": value for name, value in source.unusual_view().items()}
    values = problem.without_retired({**source.additions.defaults, **view, **values})
    chosen = split_by_group(values, groups)
    network = build(groups["network"], chosen["network"], "network.")
    if not arch.is_pooling and network != groups["network"](memory=network.memory):
        _warn_of_whole_network(arch.name)
    chosen = split_by_group({**problem.defaults(network, values), **values}, groups)
    network = build(groups["network"], chosen["network"], "network.")

    def fill(group: str, **defaults: Any) -> Any:
        return build(groups[group], defaults | chosen[group], f"{group}.")

    source, placement = source.configured(chosen), fill("placement")
    actors, budget = source.training_env.num_actors, problem.budget(source)
    num_envs = round_up(max(DEFAULT_SLOTS // actors, MIN_DEFAULT_ENVS), placement.devices)
    ppo = fill("ppo", num_envs=num_envs)
    if ppo.num_envs % placement.devices:
        raise InputError(
            f"ppo.num_envs, {ppo.num_envs}, must be a multiple of placement.devices, "
            f"{placement.devices}."
        )
    enough_steps = MIN_DEFAULT_UPDATES * ppo.num_envs * ppo.rollout_steps * actors
    total_steps = min(max(budget.total_steps, enough_steps), MAX_TOTAL_STEPS)
    config = RunConfig(
        source=source,
        arch=arch.configured(chosen["arch"]),
        seed=seed,
        network=network,
        ppo=fill("ppo", total_steps=total_steps, num_envs=num_envs),
        curriculum=fill("curriculum"),
        evaluation=fill("evaluation", scenarios=budget.test_scenarios),
        placement=placement,
        checkpoint=fill("checkpoint"),
    )
    for name in config.curriculum.stages:
        config.stage(name)
    return config


@functools.cache
def _warn_of_whole_network(name: str) -> None:
    log.warning("%s is a whole network. Of the network settings, only memory changes it.", name)
