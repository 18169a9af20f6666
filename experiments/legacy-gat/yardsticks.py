"""What the other scripts here share: the hand rule, and mean scores on 200 generated instances."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxatc
from jaxatc.envs.allocation import TASK_FEATURES

ENV = jaxatc.make("allocation", order="simultaneous")
KEY = jax.random.key(2026)  # no run trains or is tuned on these
INSTANCES = jax.jit(jax.vmap(lambda key: ENV.reset(key)[0].instance))(jax.random.split(KEY, 200))


def column(name: str) -> int:
    return ENV.config.skills + TASK_FEATURES.index(name)


def legal_only(scores: jax.Array, step: jaxatc.TimeStep) -> jax.Array:
    return jnp.where(step.action_mask, scores, -1e9)


def hand_rule(step: jaxatc.TimeStep) -> jax.Array:
    """The soonest task that needs me or, if none does, the nearest."""
    rows = step.observation["tasks"][..., None, :, :]
    scores = rows[..., column("needs_me")] + rows[..., column("near")] / 1000
    return legal_only(scores, step).argmax(-1)


def for_each(policy: Callable) -> Callable:
    """A policy of one episode, as `scorer` wants it."""
    return lambda states, steps: jax.vmap(policy, (None, 0))(KEY, steps)


def scorer(act_with: Callable[[Any], Callable], env: jaxatc.Env = ENV) -> Callable[..., np.ndarray]:
    """From parameters to the mean makespan, and the share of the plans that `greedy` finished.

    `act_with(params)(states, steps)` gives the actions of all the episodes.
    """

    @jaxatc.compiling.jit
    def score(params: Any, instances: Any) -> jax.Array:
        states, _ = jax.lax.while_loop(
            lambda now: ~now[1].done.all(),
            lambda now: jax.vmap(env.step)(now[0], act_with(params)(*now)),
            jax.vmap(env.start)(instances),
        )
        totals = jax.vmap(env.totals)(states)
        return jnp.stack([totals["makespan"].mean(), totals["finished_by_greedy"].mean()])

    return lambda params=None, instances=INSTANCES: np.asarray(score(params, instances))


def show(label: str, *scores: np.ndarray) -> None:
    """A table's row: over the seeds, the mean makespan with its range, and the mean share."""
    makespans, stalled = np.transpose(scores)
    spread = f" ({makespans.min():.2f} to {makespans.max():.2f})" * (len(scores) > 1)
    print(f"| {label} | {makespans.mean():.2f}{spread} | {stalled.mean():.1%} |", flush=True)
