"""What the orders with one actor have in common."""

import abc
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.outlook import forecast
from jaxatc.allocation.rules import LATENESS_WEIGHT, NO_TASK, Schedule, makespan
from jaxatc.core.precision import in_float32, with_exact_products
from jaxatc.core.types import Action, PyTree, TimeStep, select

LEARNING_REWARD_SCALE = 0.4


class Planning(NamedTuple):
    instance: Instance
    time_unit: Float[Array, ""]
    schedule: Schedule
    # What the decision at hand is about: the deciding agent, or the task that is taking members.
    subject: Int[Array, ""]
    makespan: Float[Array, ""]
    forecast: Float[Array, ""]
    survey: PyTree = None  # what the order keeps from one decision to the next


class OneAtATimeEnv(AllocationEnv):
    """One actor makes every decision, and any sequence of choices ends in a feasible plan."""

    def _size_up(self) -> None:
        self.num_actors = 1
        if self.draw is None and not (self.config.min_tasks or self.config.mixed):
            self.shortest_episode_steps = self.config.tasks  # each takes a decision at least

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
    @with_exact_products
    def start(self, instance: Instance) -> tuple[Planning, TimeStep]:
        self.check_constraints(instance)
        schedule, unit = Schedule.empty(instance), instance.time_unit()
        zero = jnp.float32(0)
        state = Planning(instance, unit, schedule, jnp.int32(NO_TASK), zero, zero)
        state, observation, legal = self._ask(self._prepared(state))
        # Its makespan stays 0, so that the first decision pays for the trips to agents' ends.
        state = state._replace(forecast=self._forecast(state))
        return state, self._time_step(state, state, observation, legal)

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
        later, observation, legal = self._ask(state._replace(schedule=schedule, subject=subject))
        later = later._replace(
            makespan=makespan(later.instance, later.schedule), forecast=self._forecast(later)
        )
        return later, self._time_step(state, later, observation, legal)

    def _prepared(self, state: Planning) -> Planning:
        """Before the first decision."""
        return state

    def _forecast(self, state: Planning) -> Float[Array, ""]:
        """Of the final makespan and weighted lateness."""
        expected = forecast(state.instance, state.schedule, state.time_unit)
        return expected + LATENESS_WEIGHT * state.schedule.lateness

    def _time_step(
        self, before: Planning, state: Planning, observation: PyTree, legal: Array
    ) -> TimeStep:
        later_by = state.schedule.lateness - before.schedule.lateness
        reward = before.makespan - state.makespan - LATENESS_WEIGHT * later_by
        surprise = before.forecast - state.forecast
        acted, done = before.schedule.open.any(), ~state.schedule.open.any()
        return TimeStep(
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

    def most_decisions(self, instance: Instance) -> int:
        return len(instance.duration) * (len(instance.speed) + 1)

    def finished(self, state: Planning) -> Schedule:
        return state.schedule
