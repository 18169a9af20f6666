"""Pick the next task, then its members one at a time until it is covered."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.allocation.instance import Instance
from jaxatc.allocation.orders.features import Candidates, describe, in_time_units
from jaxatc.allocation.orders.foresight import describe_shortlist, expected_cost
from jaxatc.allocation.orders.one_at_a_time import OneAtATimeEnv, Planning
from jaxatc.allocation.orders.survey import survey
from jaxatc.allocation.outlook import look_ahead
from jaxatc.allocation.rules import LATENESS_WEIGHT, NO_TASK, Schedule, can_help, join
from jaxatc.core.precision import in_float32, with_exact_products
from jaxatc.core.types import PyTree, TimeStep, select


class TaskFirstEnv(OneAtATimeEnv):
    """A choice is a node of the graph: the agents come first, then the tasks."""

    def _prepared(self, state: Planning) -> Planning:
        return state._replace(survey=survey(*_scaled(state)) if self.config.foresight else None)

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
        has_task, tasks = task != NO_TASK, schedule.startable
        agents = can_help(instance, schedule)[task] & has_task
        if state.survey:
            tasks &= (jnp.arange(len(tasks)) == state.survey.listed[:, None]).any(0)
        return jnp.concatenate([agents, tasks & ~has_task])

    def _ask(self, state: Planning) -> tuple[Planning, Candidates, Bool[Array, " choices"]]:
        (instance, schedule), task, last = _scaled(state), state.subject, state.survey
        if last is None:
            ahead = look_ahead(instance, schedule)
            seen = describe(instance, schedule, ahead, task, schedule.open.sum())
            return state, seen, self._legal(state)
        found = jax.lax.cond(task == NO_TASK, lambda: survey(instance, schedule), lambda: last)
        state = state._replace(survey=found)
        return state, describe_shortlist(instance, schedule, found, task), self._legal(state)

    def _forecast(self, state: Planning) -> Float[Array, ""]:
        if state.survey is None:
            return super()._forecast(state)
        to_come = state.time_unit * expected_cost(*_scaled(state), state.survey)
        return to_come + LATENESS_WEIGHT * state.schedule.lateness

    def _time_step(
        self, before: Planning, state: Planning, observation: PyTree, legal: Array
    ) -> TimeStep:
        step = super()._time_step(before, state, observation, legal)
        return step if state.survey else step._replace(situation=state)


@in_float32
@with_exact_products
def with_foresight(step: TimeStep) -> TimeStep:
    """A step of an environment without `foresight`, as it would be seen with it."""
    (instance, schedule), task = _scaled(step.situation), step.situation.subject
    seen = describe_shortlist(instance, schedule, survey(instance, schedule, task), task)
    return step._replace(observation=jax.tree.map(lambda leaf: leaf[None], seen))


def _scaled(state: Planning) -> tuple[Instance, Schedule]:
    return in_time_units(state.instance, state.schedule, state.time_unit)
