"""Whole plans from a policy."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.rules import Plan
from jaxatc.core.play import Episode, play
from jaxatc.core.types import AnyPolicy, take

# Rollouts run side by side until they hold this many pairs of nodes, which bounds memory.
PAIRS_AT_ONCE = 65_536
# A trained policy varies too little to gain much from many samples, and a large instance wants
# less variety than a small one. So the samples span these temperatures.
COLDEST, HOTTEST = 0.5, 4.0
NEAR_ZERO = 1e-4


def roll_out(
    env: AllocationEnv, policy: AnyPolicy, instance: Instance, key: PRNGKeyArray
) -> tuple[Plan, Float[Array, ""]]:
    """One episode's plan and makespan."""
    # An impossible instance must not hang.
    most_decisions = len(instance.duration) * (len(instance.speed) + 1)
    (state, step, *_), _ = play(
        env, policy, key, Episode.begin(policy, *env.start(instance)), most_decisions
    )
    return state.schedule.plan, jnp.where(step.done, state.makespan, jnp.inf)


def best_of(
    env: AllocationEnv,
    policy_at: Callable[[Array], AnyPolicy],
    instance: Instance,
    key: PRNGKeyArray,
    samples: int,
) -> Plan:
    """The shortest plan of `samples` rollouts, each by the policy at its own temperature."""
    room = max(PAIRS_AT_ONCE // (len(instance.speed) + len(instance.duration)) ** 2, 1)
    # A divisor, since a remainder would be compiled a second time.
    at_once = max(size for size in range(1, room + 1) if samples % size == 0)
    plans, makespans = jax.lax.map(
        lambda draw: roll_out(env, policy_at(draw[0]), instance, draw[1]),
        (_temperatures(samples), jax.random.split(key, samples)),
        batch_size=at_once,
    )
    return take(plans, makespans.argmin())


def _temperatures(samples: int) -> Float[Array, " samples"]:
    """One sample is the policy as it is. Of more, the first takes the likeliest choices."""
    if samples == 1:
        return jnp.ones(1)
    return jnp.asarray([NEAR_ZERO, *np.geomspace(COLDEST, HOTTEST, samples - 1)])
