"""The compiled training loop, placed: for one seed or many, on one device or many."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxatc.core.programs import program
from jaxatc.core.types import PyTree, take
from jaxatc.ppo import Ppo
from jaxatc.ppo.shards import AXIS
from jaxatc.ppo.trainer import Metrics, TrainState
from jaxatc.runs import memory
from jaxatc.runs.config import RunConfig
from jaxatc.runs.storage import with_keys_like, without_keys


def blank_state(learner: Ppo, seed: int) -> TrainState:
    return program(learner, "init").compile(learner.init, np.uint32(0))(np.uint32(seed))


class Loop:
    """One chunk of updates. States go in and come out whole, on this process's own device."""

    def __init__(self, learner: Ppo, config: RunConfig, like: TrainState) -> None:
        self.learner, self.like = learner, like
        self.seeds_at_once, length = (
            config.placement.seeds_at_once,
            config.checkpoint.updates_per_chunk,
        )

        def chunk(state: PyTree, until_steps: jax.Array) -> tuple[PyTree, Metrics]:
            state, metrics = learner.run(with_keys_like(like, state), until_steps, length)
            return without_keys(state), metrics

        placed: Callable[..., Any] = chunk if self.seeds_at_once == 1 else jax.vmap(chunk)
        if learner.shards.count > 1:
            whole = PartitionSpec()
            placed = jax.shard_map(
                placed, mesh=self._mesh, in_specs=whole, out_specs=whole, check_vma=False
            )
        self.program = program(learner, length, self.seeds_at_once)
        self._chunk = self.program.compile(placed, *self._spread(self.pack([like], [0])))
        memory.require(self.program.memory_bytes, config)

    @functools.cached_property
    def _mesh(self) -> Mesh:
        return Mesh(np.array(jax.devices()[: self.learner.shards.count]), (AXIS,))

    def pack(self, states: Sequence[TrainState], until_steps: Sequence[int]) -> PyTree:
        """Spare places idle, so that a seed's bits do not depend on how many run beside it."""
        seeds = [(without_keys(s), np.uint32(u)) for s, u in zip(states, until_steps, strict=True)]
        seeds += [(seeds[0][0], np.uint32(0))] * (self.seeds_at_once - len(seeds))
        return (
            seeds[0] if self.seeds_at_once == 1 else jax.tree.map(lambda *x: jnp.stack(x), *seeds)
        )

    def __call__(self, packed: PyTree) -> list[tuple[TrainState, Metrics]]:
        """What became of each seed."""
        outcome = self._chunk(*self._spread(packed))
        if self.learner.shards.count > 1:
            outcome = jax.tree.map(lambda leaf: np.asarray(leaf.addressable_data(0)), outcome)
        seeds = (
            [outcome]
            if self.seeds_at_once == 1
            else [take(outcome, i) for i in range(self.seeds_at_once)]
        )
        return [(with_keys_like(self.like, state), jax.device_get(rows)) for state, rows in seeds]

    def _spread(self, packed: PyTree) -> PyTree:
        if self.learner.shards.count == 1:
            return packed
        everywhere = NamedSharding(self._mesh, PartitionSpec())
        return jax.tree.map(
            lambda leaf: jax.make_array_from_callback(leaf.shape, everywhere, lambda _: leaf),
            jax.device_get(packed),
        )
