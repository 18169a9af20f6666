"""Play many scenarios side by side. The only place where an episode is reset."""

import math
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxatc.core.actor_critic import initial_memory, log_prob_of
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.types import Env, PyTree, TimeStep, masked_sum, pick, take
from jaxatc.ppo.forward import Context, forward, independent_actors

PerActor = Float[Array, "envs actors"]

# Few episodes end on one step, so they are restarted in groups of this share of all.
RESET_GROUP_SHARE = 1 / 32


class Episodes(NamedTuple):
    """The episodes in progress."""

    state: PyTree
    step: TimeStep
    started: Int[Array, " envs"]  # how many in each environment so far
    earned: PerActor  # by each actor so far
    memory: PyTree = None  # to be read with `step`; None if the network has none


class Transition(NamedTuple):
    observation: PyTree
    action_mask: Bool[Array, "envs actors kinds choices"]
    active: Bool[Array, "envs actors"]
    action: Int[Array, "envs actors kinds"]
    log_prob: PerActor
    value: PerActor
    reward: PerActor
    terminated: Bool[Array, "envs actors"]
    done: Bool[Array, " envs"]
    replaced_value: PerActor  # of the last observation of the episode before, if it was replaced
    context: Context | None


def blank_episodes(env: Env, network: nn.Module, num_envs: int) -> Episodes:
    """Placeholders marked as done. The first rollout starts them, so `reset` compiles only once."""
    state, step = jax.eval_shape(env.reset, jax.random.key(0))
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


def value_of(env: Env, network: nn.Module, params: PyTree, episodes: Episodes) -> PerActor:
    step = episodes.step
    context = None if independent_actors(network, params) else context_of(env, episodes)
    return forward(network, params, step.observation, step.action_mask, context, episodes.memory)[1]


def _restart_finished(
    env: Env, network: nn.Module, params: PyTree, seed: Array, first: ArrayLike, episodes: Episodes
) -> tuple[Episodes, PerActor]:
    """Value the last observation of each finished episode, then replace it with a new one."""
    num_envs = len(episodes.started)
    group = math.ceil(num_envs * RESET_GROUP_SHARE)

    def reset(index: Array, count: Array) -> tuple[PyTree, TimeStep]:
        # The key depends on nothing a policy does, so all architectures meet the same scenarios.
        return env.reset(derive_key(seed, Purpose.TRAINING_SCENARIOS, first + index, count))

    def restart_group(carry: tuple[Episodes, PerActor, Array]) -> tuple[Episodes, PerActor, Array]:
        episodes, _, pending = carry
        # A group is padded with an index out of range, whose writes are dropped.
        (index,) = jnp.nonzero(pending, size=group, fill_value=num_envs)
        count = episodes.started[index]
        state, step = jax.vmap(reset)(index, count)
        if episodes.memory is not None:
            # Every slot's old actor has ended, so its memory goes as it does when a slot is reused.
            step = step._replace(terminated=jnp.ones_like(step.terminated))
        ended = take(episodes, index)
        fresh = Episodes(state, step, count + 1, jnp.zeros_like(step.reward), ended.memory)
        last_value = value_of(env, network, params, ended)
        return jax.tree.map(
            lambda whole, part: whole.at[index].set(part, mode="drop"),
            carry,
            (fresh, last_value, jnp.zeros(group, bool)),
        )

    start = (episodes, jnp.zeros_like(episodes.earned), episodes.step.done)
    episodes, replaced_value, _ = jax.lax.while_loop(lambda c: c[2].any(), restart_group, start)
    return episodes, replaced_value


def collect(
    env: Env,
    network: nn.Module,
    params: PyTree,
    seed: Array,
    episodes: Episodes,
    key: PRNGKeyArray,
    steps: int,
    first: ArrayLike = 0,
) -> tuple[Episodes, Transition, dict[str, Array]]:
    """Returns transitions as [steps, envs, ...], and sums for logs.

    Environments are numbered from `first`, and each one's keys depend on its number alone.
    """
    num_envs, actors, kinds, _ = episodes.step.action_mask.shape

    def draws_of(index: ArrayLike) -> Float[Array, "steps actors kinds"]:
        return jax.random.uniform(jax.random.fold_in(key, index), (steps, actors, kinds))

    def advance(episodes: Episodes, draws: Array) -> tuple[Episodes, tuple]:
        episodes, replaced_value = _restart_finished(env, network, params, seed, first, episodes)
        now = episodes.step
        context = None if independent_actors(network, params) else context_of(env, episodes)
        choices, value, memory = forward(
            network, params, now.observation, now.action_mask, context, episodes.memory
        )
        action = pick(choices.probs, draws)
        log_prob = log_prob_of(choices, action)
        state, then = jax.vmap(env.step)(episodes.state, action)
        if context is not None:
            # Actors that were cut short are still to be valued, whatever the last step says.
            cut_short = now.active & ~then.terminated & then.done[:, None]
            then = then._replace(active=then.active | cut_short)

        earned = episodes.earned + jnp.where(now.active, then.reward, 0.0)
        finished = now.active & (then.terminated | then.done[:, None])
        active = now.active[..., None]
        sums = {
            "finished": finished.sum(),
            "return": masked_sum(earned, finished),
            "entropy": masked_sum(-log_prob, active, axis=(0, 1)),  # as sampled
            "use": masked_sum(action != 0, active, axis=(0, 1)),
            "terms": jax.tree.map(lambda term: masked_sum(term, now.active), then.reward_terms),
        }
        episodes = Episodes(state, then, episodes.started, jnp.where(finished, 0.0, earned), memory)
        transition = Transition(
            observation=now.observation,
            action_mask=now.action_mask,
            active=now.active,
            action=action,
            log_prob=log_prob.sum(-1),
            value=value,
            reward=jax.vmap(env.learning_reward)(then),
            terminated=then.terminated,
            done=then.done,
            replaced_value=replaced_value,
            context=context,
        )
        return episodes, (transition, sums)

    draws = jax.vmap(draws_of, out_axes=1)(first + jnp.arange(num_envs))
    episodes, (transitions, sums) = jax.lax.scan(advance, episodes, draws)
    return episodes, transitions, jax.tree.map(lambda leaf: leaf.sum(0), sums)
