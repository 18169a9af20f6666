"""What the decision orders have in common."""

import abc
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.instance import TINY, Instance
from jaxatc.allocation.mixture import draw_instance
from jaxatc.allocation.rules import Schedule
from jaxatc.core.errors import InputError
from jaxatc.core.features import squash
from jaxatc.core.precision import in_float32
from jaxatc.core.types import Env, TimeStep, masked_mean


class AllocationEnv(Env[Any]):
    """An actor's return is minus the makespan and twice the lateness.

    An illegal choice stands for the first legal one. Every order's state has an `instance`, its
    `time_unit`, the `schedule` so far, that schedule's `makespan`, and a `forecast` of the final
    one.
    """

    version = 1
    config: AllocationConfig

    def __init__(
        self,
        config: AllocationConfig,
        draw: Callable[[PRNGKeyArray], Instance] | None = None,
        time_scale: float = 1.0,
    ) -> None:
        """`draw` takes the generator's place. Its times are `time_scale` times as large."""
        self.config, self.draw, self.time_scale = config, draw, time_scale
        self._size_up()

    @abc.abstractmethod
    def _size_up(self) -> None:
        """Set `num_actors` and `shortest_episode_steps`."""

    @abc.abstractmethod
    def start(self, instance: Instance) -> tuple[Any, TimeStep]:
        """Begin on a given instance, of any size."""

    @abc.abstractmethod
    def most_decisions(self, instance: Instance) -> int:
        """No episode on an instance of this size takes more."""

    @abc.abstractmethod
    def finished(self, state: Any) -> Schedule:
        """The whole schedule of an episode that is done."""

    def check_constraints(self, instance: Instance) -> None:
        if instance.constraints and self.config.order != "task-first":
            raise InputError(
                f"The {self.config.order} order cannot honour constraints. Use task-first."
            )

    @in_float32
    def reset(self, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        return self.start(self.draw(key) if self.draw else draw_instance(key, self.config))

    def world_state(self, state: Any) -> Float[Array, " features"]:
        """How far the plan has come, in 8 numbers from 0 to 1. Units and padding do not show."""
        instance, schedule = state.instance, state.schedule
        agents = instance.agent_present
        mean_clock = masked_mean(schedule.clock, agents)
        shares = [
            masked_mean(schedule.open, instance.task_present),
            schedule.lacking.sum() / jnp.maximum(instance.requirements.sum(), TINY),
            masked_mean(schedule.waiting, agents),
        ]
        counts = jnp.stack([agents.sum(), schedule.open.sum()])
        ahead = [state.makespan, state.makespan - mean_clock, state.forecast - state.makespan]
        times = jnp.stack(ahead) / state.time_unit
        return jnp.concatenate([jnp.stack(shares), squash(counts, 20), squash(times, 2)])

    def totals(self, state: Any) -> dict[str, Array]:
        late = {"lateness": state.schedule.lateness} if state.instance.constraints else {}
        return {"makespan": state.makespan} | late
