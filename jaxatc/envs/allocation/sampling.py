"""Whole plans from a policy."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxatc.envs.allocation.env import AllocationEnv
from jaxatc.envs.allocation.instance import Instance
from jaxatc.envs.allocation.rules import Plan
from jaxatc.types import Policy, take

# Rollouts run side by side until they hold this many pairs of nodes, which bounds memory.
PAIRS_AT_ONCE = 65_536


def roll_out(
    env: AllocationEnv, policy: Policy, instance: Instance, key: PRNGKeyArray
) -> tuple[Plan, Float[Array, ""]]:
    """One episode's plan and makespan."""
    most_decisions = len(instance.duration) * (len(instance.speed) + 1)

    def unfinished(carry: tuple) -> Array:
        count, _, step = carry
        return ~step.done & (count < most_decisions)  # an impossible instance must not hang

    def advance(carry: tuple) -> tuple:
        count, state, step = carry
        return count + 1, *env.step(state, policy(jax.random.fold_in(key, count), step))

    _, state, step = jax.lax.while_loop(unfinished, advance, (0, *env.start(instance)))
    return state.schedule.plan, jnp.where(step.done, state.makespan, jnp.inf)


def best_of(
    env: AllocationEnv, policy: Policy, instance: Instance, key: PRNGKeyArray, samples: int
) -> Plan:
    """The shortest plan of `samples` rollouts."""
    room = max(PAIRS_AT_ONCE // (len(instance.speed) + len(instance.duration)) ** 2, 1)
    # A divisor, since a remainder would be compiled a second time.
    at_once = max(size for size in range(1, room + 1) if samples % size == 0)
    plans, makespans = jax.lax.map(
        lambda key: roll_out(env, policy, instance, key),
        jax.random.split(key, samples),
        batch_size=at_once,
    )
    return take(plans, makespans.argmin())
