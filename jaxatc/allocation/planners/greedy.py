"""A planner that learns nothing."""

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.allocation.rules import without_spares
from jaxatc.core.types import Action, TimeStep, take


def greedy(key: PRNGKeyArray, step: TimeStep) -> Action:
    """Task-first: the task that can start soonest, with those who can be there first."""
    facts, legal = take(step.observation.facts, 0), step.action_mask[0, 0]
    can_join, is_open = jnp.split(legal, [len(facts.arrival)])
    task = jnp.argmin(jnp.where(is_open, facts.start, jnp.inf))
    latest_first = jnp.argsort(facts.arrival)[::-1]
    members = without_spares(can_join, facts.capabilities, facts.lacking, latest_first)
    return jnp.where(can_join.any(), members.argmax(), len(members) + task).reshape(1, 1)
