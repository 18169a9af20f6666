"""An environment alone, under random actions."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxatc.bench.timing import Work
from jaxatc.core.programs import program
from jaxatc.core.types import Env, PyTree


def random_play(env: Env, scenarios: int, most_steps: int) -> Work:
    """Play new episodes to their end or `most_steps`. Counts the decisions of active actors."""

    def play(key: PRNGKeyArray) -> tuple[Array, PyTree]:
        def advance(carry: tuple) -> tuple:
            count, decisions, state, step = carry
            action = env.sample_action(jax.random.fold_in(action_key, count), step)
            return count + 1, decisions + step.active.sum(), *env.step(state, action)

        def going_on(carry: tuple) -> Array:
            return ~carry[-1].done & (carry[0] < most_steps)

        scenario_key, action_key = jax.random.split(key)
        start = (jnp.int32(0), jnp.int32(0), *env.reset(scenario_key))
        _, decisions, *last = jax.lax.while_loop(going_on, advance, start)
        # The last step is an output, or XLA would leave out the observations that nobody reads.
        return decisions, last

    def play_batch(piece: Array) -> tuple[Array, PyTree]:
        return jax.vmap(play)(jax.random.split(jax.random.key(piece), scenarios))

    def work(piece: int) -> int:
        compiled = program(env, scenarios, most_steps).compile(play_batch, np.uint32(0))
        decisions, _ = jax.block_until_ready(compiled(np.uint32(piece)))
        return int(np.sum(decisions))

    return Work(work, program(env, scenarios, most_steps))
