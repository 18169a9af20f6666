"""Pick the next task, then its members one at a time until it is covered."""

import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxatc.allocation.orders.features import Candidates, describe
from jaxatc.allocation.orders.one_at_a_time import OneAtATimeEnv, Planning
from jaxatc.allocation.rules import NO_TASK, can_help, join
from jaxatc.core.types import select


class TaskFirstEnv(OneAtATimeEnv):
    """A choice is a node of the graph: the agents come first, then the tasks."""

    def _decide(self, state: Planning, choice: Array) -> Planning:
        task, has_task = state.subject, state.subject != NO_TASK
        joined = join(state.instance, state.schedule, choice, task)
        still_open = jnp.where(joined.open[task], task, NO_TASK)
        return state._replace(
            schedule=select(has_task, joined, state.schedule),
            subject=jnp.where(has_task, still_open, choice - len(joined.clock)),
        )

    def _legal(self, state: Planning) -> Bool[Array, " choices"]:
        instance, schedule, task = state.instance, state.schedule, state.subject
        has_task = task != NO_TASK
        agents = can_help(instance, schedule)[task] & has_task
        return jnp.concatenate([agents, schedule.open & ~has_task])

    def _ask(self, state: Planning) -> tuple[Planning, Candidates, Bool[Array, " choices"]]:
        seen = describe(state.instance, state.schedule, state.subject, state.time_unit)
        return state, seen, self._legal(state)
