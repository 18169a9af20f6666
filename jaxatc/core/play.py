"""Play whole episodes with a fixed policy."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jaxatc.core.types import Env, Policy


def play_episode(
    env: Env, policy: Policy, scenario_key: PRNGKeyArray, action_key: PRNGKeyArray
) -> dict[str, Array]:
    """The environment's totals at the end of one episode, and the `return` of all actors."""

    def advance(carry: tuple) -> tuple:
        count, earned, state, step = carry
        action = policy(jax.random.fold_in(action_key, count), step)
        state, then = env.step(state, action)
        return count + 1, earned + jnp.where(step.active, then.reward, 0.0), state, then

    state, step = env.reset(scenario_key)
    start = (jnp.int32(0), jnp.zeros_like(step.reward), state, step)
    _, earned, state, _ = jax.lax.while_loop(lambda carry: ~carry[-1].done, advance, start)
    return env.totals(state) | {"return": earned.sum()}
