"""The free agent with the earliest clock picks a task. The Legacy GAT acts in this order."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.instance import Coalitions, Instance
from jaxatc.allocation.orders.one_at_a_time import OneAtATimeEnv, Planning
from jaxatc.allocation.rules import Schedule, can_help, join, time_home
from jaxatc.core.platforms import repeat_while


class AgentView(NamedTuple):
    """The deciding agent's observation. Times count from its own clock."""

    ego: Float[Array, " skills+7"]  # its own row of `others`
    # Requirement left, x, y, duration, earliest start with me.
    tasks: Float[Array, "tasks skills+4"]
    # Skills, x, y, home x, home y, clock, waiting, is deciding.
    others: Float[Array, "agents skills+7"]
    # Skills, x, y, distance home, clock, -1 - waiting.
    agent_nodes: Float[Array, "agents skills+5"]
    # A row of `tasks`, then (index + 1) / M.
    task_nodes: Float[Array, "tasks skills+5"]
    agent: Int[Array, ""]


class AgentFirstEnv(OneAtATimeEnv):
    """A choice is a task."""

    def _decide(self, state: Planning, choice: Array) -> Planning:
        return state._replace(schedule=join(state.instance, state.schedule, state.subject, choice))

    def _legal(self, state: Planning) -> Bool[Array, " choices"]:
        instance, schedule, agent = state.instance, state.schedule, state.subject
        # For this agent alone, which costs a fraction of the check for the whole team.
        safe = _cannot_deadlock(instance, schedule, instance.capabilities[agent][None])
        return can_help(instance, schedule)[:, agent] & safe[:, 0]

    def _ask(self, state: Planning) -> tuple[Planning, AgentView, Bool[Array, " choices"]]:
        instance, schedule = state.instance, state.schedule
        safe = _cannot_deadlock(instance, schedule, instance.capabilities)
        legal = can_help(instance, schedule) & safe
        agent = jnp.argmin(jnp.where(legal.any(0), schedule.clock, jnp.inf))
        return state._replace(subject=agent), _observe(instance, schedule, agent), legal[:, agent]


def _cannot_deadlock(
    instance: Instance, schedule: Schedule, skills: Float[Array, "agents skills"]
) -> Coalitions:
    """The banker's check: could the task be covered while an agent with these skills waits there?

    The other free agents finish what begun tasks they can, which frees more agents, and so on. If
    that pool comes to cover the task, the agent is freed too and the state is as safe as before.
    """
    tasks = jnp.arange(len(schedule.lacking))
    held = (tasks[:, None] == schedule.waiting_at) @ instance.capabilities
    free = ~schedule.waiting @ instance.capabilities
    needed = schedule.lacking - instance.tolerance

    def within(pool: Float[Array, "skills agents"]) -> Coalitions:
        return (needed.T[:, :, None] <= pool[:, None]).all(0)

    def release(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        pool, _ = carry
        grown = alone + held.T @ within(pool)
        return grown, (grown > pool).any()

    alone = jnp.maximum(free - skills, 0.0).T
    # Every round that adds anything finishes a task, at which at least one agent was waiting.
    most_rounds = min(len(tasks), len(schedule.waiting))
    pool, _ = repeat_while(lambda carry: carry[1], release, (alone, jnp.bool(True)), most_rounds)
    return within(pool + skills.T)


def _observe(instance: Instance, schedule: Schedule, agent: Array) -> AgentView:
    now = schedule.clock[agent]
    skills, location, waiting = instance.capabilities, schedule.location, schedule.waiting
    clock = schedule.clock - now
    deciding = jnp.arange(len(clock)) == agent
    others = jnp.column_stack([skills, location, instance.home, clock, waiting, deciding])

    last_arrival = jnp.where(schedule.coalitions, clock, 0.0).max(1)
    start = jnp.maximum(instance.travel_times(location)[:, agent], last_arrival) * schedule.open
    tasks = jnp.column_stack([schedule.lacking, instance.position, instance.duration, start])

    way_home = time_home(instance, schedule) * instance.speed
    return AgentView(
        ego=others[agent],
        tasks=tasks,
        others=others,
        agent_nodes=jnp.column_stack([skills, location, way_home, clock, -1.0 - waiting]),
        task_nodes=jnp.column_stack([tasks, jnp.arange(1, len(tasks) + 1) / len(tasks)]),
        agent=agent,
    )
