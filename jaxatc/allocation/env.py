"""What the two decision orders have in common."""

import abc
from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.generator import generate
from jaxatc.allocation.instance import TINY, Instance
from jaxatc.allocation.outlook import forecast
from jaxatc.allocation.rules import NO_TASK, Schedule, makespan
from jaxatc.core.features import squash
from jaxatc.core.precision import in_float32, with_exact_products
from jaxatc.core.types import Action, Env, PyTree, TimeStep, masked_mean, select

LEARNING_REWARD_SCALE = 0.4


class Planning(NamedTuple):
    instance: Instance
    time_unit: Float[Array, ""]
    schedule: Schedule
    # What the decision at hand is about: the deciding agent, or the task that is taking members.
    subject: Int[Array, ""]
    makespan: Float[Array, ""]
    forecast: Float[Array, ""]


class AllocationEnv(Env[Planning]):
    """One actor makes every decision. The return is minus the makespan.

    An illegal or out-of-range choice stands for the first legal one, so every plan is feasible.
    """

    version = 1
    num_actors = 1
    config: AllocationConfig

    def __init__(
        self,
        config: AllocationConfig,
        draw: Callable[[PRNGKeyArray], Instance] | None = None,
        time_scale: float = 1.0,
    ) -> None:
        """`draw` takes the generator's place. Its times are `time_scale` times as large."""
        self.config, self.draw, self.time_scale = config, draw, time_scale
        if draw is None and not config.min_tasks:
            self.shortest_episode_steps = config.tasks  # each takes a decision at least

    @abc.abstractmethod
    def _decide(self, state: Planning, choice: Array) -> Planning:
        """Carry out one legal choice."""

    @abc.abstractmethod
    def _legal(self, state: Planning) -> Bool[Array, " choices"]:
        """The legal choices of the decision at hand, which `_ask` offered."""

    @abc.abstractmethod
    def _ask(self, state: Planning) -> tuple[Planning, PyTree, Bool[Array, " choices"]]:
        """The next decision: its observation and its legal choices."""

    @in_float32
    def reset(self, key: PRNGKeyArray) -> tuple[Planning, TimeStep]:
        return self.start(self.draw(key) if self.draw else generate(key, self.config))

    @in_float32
    @with_exact_products
    def start(self, instance: Instance) -> tuple[Planning, TimeStep]:
        """Begin on a given instance, of any size."""
        schedule, unit = Schedule.empty(instance), instance.time_unit()
        expected = forecast(instance, schedule, unit)
        state = Planning(instance, unit, schedule, jnp.int32(NO_TASK), jnp.float32(0), expected)
        return self._begin_decision(state, jnp.bool(False))

    @in_float32
    @with_exact_products
    def step(self, state: Planning, action: Action) -> tuple[Planning, TimeStep]:
        chex.assert_shape(action, (1, 1))
        legal = self._legal(state)
        allowed = (legal & (jnp.arange(len(legal)) == action[0, 0])).any()
        decided = self._decide(state, jnp.where(allowed, action[0, 0], legal.argmax()))
        # Nothing is legal once the plan is complete, or if the team cannot cover a task.
        schedule, subject = select(
            legal.any(), (decided.schedule, decided.subject), (state.schedule, state.subject)
        )
        acted = state.schedule.open.any()
        return self._begin_decision(state._replace(schedule=schedule, subject=subject), acted)

    def _begin_decision(self, before: Planning, acted: Array) -> tuple[Planning, TimeStep]:
        state, observation, legal = self._ask(before)
        state = state._replace(
            makespan=makespan(state.instance, state.schedule),
            forecast=forecast(state.instance, state.schedule, state.time_unit),
        )
        reward = before.makespan - state.makespan
        surprise = before.forecast - state.forecast
        done = ~state.schedule.open.any()
        return state, TimeStep(
            observation=jax.tree.map(lambda leaf: leaf[None], observation),
            action_mask=(legal | done)[None, None],
            active=~done[None],
            reward=reward[None],
            reward_terms={"unforeseen": surprise[None], "foreseen": (reward - surprise)[None]},
            terminated=(done & acted)[None],
            truncated=jnp.bool(False),
            done=done,
        )

    def learning_reward(self, step: TimeStep) -> Float[Array, " actors"]:
        """The fall in a forecast of the final makespan, scaled to order 1."""
        # Potential-based shaping: the foreseen part adds up to the same, whatever is decided.
        return LEARNING_REWARD_SCALE / self.time_scale * step.reward_terms["unforeseen"]

    def world_state(self, state: Planning) -> Float[Array, " features"]:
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

    def totals(self, state: Planning) -> dict[str, Array]:
        return {"makespan": state.makespan}
