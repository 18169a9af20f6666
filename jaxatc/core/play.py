"""Playing an episode with a fixed policy. Scores, curves, replays and plans all come from here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxatc.core.types import AnyPolicy, Env, PyTree, RecurrentPolicy, TimeStep


class Episode(NamedTuple):
    """An episode so far."""

    state: PyTree
    step: TimeStep
    memory: PyTree  # the policy's, or None
    decisions: Int[Array, ""]
    earned: Float[Array, " actors"]  # in each slot
    actors_ended: Int[Array, ""]

    @classmethod
    def begin(cls, policy: AnyPolicy, state: PyTree, step: TimeStep) -> "Episode":
        memory = policy.initial_memory(step) if isinstance(policy, RecurrentPolicy) else None
        return cls(state, step, memory, jnp.int32(0), jnp.zeros_like(step.reward), jnp.int32(0))

    def decide(self, policy: AnyPolicy, key: PRNGKeyArray) -> tuple[Any, PyTree]:
        """The action, and the memory after it. `key` is the same throughout an episode."""
        key = jax.random.fold_in(key, self.decisions)
        if isinstance(policy, RecurrentPolicy):
            return policy(key, self.step, self.memory)
        return policy(key, self.step), None

    def after(self, state: PyTree, step: TimeStep, memory: PyTree) -> "Episode":
        earned = self.earned + jnp.where(self.step.active, step.reward, 0.0)
        ended = (self.step.active & (step.terminated | step.done)).sum(dtype=jnp.int32)
        return Episode(state, step, memory, self.decisions + 1, earned, self.actors_ended + ended)

    def totals(self, env: Env) -> dict[str, Array]:
        """The environment's totals, the `return` of all actors, and how many `actors` earned it."""
        return env.totals(self.state) | {"return": self.earned.sum(), "actors": self.actors_ended}


def play(
    env: Env,
    policy: AnyPolicy,
    key: PRNGKeyArray,
    episode: Episode,
    most_decisions: int,
    record: Callable[[Episode, Any], PyTree] | None = None,
) -> tuple[Episode, PyTree]:
    """Go on until the episode is done, or for `most_decisions` more.

    With `record(episode, action)`, its results come stacked, one for each of `most_decisions`.
    Those after the end have `episode.step.done`.
    """

    def advance(episode: Episode, _: None = None) -> tuple[Episode, PyTree]:
        action, memory = episode.decide(policy, key)
        later = episode.after(*env.step(episode.state, action), memory)
        if record is None:
            return later, None
        later = jax.lax.cond(episode.step.done, lambda: episode, lambda: later)
        return later, record(episode, action)

    if record is not None:
        return jax.lax.scan(advance, episode, length=most_decisions)

    def unfinished(now: Episode) -> Array:
        return ~now.step.done & (now.decisions - episode.decisions < most_decisions)

    return jax.lax.while_loop(unfinished, lambda now: advance(now)[0], episode), None
