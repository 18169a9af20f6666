"""A planner that learns nothing."""

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.allocation.rules import without_spares
from jaxatc.core.types import Action, TimeStep, take


def greedy(key: PRNGKeyArray, step: TimeStep) -> Action:
    """Task-first: the task that can start soonest, with those who can be there first.

    One whose deadline is near counts as sooner.
    """
    seen, legal = take(step.observation, 0), step.action_mask[0, 0]
    facts = seen.facts
    start = facts.start if facts.urgency is None else facts.start - facts.urgency
    start = start[seen.extra.row] if seen.extra else start
    can_join, is_open = jnp.split(legal, [len(facts.arrival)])
    task = jnp.argmin(jnp.where(is_open, start, jnp.inf))
    latest_first = jnp.argsort(facts.arrival)[::-1]
    members = without_spares(can_join, facts.capabilities, facts.lacking, latest_first)
    return jnp.where(can_join.any(), members.argmax(), len(members) + task).reshape(1, 1)
