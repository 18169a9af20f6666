"""What the two decision orders have in common."""

import abc
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.generator import generate
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.outlook import forecast
from jaxatc.allocation.rules import NO_TASK, Schedule, makespan
from jaxatc.core.types import Action, Env, PyTree, TimeStep, select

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
    """One actor makes every decision. The return is minus the makespan."""

    version = 1
    num_actors = 1
    config: AllocationConfig

    def __init__(self, config: AllocationConfig) -> None:
        self.config = config

    @abc.abstractmethod
    def _decide(self, state: Planning, choice: Array) -> Planning:
        """Carry out one choice."""

    @abc.abstractmethod
    def _ask(self, state: Planning) -> tuple[Planning, PyTree, Bool[Array, " choices"]]:
        """The next decision: its observation and its legal choices."""

    def reset(self, key: PRNGKeyArray) -> tuple[Planning, TimeStep]:
        return self.start(generate(key, self.config))

    def start(self, instance: Instance) -> tuple[Planning, TimeStep]:
        """Begin on a given instance, of any size."""
        schedule, unit = Schedule.empty(instance), instance.time_unit()
        expected = forecast(instance, schedule, unit)
        state = Planning(instance, unit, schedule, jnp.int32(NO_TASK), jnp.float32(0), expected)
        return self._begin_decision(state, jnp.bool(False))

    def step(self, state: Planning, action: Action) -> tuple[Planning, TimeStep]:
        chex.assert_shape(action, (1, 1))
        active = state.schedule.open.any()
        decided = self._decide(state, action[0, 0])
        schedule = select(active, decided.schedule, state.schedule)
        return self._begin_decision(decided._replace(schedule=schedule), active)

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
        # Potential-based shaping: the foreseen part adds up to the same, whatever is decided.
        return LEARNING_REWARD_SCALE * step.reward_terms["unforeseen"]

    def totals(self, state: Planning) -> dict[str, Array]:
        return {"makespan": state.makespan}
