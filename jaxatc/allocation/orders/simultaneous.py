"""Every agent picks a task at every tick, and heads for it. The Legacy GAT acts in this order.

The ticks only settle who does which task, and in which order. That plan is timed exactly, with
straight trips, by the rules of the other orders.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.instance import TINY, Coalitions, Instance, distance
from jaxatc.allocation.orders.team_view import TeamView, observe, soonest_coalitions
from jaxatc.allocation.outlook import forecast
from jaxatc.allocation.rules import NO_TASK, Schedule, can_help, cover, makespan, without_spares
from jaxatc.core.platforms import repeat_while
from jaxatc.core.precision import in_float32, with_exact_products
from jaxatc.core.types import Action, TimeStep, select

TICKS_PER_TIME_UNIT = 5
# An episode has stalled once every agent has been free for this long. A typical trip takes 3 ticks.
PATIENCE_TICKS = 15
# Ticks are longer where a trip would take more than this, so that none is taken for a stall.
MOST_TRIP_TICKS = PATIENCE_TICKS - 2


class Underway(NamedTuple):
    instance: Instance
    time_unit: Float[Array, ""]
    tick: Float[Array, ""]
    schedule: Schedule  # of the tasks that have started, timed exactly
    makespan: Float[Array, ""]
    forecast: Float[Array, ""]
    ticks: Int[Array, ""]
    location: Float[Array, "agents 2"]  # with its detours and changes of mind
    free_at: Float[Array, " agents"]  # the end of its last task, with everyone's detours
    target: Int[Array, " agents"]  # its last choice, or NO_TASK

    @property
    def now(self) -> Float[Array, ""]:
        return self.ticks * self.tick

    @property
    def stalled(self) -> Bool[Array, ""]:
        idle_ticks = self.ticks - self.free_at.max() / self.tick
        return self.schedule.open.any() & (idle_ticks >= PATIENCE_TICKS)

    @property
    def done(self) -> Bool[Array, ""]:
        return ~self.schedule.open.any() | self.stalled

    @property
    def charged(self) -> Float[Array, ""]:
        """The makespan in the end. Until then time counts too, or doing nothing would be free."""
        return jnp.maximum(self.makespan, self.now * self.schedule.open.any())

    @property
    def as_it_stands(self) -> Schedule:
        """With the agents where they really are."""
        clock = jnp.maximum(self.free_at, self.now)
        return self.schedule._replace(location=self.location, clock=clock)


class SimultaneousEnv(AllocationEnv):
    """The `Env` that `jaxatc.make("allocation", order="simultaneous")` gives.

    Each agent is an actor, and its choice is an open task that it has a skill for. An episode that
    stalls is truncated. Its `totals` then give the `makespan` of the plan as `greedy` would finish
    it, and a `finished_by_greedy` of 1.
    """

    def _size_up(self) -> None:
        self.num_actors = self.config.agents

    def most_decisions(self, instance: Instance) -> int:
        # All the durations together are at most a time unit for each task.
        return len(instance.duration) * (TICKS_PER_TIME_UNIT + PATIENCE_TICKS + 2)

    @in_float32
    @with_exact_products
    def start(self, instance: Instance) -> tuple[Underway, TimeStep]:
        """Begin on a given instance, of any size.

        Args:
            instance: As a state's `instance`. That is a named tuple of the agents' `home`, `speed`
                and `capabilities`, and the tasks' `position`, `requirements` and `duration`.

        Returns:
            As `reset` does.
        """
        self.check_constraints(instance)
        schedule, unit, zero = Schedule.empty(instance), instance.time_unit(), jnp.float32(0)
        state = Underway(
            instance=instance,
            time_unit=unit,
            tick=jnp.maximum(unit / TICKS_PER_TIME_UNIT, _longest_trip(instance) / MOST_TRIP_TICKS),
            schedule=schedule,
            makespan=zero,
            forecast=zero,
            ticks=jnp.int32(0),
            location=schedule.location,
            free_at=schedule.clock,
            target=jnp.full(len(instance.speed), NO_TASK, jnp.int32),
        )
        state = _appraised(state)
        return state, self._time_step(state, state, jnp.zeros_like(instance.agent_present))

    @in_float32
    @with_exact_products
    def step(self, state: Underway, action: Action) -> tuple[Underway, TimeStep]:
        chex.assert_shape(action, (len(state.target), 1))
        legal = _legal(state)
        allowed = (legal & (jnp.arange(legal.shape[1]) == action)).any(1)
        target = jnp.where(allowed, action[:, 0], legal.argmax(1)).astype(jnp.int32)
        after = select(state.done, state, _appraised(_tick(state, target)))
        return after, self._time_step(state, after, state.instance.agent_present & ~state.done)

    @in_float32
    @with_exact_products
    def observe(self, state: Underway) -> TeamView:
        """What the agents see.

        Args:
            state: From `reset`, `start` or `step`.

        Returns:
            The `TimeStep.observation` that comes with it.
        """
        schedules = state.schedule, state.as_it_stands
        return observe(state.instance, *schedules, state.target, state.time_unit)

    def _time_step(self, before: Underway, state: Underway, acted: Array) -> TimeStep:
        instance, done = state.instance, state.done
        reward = (before.charged - state.charged) * acted
        started = state.schedule.coalitions & ~before.schedule.coalitions
        share = (started / jnp.maximum(started.sum(1, keepdims=True), 1)).sum(0)
        return TimeStep(
            observation=self.observe(state),
            action_mask=(_legal(state) | done)[:, None],
            active=instance.agent_present & ~done,
            reward=reward,
            reward_terms={"share": share, "rest": reward - share},
            terminated=acted & ~state.schedule.open.any(),
            truncated=state.stalled,
            done=done,
        )

    def learning_reward(self, step: TimeStep) -> Float[Array, " actors"]:
        """An agent's share of each task that starts. Discounted, it rewards starting them soon."""
        return step.reward_terms["share"]

    @with_exact_products
    def finished(self, state: Underway) -> Schedule:
        instance = state.instance

        def add_the_soonest(schedule: Schedule) -> Schedule:
            members, start = soonest_coalitions(instance, schedule)
            first = jnp.arange(len(start)) == start.argmin()
            return _start(instance, schedule, members & first[:, None])

        tasks = len(instance.duration)
        return repeat_while(lambda s: s.open.any(), add_the_soonest, state.schedule, tasks)

    def totals(self, state: Underway) -> dict[str, Array]:
        whole = makespan(state.instance, self.finished(state))
        return {
            "makespan": jnp.where(state.done, whole, state.makespan),
            "finished_by_greedy": state.stalled.astype(jnp.float32),
        }


