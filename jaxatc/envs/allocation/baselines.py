"""A planner that learns nothing."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxatc.envs.allocation.instance import Instance
from jaxatc.envs.allocation.outlook import earliest_coalitions
from jaxatc.envs.allocation.rules import Plan, Schedule, join
from jaxatc.types import select


def greedy(instance: Instance) -> Plan:
    """Commit the task that can start soonest, with the agents who can be there first."""

    def commit_next(schedule: Schedule) -> Schedule:
        arrival, recruits, start = earliest_coalitions(instance, schedule)
        task = jnp.argmin(jnp.where(schedule.open, start, jnp.inf))
        latest_first = jnp.argsort(arrival[task])[::-1]
        members = without_spares(instance, task, recruits[task], latest_first)

        def enlist(agent: Array, schedule: Schedule) -> Schedule:
            return select(members[agent], join(instance, schedule, agent, task), schedule)

        return jax.lax.fori_loop(0, len(members), enlist, schedule)

    start = Schedule.empty(instance)
    return jax.lax.while_loop(lambda schedule: schedule.open.any(), commit_next, start).plan


def without_spares(
    instance: Instance, task: Array, members: Bool[Array, " agents"], turns: Array
) -> Bool[Array, " agents"]:
    """Drop each member, in `turns`, that the rest can do without."""
    needed = instance.requirements[task] - instance.tolerance[task]

    def consider(members: Array, agent: Array) -> tuple[Array, None]:
        rest = members.at[agent].set(False)
        return jnp.where((rest @ instance.capabilities >= needed).all(), rest, members), None

    return jax.lax.scan(consider, members, turns)[0]
