"""Whole plans from a policy."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.rules import Plan, makespan
from jaxatc.core.play import Episode, play
from jaxatc.core.types import AnyPolicy, take

# Rollouts run side by side until they hold this many pairs of nodes, which bounds memory.
PAIRS_AT_ONCE = 65_536
# A trained policy varies too little to gain much from many samples, and a large instance wants
# less variety than a small one. So the samples span these temperatures.
COLDEST, HOTTEST = 0.5, 4.0
NEAR_ZERO = 1e-4
NOISE = 2**31 - 1  # a decision that no episode reaches, whose key is free


class Rollout(NamedTuple):
    plan: Plan
    makespan: Float[Array, ""]
    lateness: Float[Array, ""]
    finished_by_greedy: Bool[Array, ""]


def roll_out(
    env: AllocationEnv, policy: AnyPolicy, instance: Instance, key: PRNGKeyArray
) -> Rollout:
    # An impossible instance must not hang.
    begun = Episode.begin(policy, *env.start(instance))
    (state, step, *_), _ = play(env, policy, key, begun, env.most_decisions(instance))
    schedule = env.finished(state)
    length = jnp.where(schedule.open.any(), jnp.inf, makespan(instance, schedule))
    return Rollout(schedule.plan, length, schedule.lateness, step.truncated)


def best_of(
    env: AllocationEnv,
    policy_with: Callable[..., AnyPolicy],
    instance: Instance,
    key: PRNGKeyArray,
    samples: int,
) -> Rollout:
    """Of `samples` rollouts, each at its own temperature, the shortest of the least late."""
    room = max(PAIRS_AT_ONCE // (len(instance.speed) + len(instance.duration)) ** 2, 1)
    # A divisor, since a remainder would be compiled a second time.
    at_once = max(size for size in range(1, room + 1) if samples % size == 0)

    def draw(temperature: Array, key: PRNGKeyArray) -> Rollout:
        if samples == 1 or env.config.order != "simultaneous":
            return roll_out(env, policy_with(temperature=temperature), instance, key)
        # Agents that each draw at every tick only dither. With the same Gumbel noise for all of
        # them throughout, the odds are the policy's own, but the team tries another order.
        noise = jax.random.gumbel(jax.random.fold_in(key, NOISE), instance.duration.shape)
        return roll_out(env, policy_with(sample=False, bias=temperature * noise), instance, key)

    found = jax.lax.map(
        lambda pair: draw(*pair),
        (_temperatures(samples), jax.random.split(key, samples)),
        batch_size=at_once,
    )
    # One that the policy finished itself comes first, so that it gets no credit for `greedy`.
    passed_over = found.finished_by_greedy & ~found.finished_by_greedy.all()
    passed_over |= found.lateness > found.lateness.min() * (1 + 1e-6)
    return take(found, jnp.where(passed_over, jnp.inf, found.makespan).argmin())


def _temperatures(samples: int) -> Float[Array, " samples"]:
    """One sample is the policy as it is. Of more, the first takes the likeliest choices."""
    if samples == 1:
        return jnp.ones(1)
    return jnp.asarray([NEAR_ZERO, *np.geomspace(COLDEST, HOTTEST, samples - 1)])