def _longest_trip(instance: Instance) -> Float[Array, ""]:
    tasks, agents = instance.task_present, instance.agent_present
    across = distance(instance.position[:, None], instance.position)
    across = across.max(where=tasks[:, None] & tasks, initial=0.0)
    trips = jnp.maximum(instance.travel_times(instance.home), across / instance.speed)
    return trips.max(where=tasks[:, None] & agents, initial=0.0)


def _legal(state: Underway) -> Bool[Array, "agents tasks"]:
    """An agent that can help with nothing may name any open task, and stays where it is."""
    useful = can_help(state.instance, state.schedule).T
    return jnp.where(useful.any(1, keepdims=True), useful, state.schedule.open)


def _appraised(state: Underway) -> Underway:
    return state._replace(
        makespan=makespan(state.instance, state.schedule),
        forecast=forecast(state.instance, state.schedule, state.time_unit),
    )


def _tick(state: Underway, target: Int[Array, " agents"]) -> Underway:
    """Move each agent once it is free, then start the tasks that those who are there cover."""
    instance, leaves_at = state.instance, state.as_it_stands.clock
    chosen = jnp.arange(len(instance.duration))[:, None] == target
    heading, goal = chosen & can_help(instance, state.schedule), instance.position[target]
    trip = distance(goal, state.location) / instance.speed
    at_hand = state.now + state.tick - leaves_at
    there = heading & (trip <= at_hand)
    share = jnp.clip(at_hand / jnp.maximum(trip, TINY), 0, 1) * heading.any(0)
    location = select(there.any(0), goal, state.location + share[:, None] * (goal - state.location))

    schedule = _start(instance, state.schedule, there)
    started = schedule.coalitions & there
    end = jnp.where(started, leaves_at + trip, 0.0).max(1) + instance.duration
    return state._replace(
        schedule=schedule,
        ticks=state.ticks + 1,
        location=location,
        free_at=jnp.where(started.any(0), end[target], state.free_at),
        target=jnp.where(heading.any(0), target, NO_TASK),
    )


def _start(instance: Instance, schedule: Schedule, there: Coalitions) -> Schedule:
    """Start each task that those `there` cover. Of its spare members, the latest go first."""
    skills, needed = instance.capabilities, schedule.lacking - instance.tolerance
    there &= (there @ skills >= needed).all(1, keepdims=True)
    arrival = schedule.clock + instance.travel_times(schedule.location)
    latest_first = jnp.argsort(jnp.where(there, arrival, 0.0).max(0))[::-1]
    trim = jax.vmap(without_spares, (0, None, 0, None))
    return cover(instance, schedule, trim(there, skills, needed, latest_first))
