"""The defaults that a sweep takes on a GPU or TPU, in place of those that suit a CPU core."""

import math
from typing import Any, NamedTuple

import jax

from jaxatc.runs import memory
from jaxatc.runs.config import RunConfig, round_up

SLOTS, LEAST_ENVS, MOST_ENVS = 102_400, 16, 8192  # 2,048 scenarios of 50 aircraft
MOST_IN_A_MINIBATCH, LEAST_MINIBATCHES = 32_768, 16
MOST_SEEDS_AT_ONCE = 8
MEMORY_SHARE = 0.5  # since it rests on an estimate


class Accelerators(NamedTuple):
    devices: int
    bytes_each: float

    @classmethod
    def found(cls) -> "Accelerators | None":
        if jax.default_backend() == "cpu":
            return None
        return cls(jax.local_device_count(), memory.available_bytes())

    def scenarios(self, config: RunConfig) -> dict[str, Any]:
        count = min(max(SLOTS // config.source.training_env.num_actors, LEAST_ENVS), MOST_ENVS)
        return {"ppo.num_envs": round_up(count, config.placement.devices)}

    def minibatch(self, config: RunConfig) -> dict[str, Any]:
        ppo = config.ppo
        slots = ppo.num_envs * ppo.rollout_steps * config.source.training_env.num_actors
        size = min(slots // LEAST_MINIBATCHES, MOST_IN_A_MINIBATCH)
        return {"ppo.minibatch_size": max(size, ppo.minibatch_size)}

    def seeds(self, config: RunConfig, seeds: int) -> dict[str, Any]:
        """The fewest turns that fit in memory, and equal ones."""
        each = seeds if config.placement.devices > 1 else math.ceil(seeds / self.devices)
        room = int(MEMORY_SHARE * self.bytes_each / memory.estimate_bytes(config))
        turns = math.ceil(each / max(min(room, MOST_SEEDS_AT_ONCE), 1))
        return {"placement.seeds_at_once": math.ceil(each / turns)}
