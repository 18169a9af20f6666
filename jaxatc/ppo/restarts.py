"""The only place where an episode is reset, in a form for a CPU and one for an accelerator.

Both give the same episodes, and both value an episode's true last observation first.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from jaxatc.core.actor_critic import initial_memory
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.types import Env, PyTree, TimeStep, select, take
from jaxatc.ppo.forward import Context, forward, independent_actors

PerActor = Float[Array, "envs actors"]

# Few episodes end on one step, so a CPU restarts them in groups of this share of all.
RESET_GROUP_SHARE = 1 / 32


class Episodes(NamedTuple):
    """The episodes in progress."""

    state: PyTree
    step: TimeStep
    started: Int[Array, " envs"]  # how many in each environment so far
    earned: PerActor  # by each actor so far
    memory: PyTree = None  # to be read with `step`; None if the network has none


class Appraisal(NamedTuple):
    """What the network makes of the step at hand."""

    probs: Float[Array, "envs actors kinds choices"]
    log_probs: Float[Array, "envs actors kinds choices"]
    value: PerActor
    memory: PyTree


# Gives episodes none of which is done, their appraisal, and the last value of those replaced.
Restart = Callable[[Episodes], tuple[Episodes, Appraisal, PerActor]]


def as_kept(step: TimeStep) -> TimeStep:
    """No network reads the situation, and its layout must not bear on a checkpoint."""
    return step._replace(situation=None)


def blank_episodes(env: Env, network: nn.Module, num_envs: int) -> Episodes:
    """Placeholders marked as done. The first rollout starts them, so `reset` compiles only once."""
    state, step = jax.eval_shape(env.reset, jax.random.key(0))
    step = as_kept(step)
    state, step, memory = jax.tree.map(
        lambda leaf: jnp.zeros((num_envs, *leaf.shape), leaf.dtype),
        (state, step, initial_memory(network, len(step.active))),
    )
    step = step._replace(done=jnp.ones(num_envs, bool))
    return Episodes(
        state, step, jnp.zeros(num_envs, jnp.int32), jnp.zeros_like(step.reward), memory
    )


def context_of(env: Env, episodes: Episodes) -> Context:
    step = episodes.step
    return Context(step.active, step.terminated, jax.vmap(env.world_state)(episodes.state))


@dataclasses.dataclass(frozen=True)
class Stream:
    """One seed's training episodes, in environments numbered from `first`, and their network."""

    env: Env
    network: nn.Module
    params: PyTree
    seed: Array
    first: ArrayLike = 0

    def context(self, episodes: Episodes) -> Context | None:
        alone = independent_actors(self.network, self.params)
        return None if alone else context_of(self.env, episodes)

    def appraise(self, episodes: Episodes) -> Appraisal:
        step, context = episodes.step, self.context(episodes)
        choices, value, memory = forward(
            self.network, self.params, step.observation, step.action_mask, context, episodes.memory
        )
        return Appraisal(choices.probs, choices.logits, value, memory)

    def _begin(
        self, index: Int[Array, " some"], count: Int[Array, " some"], memory: PyTree
    ) -> Episodes:
        def reset(index: Array, count: Array) -> tuple[PyTree, TimeStep]:
            # No policy bears on the key, so all architectures meet the same scenarios.
            key = derive_key(self.seed, Purpose.TRAINING_SCENARIOS, self.first + index, count)
            return self.env.reset(key)

        state, step = jax.vmap(reset)(index, count)
        if memory is not None:
            # Every slot's old actor has ended, so its memory goes as it does when a slot is reused.
            step = step._replace(terminated=jnp.ones_like(step.terminated))
        return Episodes(state, as_kept(step), count + 1, jnp.zeros_like(step.reward), memory)

    def restart_in_groups(self, episodes: Episodes) -> tuple[Episodes, Appraisal, PerActor]:
        """Resets only the episodes that are done. Each round takes at least one off that list."""
        num_envs = len(episodes.started)
        group = math.ceil(num_envs * RESET_GROUP_SHARE)

        def restart_group(carry: tuple[Episodes, PerActor, Array]) -> tuple:
            episodes, _, pending = carry
            # A group is padded with an index out of range, whose writes are dropped.
            (index,) = jnp.nonzero(pending, size=group, fill_value=num_envs)
            ended = take(episodes, index)
            fresh = self._begin(index, ended.started, ended.memory)
            return jax.tree.map(
                lambda whole, part: whole.at[index].set(part, mode="drop"),
                carry,
                (fresh, self.appraise(ended).value, jnp.zeros(group, bool)),
            )

        start = (episodes, jnp.zeros_like(episodes.earned), episodes.step.done)
        episodes, last_value, _ = jax.lax.while_loop(lambda c: c[2].any(), restart_group, start)
        return episodes, self.appraise(episodes), last_value

    def restart_from_spares(self, before: Episodes, steps: int) -> Restart:
        """Draws, all at once, as many episodes as each environment could begin in `steps`."""
        num_envs, spares = len(before.started), math.ceil(steps / self.env.shortest_episode_steps)
        turn, index = jnp.divmod(jnp.arange(spares * num_envs), num_envs)
        fresh = self._begin(index, before.started[index] + turn, take(before.memory, index))
        ready = fresh, self.appraise(fresh)

        def restart(episodes: Episodes) -> tuple[Episodes, Appraisal, PerActor]:
            done, appraisal = episodes.step.done, self.appraise(episodes)
            # If episodes are shorter than their environment says, the last spare is played again.
            turn = jnp.minimum(episodes.started - before.started, spares - 1)
            spare = take(ready, turn * num_envs + index[:num_envs]) if spares > 1 else ready
            last_value = jnp.where(done[:, None], appraisal.value, 0.0)
            return *select(done, spare, (episodes, appraisal)), last_value

        return restart
