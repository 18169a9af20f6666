"""Play many scenarios side by side."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxatc.core.platforms import by_platform
from jaxatc.core.types import PyTree, masked_sum, pick
from jaxatc.ppo.forward import Context
from jaxatc.ppo.restarts import Appraisal, Episodes, PerActor, Restart, Stream, as_kept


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


def collect(
    stream: Stream, episodes: Episodes, key: PRNGKeyArray, steps: int
) -> tuple[Episodes, Transition, dict[str, Array]]:
    """Returns transitions as [steps, envs, ...], and sums for logs.

    Each environment's keys depend on its number alone.
    """
    env, (num_envs, actors, kinds, _) = stream.env, episodes.step.action_mask.shape

    def draws_of(index: ArrayLike) -> Float[Array, "steps actors kinds"]:
        return jax.random.uniform(jax.random.fold_in(key, index), (steps, actors, kinds))

    @jax.jit  # so that both platforms' loops share one trace
    def advance(
        episodes: Episodes, appraisal: Appraisal, replaced_value: PerActor, draws: Array
    ) -> tuple[Episodes, tuple]:
        now, context = episodes.step, stream.context(episodes)
        action = pick(appraisal.probs, draws)
        log_prob = jnp.take_along_axis(appraisal.log_probs, action[..., None], -1, mode="clip")
        log_prob = log_prob[..., 0]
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
        earned = jnp.where(finished, 0.0, earned)
        transition = Transition(
            observation=now.observation,
            action_mask=now.action_mask,
            active=now.active,
            action=action,
            log_prob=log_prob.sum(-1),
            value=appraisal.value,
            reward=jax.vmap(env.learning_reward)(then),
            terminated=then.terminated,
            done=then.done,
            replaced_value=replaced_value,
            context=context,
        )
        later = Episodes(state, as_kept(then), episodes.started, earned, appraisal.memory)
        return later, (transition, sums)

    def play(restart: Restart) -> tuple[Episodes, tuple]:
        return jax.lax.scan(lambda now, draws: advance(*restart(now), draws), episodes, draws)

    draws = jax.vmap(draws_of, out_axes=1)(stream.first + jnp.arange(num_envs))
    later, (transitions, sums) = by_platform(
        cpu=lambda: play(stream.restart_in_groups),
        accelerator=lambda: play(stream.restart_from_spares(episodes, steps)),
    )
    return later, transitions, jax.tree.map(lambda leaf: leaf.sum(0), sums)
