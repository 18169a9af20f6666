"""The compiled training loop, placed: for one seed or many, on one device or many."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxatc.core.programs import Program, program
from jaxatc.core.types import PyTree, take
from jaxatc.ppo import Ppo
from jaxatc.ppo.shards import AXIS
from jaxatc.ppo.trainer import Metrics, TrainState
from jaxatc.runs import memory
from jaxatc.runs.config import RunConfig
from jaxatc.runs.storage import with_keys_like, without_keys


def blank_state(learner: Ppo, seed: int) -> TrainState:
    init = program(learner.program_identity(), "init").compile(learner.init, np.uint32(0))
    return init(np.uint32(seed))._replace(schedule_steps=np.uint32(learner.config.total_steps))


def loop_program(learner: Ppo, config: RunConfig) -> Program:
    sizes = config.checkpoint.updates_per_chunk, config.placement.seeds_at_once
    return program(learner.program_identity(), *sizes)


class Order(NamedTuple):
    """What one run does in a chunk."""

    until_steps: np.uint32
    values: PyTree

    @classmethod
    def of(cls, learner: Ppo, until_steps: int) -> "Order":
        return cls(np.uint32(until_steps), learner.run_time_values())


class Loop:
    """Chunks of updates, for runs whose states stay on its devices from one chunk to the next."""

    def __init__(self, learner: Ppo, config: RunConfig, like: TrainState) -> None:
        self.learner, self.like = learner, like
        self.seeds_at_once = config.placement.seeds_at_once
        self._held: PyTree = None
        self._given_out: list[TrainState] = []

        def chunk(state: PyTree, order: Order) -> tuple[PyTree, Metrics]:
            state, metrics = learner.with_run_time_values(order.values).run(
                with_keys_like(like, state),
                order.until_steps,
                config.checkpoint.updates_per_chunk,
                in_step=self.seeds_at_once > 1,
            )
            return without_keys(state), metrics

        placed: Callable[..., Any] = chunk if self.seeds_at_once == 1 else jax.vmap(chunk)
        if learner.shards.count > 1:
            whole = PartitionSpec()
            placed = jax.shard_map(
                placed, mesh=self._mesh, in_specs=whole, out_specs=whole, check_vma=False
            )
        self.program = loop_program(learner, config)
        example = self._spread(self.pack([(like, Order.of(learner, 0))]))
        self._chunk = self.program.compile(placed, *example)
        memory.require(self.program.memory_bytes, config)

    @functools.cached_property
    def _mesh(self) -> Mesh:
        return Mesh(np.array(jax.devices()[: self.learner.shards.count]), (AXIS,))

    def pack(self, trees: Sequence[PyTree]) -> PyTree:
        """Spare places repeat the first run, so a run's bits do not depend on its company."""
        runs = list(map(without_keys, trees))
        runs += runs[:1] * (self.seeds_at_once - len(runs))
        return runs[0] if self.seeds_at_once == 1 else jax.tree.map(lambda *x: np.stack(x), *runs)

    def load(self, packed_states: PyTree) -> None:
        self._held = self._spread(packed_states)

    def holds(self, states: Sequence[TrainState]) -> bool:
        """Whether these are just the states that it gave out last, so that none need be loaded."""
        given = self._given_out
        return bool(given) and list(map(id, states)) == list(map(id, given))

    def __call__(self, packed_orders: PyTree, runs: int = 1) -> list[tuple[TrainState, Metrics]]:
        """What became of each run. Its state is a copy on the host or on one device."""
        self._held, _ = outcome = self._chunk(self._held, self._spread(packed_orders))
        if self.learner.shards.count > 1:
            outcome = jax.tree.map(lambda leaf: leaf.addressable_data(0), outcome)
        each = [outcome]
        if self.seeds_at_once > 1:  # on the device, every leaf of every run would be a launch
            on_host = jax.device_get(outcome)
            each = [take(on_host, i) for i in range(runs)]
        self._given_out = [with_keys_like(self.like, state) for state, _ in each]
        return list(zip(self._given_out, jax.device_get([rows for _, rows in each]), strict=True))

    def _spread(self, packed: PyTree) -> PyTree:
        if self.learner.shards.count == 1:
            return packed
        everywhere = NamedSharding(self._mesh, PartitionSpec())
        return jax.tree.map(
            lambda leaf: jax.make_array_from_callback(leaf.shape, everywhere, lambda _: leaf),
            jax.device_get(packed),
        )
